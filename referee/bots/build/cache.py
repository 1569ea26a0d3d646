"""The cache: folders named by what went into them, each filled once, and pruned when nobody uses them.

builds/     what a build made of one snapshot
shared/     what many snapshots use: packages, compiled libraries, the Python kit
shipped/    on a cluster's worker, the bots that it was sent
"""

import contextlib
import hashlib
import json
import os
import shutil
import time
from collections.abc import Callable
from pathlib import Path

import psutil

from referee.system.files import atomic_write
from referee.system.locks import LockHeld, file_lock

_LEAGUES_CACHE, _LINK = "build-cache", ".cache"
MAX_BYTES = 4 << 30
MAX_IDLE_DAYS = 30
_MIN_IDLE_SECONDS = 3600
_RUNS, _FOLDERS_REMEMBERED = "runs.json", 50


def cache_root(run_folder: Path | None = None) -> Path:
    """The user's cache, unless this run's folder uses a league's."""
    if run_folder and (link := run_folder / "bots" / _LINK).is_dir():
        return link.resolve()
    return make_cache(user_cache())


def user_cache() -> Path:
    if chosen := os.environ.get("REFEREE_CACHE"):
        return Path(chosen).expanduser().resolve()
    import platformdirs

    return platformdirs.user_cache_path("referee").resolve()


def remember_run(folder: Path) -> None:
    """Note the folder that it lies in, so that the bots of later runs are kept out of it."""
    with contextlib.suppress(OSError), file_lock(make_cache(user_cache())):
        around = dict.fromkeys([str(folder.resolve().parent), *filter(os.path.isdir, folders_with_runs())])
        with atomic_write(user_cache() / _RUNS) as draft:
            draft.write_text(json.dumps(list(around)[:_FOLDERS_REMEMBERED]))


def folders_with_runs() -> list[str]:
    try:
        return list(json.loads((user_cache() / _RUNS).read_text()))
    except (OSError, ValueError):
        return []


def use_cache_of(league: Path, run_folder: Path) -> None:
    """Keep the builds of this folder, the league's own or that of a check or a final, in the league's."""
    root, link = make_cache(league.resolve() / _LEAGUES_CACHE), run_folder.resolve() / "bots" / _LINK
    link.parent.mkdir(parents=True, exist_ok=True)
    if not link.is_dir():
        link.unlink(missing_ok=True)  # the league has moved
        with contextlib.suppress(FileExistsError):
            link.symlink_to(os.path.relpath(root, link.parent))


def make_cache(root: Path) -> Path:
    root.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not (tag := root / "CACHEDIR.TAG").exists():  # for backups, and for a bot's folder that holds it
        tag.write_text("Signature: 8a477f597d28d172789f06886806bc55\n")
    return root


def key(*ingredients: object) -> str:
    return hashlib.sha256(json.dumps(ingredients, default=str).encode()).hexdigest()[:32]


def fill_once(folder: Path, fill: Callable[[Path], None]) -> Path:
    """Fill the folder unless it exists. Other threads and processes wait for the first to finish.

    It is filled in place, as builds write their own path into what they make. So a mark beside it
    says that it is whole, and what a killed referee left is thrown away. The mark holds its size, and
    the processes that used it last: tables, and the referees that they work for.
    """
    folder.parent.mkdir(parents=True, exist_ok=True)
    mark = folder.with_suffix(".done")
    with file_lock(folder.with_suffix(".lock")):
        size, users = _read_mark(mark)
        if is_new := size is None or not folder.is_dir():
            mark.unlink(missing_ok=True)
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            try:
                fill(folder)
                open_to_all(folder)
            except BaseException:
                shutil.rmtree(folder, ignore_errors=True)
                raise
            size = size_of(folder)
        mark.write_text(" ".join(map(str, [size, *{*users, os.getpid(), os.getppid()}])))
    if is_new and (folder.parents[1] / "CACHEDIR.TAG").exists():
        prune(folder.parents[1])
    return folder


def _read_mark(mark: Path) -> tuple[int | None, list[int]]:
    try:
        size, *users = map(int, mark.read_text().split())
    except (FileNotFoundError, ValueError):
        return None, []
    return size, [user for user in users if psutil.pid_exists(user)]


def prune(root: Path) -> None:
    """Remove what has long been idle, and then the least recently used until the rest fits."""
    entries = []
    for lock in root.glob("*/*.lock"):
        with contextlib.suppress(FileNotFoundError):
            mark = lock.with_suffix(".done")
            entries.append((time.time() - (mark if mark.exists() else lock).stat().st_mtime, mark))
    total = 0
    for idle, mark in sorted(entries):
        total += _read_mark(mark)[0] or 0
        if idle > _MIN_IDLE_SECONDS and (total > MAX_BYTES or idle > MAX_IDLE_DAYS * 86400):
            with contextlib.suppress(LockHeld), file_lock(mark.with_suffix(".lock"), wait=False):
                if not _read_mark(mark)[1]:
                    mark.unlink(missing_ok=True)
                    shutil.rmtree(mark.with_suffix(""), ignore_errors=True)
                    mark.with_suffix(".lock").unlink(missing_ok=True)


def size_of(folder: Path) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with contextlib.suppress(FileNotFoundError):  # a download may be under way
                total += os.lstat(os.path.join(parent, name)).st_size
    return total


def open_to_all(folder: Path, mode: int = 0o755) -> None:
    """Make a folder's files readable and runnable by all.

    Under root a sandboxed bot is another user, whatever the umask. Run bits are lost in zips.
    """
    for parent, _, files in os.walk(folder):
        os.chmod(parent, 0o755)
        for name in files:
            if not os.path.islink(path := os.path.join(parent, name)):
                os.chmod(path, mode)
