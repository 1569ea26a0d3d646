"""A run's standings at one moment. Taking one reads every result, so many pages share it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from referee.records.entrant import Entrant
from referee.records.match import SeatResult
from referee.standings.ranking import Standings, build_standings
from referee.store.database import decoding
from referee.store.reader import Store


class Contents(NamedTuple):
    """Quick to read, and different whenever the standings are."""

    matches: int
    entrants: list[Entrant]
    retired: set[int]
    planned: int | None


@dataclass(frozen=True)
class Snapshot:
    contents: Contents
    standings: Standings
    entrants: dict[int, Entrant]
    places: Counter[tuple[int, int]]  # by bot and place, retired bots included
    last_match: int


def contents_of(store: Store) -> Contents:
    # A comparison stops when it is sure, and a league has no end.
    planned = store.plan.matches if store.plan.kind in ("run", "final", "gauntlet") else None
    return Contents(store.count(), store.entrants(), store.retired(), planned)


def take_snapshot(store: Store) -> Snapshot:
    contents = contents_of(store)
    places: Counter[tuple[int, int]] = Counter()
    last_match = 0

    def counted_results() -> Iterator[SeatResult]:
        nonlocal last_match
        for result in store.seat_results():
            places[result.bot, result.place] += 1
            last_match = result.match
            yield result

    with decoding(store.path):
        standings = build_standings(
            store.settings.game, contents.entrants, counted_results(), contents.retired
        )
    # Read again: a bot may have joined and played meanwhile.
    entrants = {entrant.id: entrant for entrant in store.entrants()}
    return Snapshot(contents, standings, entrants, places, last_match)
