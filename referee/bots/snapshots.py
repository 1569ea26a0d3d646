"""A bot's snapshot, `bots/<sha256>/` in a run's folder: what it holds, its hash, and where it came from.

A folder's hash covers names and contents alone. Times and run bits do not survive every zip, so a
folder and a zip of it are the same bot. Beside a snapshot may lie the versions of its packages.
"""

import hashlib
import itertools
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from referee.bots.excludes import ORIGINS, Excludes, is_never_a_bots
from referee.bots.file_kinds import Listing, leads_inside
from referee.bots.manifest import find_manifest, read_manifest
from referee.bots.size_limits import MAX_DEPTH, SizeLimits
from referee.errors import BadInput
from referee.text import printable


def hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def hash_listing(listing: Listing) -> str:
    digest = hashlib.sha256(b"folder\0")
    for name, path in listing.items():
        content = "" if name.endswith("/") else hash_file(path)
        digest.update(os.fsencode(f"{name}\0{content}\0"))
    return digest.hexdigest()


def has_hash(path: Path, sha256: str) -> bool:
    """Whether this file or folder is still there, and still the same."""
    try:
        return (hash_listing(list_copy(path)) if path.is_dir() else hash_file(path)) == sha256
    except (FileNotFoundError, NotADirectoryError):
        return False


def list_copy(folder: Path) -> Listing:
    """All of a stored copy, but for what a file manager or a run by hand drops in it."""
    return dict(sorted(_walk(folder, "", lambda name, path: is_never_a_bots(path.name), ())))


def list_bot(
    folder: Path, limits: SizeLimits, *, links_may_leave: bool, left_out: list[str] | None = None
) -> Listing:
    """What belongs in the snapshot of an author's folder. Links are followed. `left_out` gets the rest."""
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
        if excludes.covers(shown := name + "/" * path.is_dir()):
            if left_out is not None:
                left_out.append(shown)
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


def _walk(
    folder: Path, prefix: str, leave_out: Callable[[str, Path], bool], above: tuple[Path, ...]
) -> Iterator[tuple[str, Path]]:
    real = folder.resolve()
    if real in above:  # a link back up
        return
    if len(above) > MAX_DEPTH:
        raise BadInput(f"its folders are nested more than {MAX_DEPTH} deep. Flatten or exclude them.")
    paths = list(folder.iterdir())
    if prefix and all(is_never_a_bots(path.name) for path in paths):
        yield prefix, folder
    for path in paths:
        name = prefix + path.name
        if leave_out(name, path):
            continue
        if path.is_dir():
            yield from _walk(path, name + "/", leave_out, (*above, real))
        elif path.is_file():  # not a socket, a pipe or a dangling link
            yield name, path


def copy_listing(listing: Mapping[str, Path | str], target: Path) -> None:
    """Write these files, or texts, below `target`."""
    target.mkdir(parents=True, exist_ok=True)
    for name, content in listing.items():
        (target / name.rpartition("/")[0]).mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            (target / name).write_bytes(os.fsencode(content))
        elif not name.endswith("/"):
            shutil.copyfile(content, target / name)


@contextmanager
def staging(run_folder: Path) -> Iterator[Path]:
    """An empty folder on the run's disk, from which a finished copy is renamed into place."""
    (run_folder / "bots").mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".new-", dir=run_folder / "bots") as parent:
        (folder := Path(parent, "bot")).mkdir()
        yield folder


def keep_folder(staged: Path, run_folder: Path) -> str:
    """Move a staged copy, and any versions beside it, to where its hash says. Give the hash."""
    sha256 = hash_listing(list_copy(staged))
    target = run_folder / "bots" / sha256
    if versions_of(staged).exists() and not versions_of(target).exists():
        versions_of(staged).rename(versions_of(target))
    try:
        staged.rename(target)
    except OSError:
        if not target.is_dir():
            raise
        if not has_hash(target, sha256):
            target.rename(staged.with_name("damaged"))
            staged.rename(target)
    return sha256


def keep_listing(listing: Mapping[str, Path | str], run_folder: Path) -> str:
    """Take a snapshot of these files, and give its hash."""
    with staging(run_folder) as staged:
        copy_listing(listing, staged)
        return keep_folder(staged, run_folder)


def copy_snapshot(run_folder: Path, sha256: str, other: Path) -> bool:
    """Give another run's folder the versions of this snapshot and, if it is whole, the snapshot."""
    snapshot = run_folder / "bots" / sha256
    if (versions := versions_of(snapshot)).exists() and not (other / "bots" / versions.name).exists():
        copy_listing({versions.name: versions}, other / "bots")
    return has_hash(snapshot, sha256) and keep_listing(list_copy(snapshot), other) == sha256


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


def versions_of(snapshot: Path) -> Path:
    return snapshot.with_name(snapshot.name + ".versions")


class Origin(NamedTuple):
    """Where a snapshot was taken from. None of it is hashed or leaves this machine."""

    folder: Path | None = None  # in the author's own tree
    file: Path | None = None  # for a lone file
    venv: Path | None = None  # the virtual environment that lay there
    repository: Path | None = None  # for a git revision


def record_origin(run_folder: Path, key: str, **paths: Path | None) -> None:
    (run_folder / "bots" / ORIGINS).mkdir(parents=True, exist_ok=True)
    for kind, path in paths.items():
        if path is not None:
            _record(run_folder, kind, key).write_bytes(os.fsencode(path))


def origin_of(run_folder: Path, key: str) -> Origin:
    records = (_record(run_folder, kind, key) for kind in Origin._fields)
    return Origin(
        *(Path(os.fsdecode(record.read_bytes())) if record.exists() else None for record in records)
    )


def record_places(run_folder: Path, owner: str, paths: Iterable[Path | str]) -> None:
    """Note where a bot's originals lie, so that they are hidden from the others as its snapshot is."""
    (run_folder / "bots" / ORIGINS).mkdir(parents=True, exist_ok=True)
    _record(run_folder, "place", owner).write_bytes(b"\0".join(map(os.fsencode, paths)))


def places(run_folder: Path, owner: str | None = None, kind: str = "place") -> list[str]:
    """Those of one owner, or of all."""
    name = f"{kind}-*" if owner is None else _record(run_folder, kind, owner).name
    records = (run_folder / "bots" / ORIGINS).glob(name)
    return [os.fsdecode(path) for record in records for path in record.read_bytes().split(b"\0") if path]


def _record(run_folder: Path, kind: str, key: str) -> Path:
    return run_folder / "bots" / ORIGINS / f"{kind}-{hashlib.sha256(os.fsencode(key)).hexdigest()[:16]}"
