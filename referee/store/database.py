"""Opening a run's SQLite file, and putting SQLite's failures into words."""

import contextlib
import os
import sqlite3
import zlib
from collections.abc import Iterator
from pathlib import Path

from referee.errors import BadInput, HostFault
from referee.store.migrations import migrate, migrate_in_memory
from referee.store.schema import APPLICATION_ID, FILE_NAME, MIGRATIONS, SMALL_TABLES, STARTING


class DamagedStore(BadInput):
    def __init__(self, path: Path, cause: object) -> None:
        super().__init__(f"{path} is damaged ({cause}). Restore it from a copy, or play the run again.")
        self.path, self.cause = path, cause


@contextlib.contextmanager
def explained(path: Path) -> Iterator[None]:
    """Put SQLite's errors into words, around any use of the file."""
    try:
        yield
    except sqlite3.DatabaseError as error:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
            raise HostFault(
                f"Cannot write {path}: {error}. The disk may be full. "
                f"What was stored is safe: free some space, then {_how_to_go_on(path.parent)}."
            ) from None
        if code in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_PERM):
            raise HostFault(f"Cannot use {path}: {error}. Check its permissions, and its folder's.") from None
        if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
            raise HostFault(f"{path} is locked by another program. Close that, then try again.") from None
        raise DamagedStore(path, error) from None


@contextlib.contextmanager
def decoding(path: Path) -> Iterator[None]:
    """As `explained`, around code that only interprets stored values: its errors mean a damaged file."""
    try:
        with explained(path):
            yield
    except (ValueError, TypeError, LookupError, zlib.error) as error:
        raise DamagedStore(path, f"{type(error).__name__}: {error}") from None


def _how_to_go_on(folder: Path) -> str:
    is_resumable = (folder / FILE_NAME).exists() and not (folder / "uploads").exists()
    return f"run `referee resume {folder}`" if is_resumable else "run the same command again"


def require_run(folder: Path) -> Path:
    path = folder / FILE_NAME
    if not path.is_file():
        if (folder / STARTING).exists():
            raise BadInput(
                f"{folder} holds no run yet: the command that makes it has not finished. "
                "If that was stopped, give it again."
            )
        reason = f"it has no {FILE_NAME}" if folder.is_dir() else "there is no such folder"
        raise BadInput(f"{folder} holds no run: {reason}. Name a folder that `referee run` made.")
    return path


def connect(folder: Path, *, write: bool, brief: bool = False) -> sqlite3.Connection:
    """A `brief` writer, such as an upload, skips the check of the whole file, and migrates it itself."""
    path = require_run(folder)
    writable = os.access(folder, os.W_OK) and os.access(path, os.W_OK)
    if write and not writable:
        raise BadInput(f"{folder} is read-only. Make it writable, or go on with a copy of it.")
    # A reader that may write can recover from a kill. One that may not must not need a new -shm file.
    has_log = path.with_name(f"{FILE_NAME}-wal").exists()
    mode = "mode=rw" if writable else "mode=ro" if has_log else "immutable=1"
    with explained(path):
        try:
            return _open(path, mode, write=write, brief=brief)
        except sqlite3.OperationalError as error:
            if write or error.sqlite_errorcode & 0xFF not in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
                raise
            # A full disk has no room for the log's index. A reader that may not write keeps it in memory.
            for suffix in ("wal", "shm"):
                path.with_name(f"{FILE_NAME}-{suffix}").touch()
            return _open(path, "mode=ro&readonly_shm=1", write=False)


def _open(path: Path, mode: str, *, write: bool, brief: bool = False) -> sqlite3.Connection:
    db = sqlite3.connect(f"{path.absolute().as_uri()}?{mode}", uri=True, timeout=30, check_same_thread=False)
    try:
        if db.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
            raise DamagedStore(path, "it is not a referee store")
        db.execute("PRAGMA cache_size = -512")  # KiB: reads are scans, and memory should not grow with a run
        db.execute("PRAGMA synchronous = FULL")
        if not write:
            migrate_in_memory(db, path, MIGRATIONS, SMALL_TABLES)
            db.execute("PRAGMA query_only = ON")
        elif not brief:
            (verdict,) = db.execute("PRAGMA quick_check(1)").fetchone()
            if verdict != "ok":
                raise DamagedStore(path, verdict.splitlines()[-1])
            migrate(db, path, MIGRATIONS)
    except BaseException:
        db.close()
        raise
    return db
