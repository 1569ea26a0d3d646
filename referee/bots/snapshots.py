"""The copies that a run keeps of its bots, under `bots/<sha256>/`, and how they are hashed.

A folder's hash covers names and contents alone. Times and run bits do not survive every zip, so a
folder and a zip of it are the same bot.
"""

import hashlib
import itertools
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from referee.bots.excludes import Excludes, is_clutter
from referee.bots.manifest import find_manifest, read_manifest
from referee.bots.size_limits import MAX_DEPTH, SizeLimits
from referee.errors import BadInput
from referee.text import printable

Listing = dict[str, Path]  # by relative name; an empty folder's ends in a slash


def hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def hash_folder(folder: Path) -> str:
    digest = hashlib.sha256(b"folder\0")
    for name, path in list_copy(folder).items():
        content = "" if name.endswith("/") else hash_file(path)
        digest.update(os.fsencode(f"{name}\0{content}\0"))
    return digest.hexdigest()


def list_copy(folder: Path) -> Listing:
    """All of a stored copy, but for what a file manager or a run by hand drops in it."""
    return dict(sorted(_walk(folder, "", lambda name, path: False, ())))


def list_bot(folder: Path, limits: SizeLimits, *, links_may_leave: bool) -> Listing:
    """What belongs in the copy of an author's folder. Links are followed."""
    root = folder.resolve()

    def patterns_of(name: str) -> tuple[str, ...] | None:
        if (path := find_manifest(root / name)) is None:
            return None
        # Before it is read, or an error could quote the file that the link leads to.
        if path.is_symlink() and not links_may_leave:
            raise BadInput(f"{printable(name + path.name)} is a link. Put the file itself there.")
        try:
            return read_manifest(root / name).exclude
        except BadInput:
            if name:  # it may be no part of the bot
                return ()
            raise

    excludes = Excludes(lambda name: os.path.exists(root / name), patterns_of)

    def leave_out(name: str, path: Path) -> bool:
        if excludes.covers(name + "/" if path.is_dir() else name):
            return True
        if path.is_symlink() and not links_may_leave and not leads_inside(path, root):
            raise BadInput(
                f"{printable(name)} is a link that leads out of the bot's folder, and cannot go along. "
                "Put the file itself there, or exclude it in bot.toml."
            )
        return False

    listing = dict(sorted(itertools.islice(_walk(root, "", leave_out, ()), 2 * limits.files + 1)))
    limits.check(sizes_of(listing))
    return listing


def sizes_of(listing: Listing) -> dict[str, int]:
    return {name: 0 if name.endswith("/") else path.stat().st_size for name, path in listing.items()}


def leads_inside(path: Path, folder: Path) -> bool:
    return Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder))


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
