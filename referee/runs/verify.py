"""Verifying a run: dealing and refereeing every stored match again."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass

from referee.errors import BadInput
from referee.games.registry import plug_in
from referee.records.entrant import Entrant
from referee.records.match import MatchRecord, seat_results
from referee.records.replay import BrokenRecord, Replay, final_result
from referee.runs.kind import kind_of
from referee.store.database import DamagedStore
from referee.store.reader import NoSuchMatch, Store
from referee.text import printable


class NotVerified(BadInput):
    exit_status = 1


class _Altered(Exception):
    """What is wrong with one match."""


@dataclass(frozen=True)
class Verified:
    matches: int
    digest: str  # of all the matches' digests, in order: one line that pins the whole run


def verify(store: Store, seed_hash: str | None, on_match: Callable[[], object] = lambda: None) -> Verified:
    """Raise NotVerified at the first thing that is wrong."""
    if seed_hash is not None and seed_hash != store.settings.seed_hash:
        raise NotVerified(f"The seed is not the one announced: its hash is {store.settings.seed_hash}.")
    verifier = _Verifier(store)
    whole = hashlib.sha256()
    # A finished run has no gaps. An unfinished one may, past the point where it last finished.
    complete_to = store.plan.complete_to
    checked = 0
    for number in store.all_numbers():
        if checked < complete_to and number != checked + 1:
            break
        try:
            whole.update(verifier.check(number))
        except (_Altered, DamagedStore, NoSuchMatch) as error:
            reason = error if isinstance(error, _Altered) else "its record cannot be read"
            raise NotVerified(f"Match {number} was altered: {reason}.") from None
        checked += 1
        on_match()
    if checked < complete_to:
        raise NotVerified(f"Match {checked + 1} was removed: this run had finished {complete_to:,} matches.")
    if fault := verifier.source.result_fault():
        raise NotVerified(fault)
    return Verified(checked, whole.hexdigest())


def require_unaltered(store: Store) -> None:
    """Before a result is published, or written down as grades."""
    try:
        verify(store, None)
    except NotVerified as failure:
        raise NotVerified(
            f"{store.folder} does not verify, so nothing was written. {failure} Restore it from a copy, or "
            "play it again in a new folder."
        ) from None


class _Verifier:
    """Takes matches in rising order."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.source = kind_of(store).source(store)
        self._fixtures = self.source.fixtures()
        self._entrants: dict[int, Entrant] = {}

    def check(self, number: int) -> bytes:
        store = self._store
        record = store.match(number)
        if not self._entrants.keys() >= set(record.seats):
            self._entrants = {entrant.id: entrant for entrant in store.entrants()}
        try:
            self._check_seating(record)
            try:
                self._referee_again(record)
            except (BrokenRecord, _Altered):
                # The fingerprint can miss a change to a rare case, and older runs have none.
                game = store.settings.game
                if plug_in(game) and store.digest(record, self._entrants) == store.stored_digest(number):
                    raise NotVerified(
                        f"Match {number} does not replay. It has its stored digest, so the game {game} has "
                        "probably changed. Install the version that played it."
                    ) from None
                raise
            if list(store.seat_results(number, number)) != seat_results(record):
                raise _Altered("what the table reads of it differs from its moves and forfeits")
            digest = store.digest(record, self._entrants)
        except BrokenRecord as error:
            raise _Altered(error.reason) from None
        except (TypeError, ValueError, LookupError):
            raise _Altered("it holds values that the referee never writes") from None
        if digest != store.stored_digest(number):
            # A league's team may have been renamed since its name was read.
            self._entrants = {entrant.id: entrant for entrant in store.entrants()}
            digest = store.digest(record, self._entrants)
        if digest != store.stored_digest(number):
            raise _Altered("it does not have its stored digest")
        return digest

    def _check_seating(self, record: MatchRecord) -> None:
        if self._fixtures is None:
            if fault := self.source.seating_fault(record):
                raise _Altered(fault)
            return
        if not 0 < record.number <= self._store.plan.matches:
            raise _Altered("the run planned no such match")
        fixture = next(fixture for fixture in self._fixtures if fixture.number == record.number)
        if (fixture.board, fixture.seats) != (record.board, record.seats):
            raise _Altered("its board or seating is not the one that the seed gives")

    def _referee_again(self, record: MatchRecord) -> None:
        replay = Replay(self._store.settings_of(record.number), record)
        forfeited_at = {forfeit.seat: forfeit.at for forfeit in record.forfeits}
        for index in replay.steps():
            stand_in = index >= forfeited_at.get(record.movers[index], index + 1)
            if stand_in != (record.micros[index] is None):
                raise _Altered(f"move {index} does not agree with its forfeits")
            if stand_in and record.moves[index] != replay.state.legal()[0]:
                raise _Altered(f"move {index} is not the one that a stand-in makes")
        scores, places = final_result(replay.state, forfeited_at, replay.game)
        if scores != record.scores and not self._store.settings.edition and plug_in(replay.game.name):
            scores, places = final_result(replay.state, forfeited_at)  # as it was stored before format 3
        if (scores, places) != (record.scores, record.places):
            stored = printable(f"{record.scores} and {record.places}", 100)
            raise _Altered(f"its moves give scores {scores} and places {places}, not {stored}")
