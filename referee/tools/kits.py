"""The starter kits: a working bot in each language, for `referee new` and for download."""

import contextlib
import errno
from pathlib import Path
from typing import NamedTuple

from referee.bundled import bundled
from referee.errors import BadInput, suggest


class Kit(NamedTuple):
    language: str  # its folder in sample_bots/kits, and the value of --lang
    title: str
    strategy: str  # the file that its author edits
    nicknames: tuple[str, ...]


KITS = (
    Kit("python", "Python", "bot.py", ("py", "python3")),
    Kit("javascript", "JavaScript", "bot.js", ("js", "node", "nodejs")),
    Kit("cpp", "C++", "main.cpp", ("c++", "cxx", "cc")),
    Kit("java", "Java", "Main.java", ()),
    Kit("rust", "Rust", "main.rs", ("rs",)),
    Kit("go", "Go", "main.go", ("golang",)),
)
LANGUAGES = tuple(kit.language for kit in KITS)

# Trying a kit where it lies leaves results and binaries beside these.
_KIT_SUFFIXES = {".md", ".py", ".js", ".json", ".cpp", ".hpp", ".java", ".rs", ".go", ".mod"}
# The user can fix these. Any other error, such as a full disk, is the host's.
_BAD_PATH = {
    errno.EACCES,
    errno.EEXIST,
    errno.ELOOP,
    errno.ENAMETOOLONG,
    errno.ENOENT,
    errno.ENOTDIR,
    errno.EROFS,
}


def find_kit(language: str) -> Kit:
    for kit in KITS:
        if language.lower() in (kit.language, *kit.nicknames):
            return kit
    raise BadInput(
        f"There is no starter kit for {language!r}. {suggest(language, LANGUAGES)}\n"
        "A bot in any other language needs only a msgpack library: see protocol.md."
    )


def kit_files(language: str) -> dict[str, bytes]:
    """A kit's files, by their paths within its folder."""
    folder = bundled("sample_bots") / "kits" / find_kit(language).language
    paths = [path for path in sorted(folder.iterdir()) if not path.name.startswith(".")]
    return {path.name: path.read_bytes() for path in paths if path.suffix in _KIT_SUFFIXES}


def write_kit(language: str, folder: Path) -> list[Path]:
    """Write a kit into `folder`, whole or not at all, and give its files. Nothing is overwritten."""
    files = kit_files(language)
    written: list[Path] = []
    try:
        _require_empty(folder)
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            with open(folder / name, "xb") as file:
                written.append(folder / name)
                file.write(content)
    except OSError as error:
        for path in written:
            with contextlib.suppress(OSError):
                path.unlink()
        if error.errno in _BAD_PATH:
            raise BadInput(
                f"Cannot write a bot in {folder}: {error.strerror}. Name another folder."
            ) from None
        raise
    return written


def _require_empty(folder: Path) -> None:
    """Hidden entries may stay: a fresh `.git` or `.venv` is no part of a bot."""
    if not folder.exists():
        return
    if not folder.is_dir():
        raise BadInput(f"{folder} is a file, and a starter bot needs a folder. Name a new one.")
    taken = sorted(path.name for path in folder.iterdir() if not path.name.startswith("."))
    if taken:
        more = " and more" if len(taken) > 1 else ""
        raise BadInput(
            f"{folder} already holds {taken[0]}{more}, so nothing was written. Name a new or empty folder."
        )
