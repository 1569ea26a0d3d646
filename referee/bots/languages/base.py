"""What the referee asks of a language. The defaults describe a script that its interpreter runs."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from referee.bots.build.toolchains import Toolchain
from referee.bots.file_kinds import Listing, source_text

if TYPE_CHECKING:
    from referee.bots.build.job import Job

_QUOTED = re.compile(r"""(?=(["'`])([^"'`\n]{1,200})\1)""")


class Language:
    title = ""
    suffixes: tuple[str, ...] = ()
    parts: tuple[str, ...] = ()  # the suffixes of its other source files, such as headers
    interpreter: tuple[str, ...] = ()  # the command that is given the file; none if it is compiled
    tools: tuple[Toolchain, ...] = ()  # the first one's version is the language's
    main = ""  # a pattern that only a program's entry point holds
    tooling = "(?!)"  # a pattern for the paths of tests and of a project's own tools, which start no bot
    variables: tuple[str, ...] = ()  # those of the host that its builds get, and are cached by
    is_for_scripts = False  # whether a file of it that lies beside a bot is often only a helper

    # Finding the bot.

    def has_main(self, path: Path) -> bool:
        """Whether a program could start in this file."""
        return not self.main or bool(re.search(self.main, source_text(path), re.MULTILINE))

    def is_tooling(self, name: str, files: Listing) -> bool:
        return bool(re.search(f"(^|/)({self.tooling})$", name))

    def project_file(self, files: Listing) -> str | None:
        """The file, at the top of these, that tells the language's own tool how to build them."""
        return None

    def may_start_below(self, files: Listing) -> bool:
        """Whether the entry point of a bot with these files may be at any depth."""
        return False

    def runs_from_above(self, entry: str, folder: str, files: Listing) -> bool:
        """Whether the bot in this folder belongs with the `files` around the folder."""
        return False

    def choose_entry(self, names: list[str], others: list[str], files: Listing) -> list[str]:
        """The entry points to take in place of `names`, which were picked from `others` by name alone."""
        return names

    def stored_name(self, path: Path) -> str:
        """What a lone file must be called to build."""
        return path.name

    def needs_name(self, entry: Path, name: str) -> bool:
        """Whether the folder of this entry point must still be called `name` when it runs."""
        return False

    # Finding what a lone file needs.

    def strings(self, path: Path) -> Iterable[str]:
        """The texts in a source file that may name another file, with * for what is filled in later."""
        found = (text for _, text in _QUOTED.findall(source_text(path)))
        return (re.sub(r"[$#]?\{[^}]*\}|%\d*[sd]", "*", text) for text in found)

    def imports(self, path: Path, entry: Path) -> Iterable[Path]:
        """The files and folders that `path`, a part of the bot that starts in `entry`, draws in."""
        return ()

    def top_of(self, entry: Path) -> Path:
        """The innermost folder that a lone file's snapshot may begin at."""
        return entry.parent

    # Making it run.

    def fetch(self, job: "Job") -> Path | None:
        """Get the packages that it declares, through `job.fetch`. None of the bot's code may run."""
        return None

    def needs_build(self, job: "Job") -> bool:
        return job.language is self and not self.interpreter

    def ingredients(self, job: "Job") -> object:
        """What else on this machine can change its build, beside its tools and `variables`."""
        return None

    def set_up(self, job: "Job") -> None:
        """Make the clean copy in `job.cwd` ready for a build, ours or that of a bot.toml."""

    def build(self, job: "Job") -> list[str]:
        """Build in `job.cwd`, through `job.run`. Give the command that starts the bot, if that is known."""
        return []

    def environment(self, job: "Job", root: Path) -> dict[str, str]:
        """Variables for a bot or its build, whose files are in `root`. Search paths go before the host's."""
        return {}

    def command(self, job: "Job", words: list[str], folder: Path) -> list[str] | None:
        """This command as it should be started from `folder`, if it starts this language's interpreter."""
        return None
