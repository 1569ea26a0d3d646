"""Keeping the store's list of bots in line with the register, and who may do so when.

A host (`serve`, `league play`) holds the folder's lock for as long as it runs, and follows the register
by itself. With no host, whoever changes the register takes the lock for a moment. A second lock, on
HOST_LOCK, tells the two kinds of holder apart, so that nobody gives up because of a brief one.
"""

import contextlib
import time
from collections.abc import Iterator
from pathlib import Path

from referee.league.entries import Entry
from referee.league.registry import League
from referee.store.folders import FolderInUse, locked
from referee.store.writer import StoreWriter
from referee.system.locks import LockHeld, file_lock

HOST_LOCK = "host.lock"
PATIENCE_SECONDS = 30


def is_hosted(folder: Path) -> bool:
    try:
        with file_lock(folder / HOST_LOCK, wait=False, shared=True):
            return False
    except LockHeld:
        return True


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
        with file_lock(league.folder / HOST_LOCK):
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
