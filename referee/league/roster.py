"""Keeping the store's list of bots in line with the register, and who may do so when.

A host (`serve`, `league play`) holds the folder's lock for as long as it runs, and follows the register
by itself. With no host, whoever changes the register takes the lock for a moment. A second lock, on
HOST_LOCK, tells the two kinds of holder apart, so that nobody gives up because of a brief one.
"""

import contextlib
import fcntl
import time
from collections.abc import Iterator
from pathlib import Path

from referee.league.entries import Entry
from referee.league.registry import League
from referee.store.folders import FolderInUse, locked
from referee.store.writer import StoreWriter

HOST_LOCK = "host.lock"
PATIENCE_SECONDS = 30


def is_hosted(folder: Path) -> bool:
    with (folder / HOST_LOCK).open("a") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


@contextlib.contextmanager
def _writing(folder: Path) -> Iterator[StoreWriter]:
    deadline = time.monotonic() + PATIENCE_SECONDS
    with contextlib.ExitStack() as stack:
        while True:
            try:
                stack.enter_context(locked(folder))
                break
            except FolderInUse:
                if is_hosted(folder) or time.monotonic() > deadline:
                    raise
                time.sleep(0.02)
        yield stack.enter_context(StoreWriter(folder))


@contextlib.contextmanager
def hosting(league: League) -> Iterator[StoreWriter]:
    with _writing(league.folder) as store:
        with (league.folder / HOST_LOCK).open("a") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield store
        follow(league, store)  # for whoever left a change to this host in its last moments


def follow(league: League, store: StoreWriter) -> list[Entry]:
    """Put in the table just the entries that are in play, and give them."""
    in_play = league.in_play()
    stored = set(store.names())
    retired = stored - {entry.id for entry in in_play}
    if retired != store.retired():
        store.set_retired(retired)
    for entry in in_play:
        if entry.id not in stored:
            store.add_entrant(entry.entrant())
    return in_play


def refresh(league: League) -> None:
    """After a change to who is in play. If there is a host, it will notice."""
    with contextlib.suppress(FolderInUse), _writing(league.folder) as store:
        follow(league, store)
