"""Ruby, Perl and the shell: an interpreter runs the file, and nothing is fetched or built."""

import re
from collections.abc import Iterable
from pathlib import Path

from referee.bots.build.toolchains import Toolchain
from referee.bots.file_kinds import source_text
from referee.bots.languages.base import Language


class Ruby(Language):
    title, suffixes, interpreter = "Ruby", (".rb",), ("ruby",)
    is_for_scripts = True
    tools = (Toolchain("ruby", "ruby", locate=("-e", "puts RbConfig.ruby")),)

    def imports(self, path: Path, entry: Path) -> Iterable[Path]:
        return (path.parent / f"{text}.rb" for text in self.strings(path))


class Perl(Language):
    title, suffixes, interpreter = "Perl", (".pl",), ("perl",)
    parts, is_for_scripts = (".pm",), True
    tools = (Toolchain("perl", "perl", locate=("-e", "print $^X")),)

    def imports(self, path: Path, entry: Path) -> Iterable[Path]:
        words = set(re.findall(r"[\w:]+", source_text(path)))
        return (entry.parent / f"{word.replace('::', '/')}.pm" for word in words)


class Shell(Language):
    title, suffixes, interpreter = "Shell", (".sh",), ("bash",)
    tools = (Toolchain("bash", "bash", other_names=("sh",)),)
    tooling = r"(build|compile|install|setup|test)\.sh"

    def strings(self, path: Path) -> Iterable[str]:
        """To a shell, every word is a string."""
        return [*super().strings(path), *re.findall(r"[\w./-]+", source_text(path))]
