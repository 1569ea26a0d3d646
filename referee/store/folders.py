"""A run's folder: making one, finding one, and keeping a second writer out."""

import contextlib
import datetime
import errno
import itertools
import os
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

from referee.errors import BadInput, HostFault
from referee.store.schema import FILE_NAME, STARTING
from referee.system.files import network_file_system
from referee.system.locks import LockHeld, file_lock
from referee.system.program import WRITTEN

RESULTS = Path("results")


def find_run(given: str | os.PathLike[str] | None) -> Path:
    """The folder that a user means by `[DIR]`: by default, the run in results/ that played last."""
    if given is not None:
        path = Path(given)
        return path.parent if path.name == FILE_NAME and path.is_file() else path
    stores = list(RESULTS.glob(f"*/{FILE_NAME}"))
    if not stores:
        raise BadInput("There is no run in results/. Name a run's folder, or start one with `referee run`.")
    return max(stores, key=lambda store: (store.stat().st_mtime_ns, store)).parent


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep every other referee from writing this run, or raise FolderInUse."""
    with contextlib.ExitStack() as held:
        while True:
            with contextlib.suppress(LockHeld):
                held.enter_context(file_lock(folder, wait=False))
                break
            if is_being_written(folder):
                raise FolderInUse(f"{folder} is in use by another referee. Wait for that one, or stop it.")
            time.sleep(0.005)  # it was only a reader's look
        yield


def is_being_written(folder: Path) -> bool:
    """Whether a referee holds `locked`. The look takes a shared lock, which a writer waits for."""
    try:
        if folder.is_dir():
            with file_lock(folder, wait=False, shared=True):
                pass
    except LockHeld:
        return True
    except OSError:  # a file system without locks, which has no writer either
        pass
    return False


def network_warning(folder: Path) -> str | None:
    kind = network_file_system(folder)
    return kind and (
        f"{folder} is on a network file system ({kind}). Run the server and every command for this folder on "
        "one machine: SQLite's log and the folder's lock do not work across machines, so a second one can "
        f"read old results or damage {FILE_NAME}. A local disk is safer."
    )


class FolderInUse(BadInput):
    """Another process is writing this run."""


@contextlib.contextmanager
def new_folder(out: str | os.PathLike[str] | None) -> Iterator[Path]:
    """An empty folder, locked. If no store has come into it by the end, it is left as it was found."""
    try:
        folder, made = (_make_dated(), True) if out is None else (Path(out), _make(Path(out)))
    except OSError as error:
        kind = HostFault if error.errno in (errno.ENOSPC, errno.EDQUOT) else BadInput
        raise kind(
            f"Cannot make the folder {out or RESULTS}: {error.strerror}. Pass another with --out."
        ) from None
    with locked(folder):
        if _was_killed_while_starting(folder):
            _clear(folder, remove=False)
        if any(folder.iterdir()):
            resume = f", or go on with `referee resume {folder}`" if (folder / FILE_NAME).exists() else ""
            raise BadInput(f"{folder} is not empty, and nothing is overwritten. Name a new folder{resume}.")
        if not os.access(folder, os.W_OK):
            raise BadInput(f"{folder} is read-only. Make it writable, or pass another folder with --out.")
        ignore_file = _hide_from_git(folder)
        try:
            with contextlib.suppress(PermissionError):  # it is another user's, or on a disk with no modes
                folder.chmod(0o700)  # it will hold the seed and every bot's source
            (folder / STARTING).touch()
            yield folder
        finally:
            # What a bot wrote may say why it did not start.
            if not (folder / FILE_NAME).exists() and not (folder / WRITTEN).exists():
                _clear(folder, remove=made)
                if ignore_file and list(RESULTS.iterdir()) == [ignore_file]:
                    ignore_file.unlink()


def _hide_from_git(folder: Path) -> Path | None:
    """Make results/ ignore itself. If it holds files of the user's own, only this run is ignored."""
    if Path(os.path.abspath(folder)).parent != RESULTS.absolute() or (RESULTS / ".gitignore").exists():
        return None
    try:
        runs = (run.name == folder.name or (run / FILE_NAME).exists() for run in RESULTS.iterdir())
        path = (RESULTS if all(runs) else folder) / ".gitignore"
        path.write_text("# Written by referee.\n*\n")
    except OSError:  # a run does not need it
        return None
    return path


def _was_killed_while_starting(folder: Path) -> bool:
    """Whether it holds only what the referee puts there before the store."""
    names = {entry.name for entry in folder.iterdir()}
    others = names - {STARTING, WRITTEN, "bots", "uploads", "host.lock"}
    return STARTING in names and all(name.startswith((f".{FILE_NAME}.", "final-")) for name in others)


def _clear(folder: Path, *, remove: bool) -> None:
    with contextlib.suppress(OSError):
        for entry in folder.iterdir():
            if entry.is_dir():
                shutil.rmtree(entry)
            else:
                entry.unlink()
        if remove:
            folder.rmdir()


def _make(folder: Path) -> bool:
    if folder.is_dir():
        return False
    folder.mkdir(parents=True)
    return True


def _make_dated() -> Path:
    RESULTS.mkdir(exist_ok=True)
    for number in itertools.count(1):
        folder = RESULTS / f"{datetime.date.today()}-{number}"
        with contextlib.suppress(FileExistsError):
            folder.mkdir()
            break
    return folder
