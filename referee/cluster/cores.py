"""One table a core, however many threads, worker processes and clients share this machine.

A table holds a lock on a file named for a core. The kernel frees it even if the worker is killed.
"""

import contextlib
import fcntl
import os
import socket
import stat
import tempfile
from collections.abc import AsyncIterator
from pathlib import Path

import trio

from referee.cluster.orders import Machine
from referee.errors import HostFault
from referee.system.resources import available_cores


def this_machine() -> Machine:
    folder = _lock_folder().stat()
    # The folder tells apart containers and clones that have one host name.
    return Machine(socket.gethostname(), (folder.st_dev, folder.st_ino, *_cores()), len(_cores()))


@contextlib.asynccontextmanager
async def one_core() -> AsyncIterator[None]:
    paths = [_lock_folder() / f"core-{core}" for core in _cores()]
    while True:
        for path in paths:
            with path.open("w") as lock:
                try:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    continue
                yield
                return
        await trio.sleep(0.01)


def _cores() -> list[int]:
    """By number, so that workers pinned to different cores do not wait for each other."""
    usable = available_cores()
    return sorted(os.sched_getaffinity(0))[:usable] if hasattr(os, "sched_getaffinity") else [*range(usable)]


def _lock_folder() -> Path:
    # Not in the cache, which may be one worker's own, or shared by many machines.
    folder = Path(tempfile.gettempdir(), f"referee-cores-{os.getuid()}-{socket.gethostname()}")
    folder.mkdir(0o700, exist_ok=True)
    found = folder.lstat()
    if found.st_uid != os.getuid() or not stat.S_ISDIR(found.st_mode):
        raise HostFault(
            f"{folder} is not this user's own folder. Remove it, or give the worker another TMPDIR."
        )
    return folder
