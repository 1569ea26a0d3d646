"""The copies that a run keeps of its bots, under `bots/<sha256>/`, and how they are hashed.

A folder's hash covers names and contents alone. Times and run bits do not survive every zip, so a
folder and a zip of it are the same bot.
"""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from referee.errors import BadInput
from referee.text import printable

MAX_DEPTH = 40
# Under bots/: where each bot was found. It also marks a run's folder, which no bot's copy takes in.
ORIGINS = ".origins"
_CLUTTER = {"__pycache__", "__MACOSX", "Thumbs.db", "desktop.ini"}

Listing = dict[str, Path]  # by relative name; an empty folder's ends in a slash


@dataclass(frozen=True, slots=True)
class SizeLimits:
    """The most that a bot may hold. The defaults are there to stop a slip such as `--bots ~`."""

    unpacked_bytes: int = 8 << 30
    files: int = 100_000

    def check(self, size: int, files: int) -> None:
        cure = "Leave out what the bot does not need (see exclude in bot.toml)."
        if files > self.files:
            raise BadInput(f"it holds more than {self.files:,} files, which is the limit. {cure}")
        if size > self.unpacked_bytes:
            limit = f"{self.unpacked_bytes / (1 << 20):,.4g} MiB"
            raise BadInput(f"it is more than {limit} unpacked, which is the limit. {cure}")


def hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def hash_folder(folder: Path) -> str:
    digest = hashlib.sha256(b"folder\0")
    for name, path in list_copy(folder).items():
        content = "" if name.endswith("/") else hash_file(path)
        digest.update(os.fsencode(f"{name}\0{content}\0"))
    return digest.hexdigest()


def is_clutter(name: str) -> bool:
    return name.startswith(".") or name in _CLUTTER


def list_copy(folder: Path) -> Listing:
    """All of a stored copy, but for what a file manager or a run by hand drops in it."""
    return dict(sorted(_walk(folder, "", lambda name, path: False, ())))


def list_bot(folder: Path, exclude: tuple[str, ...], limits: SizeLimits, *, links_may_leave: bool) -> Listing:
    """What belongs in the copy of an author's folder. Links are followed."""
    root = folder.resolve()

    def leave_out(name: str, path: Path) -> bool:
        if any(_matches(name, pattern) for pattern in exclude):
            return True
        if path.is_dir() and (name == "results" or _is_generated(path)):
            return True
        if path.is_symlink() and not links_may_leave and not leads_inside(path, root):
            raise BadInput(
                f"{printable(name)} is a link that leads out of the bot's folder, and cannot go along. "
                "Put the file itself there, or exclude it in bot.toml."
            )
        return False

    listing: Listing = {}
    size = 0
    for name, path in _walk(root, "", leave_out, ()):
        listing[name] = path
        size += 0 if name.endswith("/") else path.stat().st_size
        limits.check(size, len(listing))
    return dict(sorted(listing.items()))


def leads_inside(path: Path, folder: Path) -> bool:
    return Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder))


def _is_generated(folder: Path) -> bool:
    """A virtual environment, a tool's cache (Cargo's target), or a run, whose store holds its seed."""
    marks = ("pyvenv.cfg", "CACHEDIR.TAG", ORIGINS, f"bots/{ORIGINS}")
    return any(os.path.exists(folder / mark) for mark in marks)


def _matches(name: str, pattern: str) -> bool:
    """As in .gitignore, a pattern with no slash inside it applies at any depth."""
    pattern = pattern.rstrip("/").removeprefix("**/")
    if "/" in pattern:
        return fnmatchcase(name, pattern.removeprefix("./").lstrip("/"))
    return fnmatchcase(name.rpartition("/")[2], pattern)


def _walk(
    folder: Path, prefix: str, leave_out: Callable[[str, Path], bool], above: tuple[Path, ...]
) -> Iterator[tuple[str, Path]]:
    real = folder.resolve()
    if real in above:  # a link back up
        return
    if len(above) > MAX_DEPTH:
        raise BadInput(f"its folders are nested more than {MAX_DEPTH} deep. Flatten or exclude them.")
    paths = [path for path in folder.iterdir() if not is_clutter(path.name)]
    if prefix and not paths:
        yield prefix, folder
    for path in paths:
        name = prefix + path.name
        if leave_out(name, path):
            continue
        if path.is_dir():
            yield from _walk(path, name + "/", leave_out, (*above, real))
        elif path.is_file():  # not a socket, a pipe or a dangling link
            yield name, path


def copy_listing(listing: Listing, target: Path) -> None:
    target.mkdir(parents=True, exist_ok=True)
    for name, path in listing.items():
        if name.endswith("/"):
            (target / name).mkdir(parents=True, exist_ok=True)
        else:
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, target / name)


@contextmanager
def staging(run_folder: Path) -> Iterator[Path]:
    """An empty folder on the run's disk, from which a finished copy is renamed into place."""
    (run_folder / "bots").mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".new-", dir=run_folder / "bots") as parent:
        (folder := Path(parent, "bot")).mkdir()
        yield folder


def keep_folder(staged: Path, run_folder: Path) -> str:
    """Move a staged copy to where its hash says, and return the hash."""
    sha256 = hash_folder(staged)
    target = run_folder / "bots" / sha256
    try:
        staged.rename(target)
    except OSError:
        if not target.is_dir():
            raise
        if hash_folder(target) != sha256:
            target.rename(staged.with_name("damaged"))
            staged.rename(target)
    return sha256


def keep_file(path: Path, run_folder: Path) -> str:
    """Save a copy of one file, and return its hash."""
    with staging(run_folder) as staged:
        copy = staged / path.name
        shutil.copyfile(path, copy)
        copy.chmod(0o755 if os.access(path, os.X_OK) else 0o644)
        sha256 = hash_file(copy)
        target = saved_file(run_folder, sha256, path.name)
        target.parent.mkdir(exist_ok=True)
        copy.replace(target)
    return sha256


def saved_file(run_folder: Path, sha256: str, name: str) -> Path:
    return run_folder / "bots" / sha256 / name


def has_hash(path: Path, sha256: str) -> bool:
    """Whether this file or folder is still there, and still the same."""
    try:
        return (hash_folder(path) if path.is_dir() else hash_file(path)) == sha256
    except (FileNotFoundError, NotADirectoryError):
        return False
