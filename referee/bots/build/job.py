"""One bot on its way to a `Program`: all that a language may know of it, and do with it."""

import json
import logging
import os
import re
import shlex
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from referee.bots import snapshots
from referee.bots.build import cache, commands
from referee.bots.build.commands import BuildError
from referee.bots.build.toolchains import MissingToolchain, Tool
from referee.bots.file_kinds import Listing, is_native, is_shell_script, leads_inside, needs_shell, shebang
from referee.bots.languages import LANGUAGES, TOOLS, language_of
from referee.bots.languages.base import Language
from referee.bots.layout import Layout
from referee.bots.manifest import Command
from referee.bots.notes import listed
from referee.records.entrant import Entrant
from referee.system.files import atomic_write
from referee.system.program import OWN_TEMPORARY, TEMPORARY, Advice, Program, moved
from referee.system.sandbox.mounts import SYSTEM_PATH
from referee.text import printable

_THREAD_COUNTS = (
    "OMP_NUM_THREADS OPENBLAS_NUM_THREADS MKL_NUM_THREADS BLIS_NUM_THREADS VECLIB_MAXIMUM_THREADS "
    "NUMEXPR_NUM_THREADS NUMBA_NUM_THREADS RAYON_NUM_THREADS TF_NUM_INTRAOP_THREADS "
    "TF_NUM_INTEROP_THREADS GOMAXPROCS"
)
ENVIRONMENT_DEFAULTS = dict.fromkeys(_THREAD_COUNTS.split(), "1") | {"PYTHONHASHSEED": "0"}
_FOR_EVERY_BUILD = ("HOME", "LANG", "LD_LIBRARY_PATH")
_ANY_FAILURE = ""


class SeveralPrograms(BuildError):
    """Only the author can say which of them plays."""


class LostFolder(BuildError):
    """Nothing more may be done there."""


@dataclass
class Job:
    entrant: Entrant
    run_folder: Path
    snapshot: Listing
    layout: Layout
    python: str | None  # as --python gave it
    sandbox: bool
    install: bool
    trust: bool = False
    is_in_place: bool = False
    seconds: float = commands.BUILD_SECONDS
    folder: Path = Path("build")  # in the cache. It holds `root`, `out` and a `tmp` that is not kept
    workspace: Path | None = None  # the one folder that the command being made may write in
    packages: dict[Language, Path] = field(default_factory=dict)
    readable: list[str] = field(default_factory=list)
    advice: Advice = field(default_factory=list)
    notes: list[tuple[int, str]] = field(default_factory=list)  # with their levels, as in `logging`

    def __post_init__(self) -> None:
        self.cache = cache.cache_root(self.run_folder)
        self.versions = snapshots.versions_of(self.run_folder / "bots" / self.entrant.sha256)
        self.origin = snapshots.origin_of(self.run_folder, self.entrant.sha256 + self.entrant.spec)
        self.top, self.entry, self.alone = self.layout.top, self.layout.entry, self.layout.alone
        self.files, self.manifest = self.layout.files(self.snapshot), self.layout.manifest(self.snapshot)
        owners = (one for one in LANGUAGES if one.project_file(self.files) == self.entry)
        self.language = language_of(self.entry) or next(owners, None)
        # A command or a shell script may start anything.
        self.may_use_any = self.language is None or is_shell_script(self.files[self.entry])
        self.languages = [one for one in LANGUAGES if self.uses(one) or one.needs_build(self)]

    def uses(self, language: Language) -> bool:
        return self.may_use_any or language is self.language

    @property
    def root(self) -> Path:
        return self.folder / "bot"

    @property
    def cwd(self) -> Path:
        return self.root / self.top

    @property
    def out(self) -> Path:
        return self.folder / "out"

    def find(self, name: str) -> Path | None:
        """The snapshot's file of this name, at the bot's top or in the nearest folder above."""
        folders = Path(self.top, "_").parents
        return next(filter(None, (self.snapshot.get(str(folder / name)) for folder in folders)), None)

    def others(self, *suffixes: str, programs: bool = False) -> list[str]:
        """Its other sources but for tests, with ./ in front so that none is read as an option."""
        return [
            f"./{name}"
            for name, path in self.files.items()
            if name != self.entry and name.endswith(suffixes) and not re.search(r"(^|/)\.[^./]", name)
            if (language := language_of(name)) and (self.alone or not language.is_tooling(name, self.files))
            if programs or not language.has_main(path)
        ]

    # Fetching.

    def fetch(
        self, language: Language, declared: object, download: Callable[[Path, str | None], str], cure: str
    ) -> Path | None:
        """The folder of its packages, at the versions that the run has stored, if it has any.

        `download` fills a folder. It is given those versions, and gives the ones that it got.
        """
        if not self.install:
            self.advice.append(
                (_ANY_FAILURE, f"The packages that it declares are not installed here. {cure}")
            )
            return None
        stored = json.loads(self.versions.read_text()) if self.versions.exists() else {}
        wanted = stored.get(language.title)

        def fill(folder: Path) -> None:
            (folder / "tmp").mkdir()
            (folder / "versions").write_text(download(folder, wanted))
            shutil.rmtree(folder / "tmp")

        newest = self.cache / "shared" / cache.key(declared)
        is_as_wanted = wanted is None or (
            (newest / "versions").exists() and (newest / "versions").read_text() == wanted
        )
        folder = self.once(declared if is_as_wanted else [declared, wanted], fill)
        if wanted is None:
            with atomic_write(self.versions) as draft:
                draft.write_text(json.dumps(stored | {language.title: (folder / "versions").read_text()}))
        return folder

    def download(self, words: list[str], folder: Path, env: dict[str, str], cwd: Path = Path("/")) -> None:
        """Run a package tool with the host's settings. `cwd` must hold no settings of the bot's."""
        argv = self._tool(words, cwd) if words[0] in TOOLS else words
        env = {**os.environ, **env, "PATH": self._path(os.environ.get("PATH", ""), self.tools)}
        program = Program(argv, str(cwd), env, writable=[str(folder)], trusted=True)  # none of the bot runs
        commands.fetch(program, f"Fetching the packages of {self.entrant.name}")

    def refuse(self, what: str, cure: str) -> None:
        words = (
            f"{printable(what, 100)} was not fetched: packages come only by name, from this machine's index."
        )
        self.notes.append((logging.WARNING, words))
        self.advice.append((_ANY_FAILURE, f"{words} {cure}"))

    # Building.

    def once(self, ingredients: object, fill: Callable[[Path], None]) -> Path:
        """A folder that all bots with these ingredients share. Nothing else of the bot may go into it."""
        return cache.fill_once(self.cache / "shared" / cache.key(ingredients), fill)

    def ingredients(self) -> object:
        """All on this machine that can change a build of it."""
        env = self.program([], Path(), Path(), Path()).env
        return [
            [self.sandbox, self.trust],
            env,
            [tool.version for tool in self.tools],
            [one.ingredients(self) for one in self.languages],
        ]

    def run(self, command: Command | Sequence[str]) -> None:
        """One step of the build, in `cwd`."""
        self._run(command, self.folder, self.root, self.cwd)

    def try_to_run(self, words: Sequence[str], folder: Path) -> None:
        """A step of `once`. If it fails, the bot's own build is only slower, or says why."""
        own, self.readable = self.readable, [str(one) for one in self.packages.values()]
        try:
            (folder / "tmp").mkdir()
            self._run(words, folder, folder, folder)
        except BuildError:
            shutil.rmtree(folder)
            folder.mkdir()
        finally:
            self.readable = own

    def _run(self, command: Command | Sequence[str], workspace: Path, root: Path, cwd: Path) -> None:
        program = self.program(self.command(command, cwd), cwd, root, workspace)
        program = moved(program, OWN_TEMPORARY, str(workspace / "tmp"))
        commands.build(program, self.sandbox, self.seconds, f"Building {self.entrant.name}")
        for folder in {cwd, workspace / "tmp"} | ({self.out} if workspace == self.folder else set()):
            if folder.resolve() != folder or not folder.is_dir():  # we go on to work in them
                raise LostFolder("its build removed its own folder.")

    def first_of(
        self, project: str | None, own: Callable[[], list[str]], plain: Callable[[], list[str]]
    ) -> list[str]:
        """Build by the project's own file or, as that may be meant for something else, without it."""
        try:
            return own()
        except (SeveralPrograms, LostFolder):
            raise
        except (BuildError, MissingToolchain) as error:
            try:
                start = plain()
            except BuildError:
                raise error from None
            self.notes.append((logging.WARNING, f"its {project} was not used, since with that {error}"))
            return start

    def one_program(self, made: list[Path]) -> list[str]:
        """The command for the one of these that is the bot."""
        if self.language and language_of(self.entry):  # a program holds the names of its source files
            mains = set(self.others(*self.language.suffixes, programs=True)) - set(
                self.others(*self.language.suffixes)
            )
            made = [path for path in made if _holds(path, [self.entry]) or not _holds(path, list(mains))]
        made = [path for path in made if not re.search(r"(?i)(?<![a-z])(test|bench)", path.name)]
        if len(made) > 1:
            raise SeveralPrograms(
                f"its build makes several programs: {listed(path.name for path in made)}. Say which one "
                f'plays in a bot.toml, such as:\n  run = "./{printable(os.path.relpath(made[0], self.cwd))}"'
            )
        if not made:
            raise BuildError("its build makes no program that could be the bot.")
        return [str(made[0])]

    # From words to a program. In a sandbox, nothing that they say adds to what it shows.

    def command(self, command: Command | Sequence[str], folder: Path) -> list[str]:
        if isinstance(command, str) and needs_shell(command):
            return ["/bin/sh", "-c", command]
        try:
            first, *arguments = shlex.split(command) if isinstance(command, str) else command
        except ValueError as error:
            raise BuildError(f"cannot read {printable(str(command), 80)}: {str(error).lower()}.") from None
        own = folder / first
        # A bare word is a tool before it is a file, as in a shell.
        is_path = "/" in first or not (first in TOOLS or shutil.which(first))
        is_ours = not self.sandbox or any(
            leads_inside(own, Path(one)) for one in [str(folder), *self.readable]
        )
        if is_path and os.path.isfile(own) and is_ours:
            return [*self.start_file(own, folder), *arguments]
        if (
            "/" in first and os.path.islink(own) and not os.path.isabs(first)
        ):  # it may lead somewhere in there
            return [str(own), *arguments]
        return self._tool([first, *arguments], folder)

    def start_file(self, path: Path, folder: Path) -> list[str]:
        """What runs a script or a program, with or without its run bit."""
        language, line = language_of(path), shebang(path)
        if language and language.interpreter and not (line and is_shell_script(path)):
            return self._tool([*language.interpreter, str(path)], folder)
        if line:
            return self._tool([*line, str(path)], folder)
        if is_native(path):
            return [str(path)]
        if language:
            raise BuildError(
                f"{printable(path.name)} is source code. Compile it in build, and run the result."
            )
        return ["/bin/sh", str(path)]

    def _tool(self, words: list[str], folder: Path) -> list[str]:
        first, *arguments = words
        if os.path.isabs(first):
            if (not self.sandbox or os.path.dirname(first) in SYSTEM_PATH.split(":")) and shutil.which(first):
                return words
            first = os.path.basename(first)  # written for another machine
        for language in LANGUAGES:
            if argv := language.command(self, [first, *arguments], folder):
                return argv
        if "/" in first:
            raise BuildError(f"its command starts {printable(first, 80)}, but there is no such file.")
        if path := TOOLS[first].find().path if first in TOOLS else self.which(first):
            return [os.path.abspath(path), *arguments]
        hint = " A list is one command, with a word in each item." if " " in first else ""
        raise BuildError(f"it needs {printable(first, 80)}, which is not installed here.{hint}")

    def which(self, name: str) -> str | None:
        return shutil.which(name, path=SYSTEM_PATH if self.sandbox else None)

    @property
    def tools(self) -> list[Tool]:
        """The installed tools of its languages."""
        wanted = dict.fromkeys(tool for language in self.languages for tool in language.tools)
        return [found for tool in wanted if (found := tool.find_if_installed())]

    def _path(self, path: str, tools: list[Tool]) -> str:
        folders = path.split(os.pathsep)
        return os.pathsep.join(
            [*sorted({os.path.dirname(tool.path) for tool in tools} - set(folders)), *folders]
        )

    def program(self, argv: list[str], cwd: Path, root: Path, workspace: Path | None = None) -> Program:
        """The one place where a bot's `Program` is made, or with a `workspace`, that of a step of its build.

        A bot's variables go on top of the host's. A build has none but those that it is given here.
        """
        self.workspace = workspace
        host = {} if self.sandbox else dict(os.environ)
        if workspace:
            passed = [*_FOR_EVERY_BUILD, "PATH", *(name for one in self.languages for name in one.variables)]
            host = {name: host[name] for name in passed if name in host}
            own = dict.fromkeys(() if self.sandbox else ("TMPDIR", "XDG_CACHE_HOME"), str(workspace / "tmp"))
            env = host | own | {"NO_COLOR": "1"}
        else:
            env = {name: host.get(name, value) for name, value in ENVIRONMENT_DEFAULTS.items()}
            env["REFEREE_BOT"] = "1"
        tools = self.tools if self.sandbox or workspace else []
        env["PATH"] = self._path(host.get("PATH", SYSTEM_PATH), tools)
        for language in self.languages:
            for name, value in language.environment(self, root).items():
                rest = env.get(name, host.get(name)) if name.endswith("PATH") else None
                env[name] = value + os.pathsep + rest if rest else value
        parts = (part for tool in tools for part in tool.readable)
        readable = dict.fromkeys([*self.readable, *parts, *([] if self.sandbox else self._own_files())])
        return Program(
            *(argv, str(cwd), env),
            readable=list(readable),
            writable=[str(workspace)] if workspace else [],
            hidden=self._hidden(),
            trusted=self.trust,
            advice=list(dict.fromkeys(self.advice)),
        )

    def ask(self, argv: list[str], readable: Sequence[str], *writable: Path) -> str:
        """The last line that this interpreter prints. It is confined, as it may be the bot's own."""
        hidden, folders = [] if self.sandbox else self._hidden(), list(map(str, writable))
        command = Program(
            argv, "/", dict(os.environ), readable=list(readable), writable=folders, hidden=hidden
        )
        answer = commands.answer_of(replace(command, trusted=self.trust or self.sandbox), 60)
        return answer.strip().rpartition("\n")[2]

    def _hidden(self) -> list[str]:
        return [] if self.trust else sorted(set(map(os.path.realpath, self._secrets())))

    def _own_files(self) -> list[str]:
        """What a confined bot reads outside its snapshot, even if that lies in another bot's folder."""
        own = [] if self.entrant.commit else snapshots.places(self.run_folder, self.entrant.spec)
        named = [value for _, value in self.entrant.variables if os.path.isabs(value)]
        return [*own, *named, *[self.entrant.path] * (self.entrant.kind == "command")]

    def _secrets(self) -> list[Path | str]:
        """What no bot may read, confined or sandboxed, and then what only one of the two must be told."""
        run, above = self.run_folder, self.run_folder.parents
        secrets: list[Path | str] = [run, self.cache, cache.user_cache(), *snapshots.places(run)]
        if self.sandbox:
            secrets += [os.path.expanduser("~"), *snapshots.places(run, kind="repository")]
            return secrets + [one for one in above if one.name == "results" or any(one.glob("*.sqlite*"))]
        # Confinement hides every run that lies beside a hidden path, or above it.
        return secrets + [Path(one, TEMPORARY) for one in ["results", *cache.folders_with_runs()]]


def _holds(program: Path, sources: list[str]) -> bool:
    data = program.read_bytes()
    return any(b"\0%b\0" % os.fsencode(os.path.basename(name)) in data for name in sources)
