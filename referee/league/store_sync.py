"""Keeping the store's bots, names and limits in line with the register, and who may do so when.

A host (`serve`, `league play`) holds the folder's lock for as long as it runs, and follows the register
by itself. With no host, whoever changes the register takes the lock for a moment. A second lock, on
HOST_LOCK, tells the two kinds of holder apart, so that nobody gives up because of a brief one. Being on a
file, it is also the only one of the two that other machines see over NFS.
"""

import contextlib
import time
from collections.abc import Iterator
from pathlib import Path

from referee.league.database import HOST_LOCK
from referee.league.entries import Entry
from referee.league.register import Register
from referee.store.folders import FolderInUse, locked
from referee.store.writer import StoreWriter
from referee.system.locks import LockHeld, file_lock

LOCK_WAIT_SECONDS = 30


def is_hosted(folder: Path) -> bool:
    try:
        with file_lock(folder / HOST_LOCK, wait=False, shared=True):
            return False
    except LockHeld:
        return True


@contextlib.contextmanager
def _writing(folder: Path) -> Iterator[StoreWriter]:
    deadline = time.monotonic() + LOCK_WAIT_SECONDS
    with contextlib.ExitStack() as stack:
        while True:
            if is_hosted(folder):
                raise FolderInUse(f"{folder} is in use by another referee. Wait for that one, or stop it.")
            try:
                stack.enter_context(locked(folder))
                break
            except FolderInUse:
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.02)
        yield stack.enter_context(StoreWriter(folder))


@contextlib.contextmanager
def hosting(register: Register) -> Iterator[StoreWriter]:
    with _writing(register.folder) as store:
        with file_lock(register.folder / HOST_LOCK):
            register.remove_unfinished_uploads()
            follow_settings(register, store)
            yield store
        follow(register, store)  # for whoever left a change to this host in its last moments
        follow_settings(register, store)


def follow(register: Register, store: StoreWriter) -> list[Entry]:
    """Put in the table just the entries that are in play, under their present names, and return them."""
    revision = register.revision
    if revision != store.register_revision:
        register.require_agreement()
        follow_names(register, store)
        store.set_register_revision(revision)
    in_play = register.in_play()
    stored = set(store.names())
    retired = stored - {entry.id for entry in in_play}
    if retired != store.retired():
        store.set_retired(retired)
    for entry in in_play:
        if entry.id not in stored:
            store.add_entrant(entry.entrant())
    return in_play


def follow_names(register: Register, store: StoreWriter) -> None:
    """Give a store's bots their present names and aliases. A final's bots have the league's ids."""
    teams = register.teams_of_entries()
    pairs = [(bot, teams[bot.id]) for bot in store.entrants()]
    if aliases := {bot.id: team.alias for bot, team in pairs if bot.alias != team.alias}:
        store.set_aliases(aliases)
    if names := {bot.id: team.name for bot, team in pairs if bot.name != team.name}:
        store.rename(names)


def follow_settings(register: Register, store: StoreWriter) -> None:
    """Give the store the present limits. No match may be under way, as each keeps its own limits."""
    if (settings := register.settings(store.settings)) != store.settings:
        store.change_settings(settings)


def refresh(register: Register) -> None:
    """Bring the store up to date after a change to the register, unless a host is there to do it."""
    with contextlib.suppress(FolderInUse), _writing(register.folder) as store:
        follow(register, store)
        follow_settings(register, store)
