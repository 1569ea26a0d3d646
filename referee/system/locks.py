"""The one kind of file lock that the referee uses.

The kernel drops a lock when its holder dies, so none is ever stale. A folder can be locked too, which
leaves no file behind. Over NFS, a folder's lock holds on this host only.
"""

import contextlib
import fcntl
import os
from collections.abc import AsyncIterator, Iterator
from pathlib import Path


class LockHeld(Exception):
    """Another process or thread has the lock."""


@contextlib.contextmanager
def file_lock(path: Path, *, wait: bool = True, shared: bool = False) -> Iterator[None]:
    """Lock a folder, or a file that is made if need be. Without `wait`, raise LockHeld if it is taken."""
    # NFS gives a shared lock only to a reader, and an exclusive one only to a writer.
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR | os.O_CREAT, 0o666)
    try:
        try:
            fcntl.flock(
                descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | (0 if wait else fcntl.LOCK_NB)
            )
        except BlockingIOError:
            raise LockHeld from None
        yield
    finally:
        os.close(descriptor)


@contextlib.asynccontextmanager
async def file_lock_when_free(path: Path) -> AsyncIterator[None]:
    """As `file_lock`, but other tasks go on while it waits, and the wait can be cancelled."""
    import trio

    with contextlib.ExitStack() as held:
        while True:
            with contextlib.suppress(LockHeld):
                held.enter_context(file_lock(path, wait=False))
                break
            await trio.sleep(0.05)
        yield
