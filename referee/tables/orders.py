"""What a table is asked to play, and what it reports."""

from collections.abc import Callable
from dataclasses import dataclass

from referee.records.entrant import Entrant
from referee.records.match import Fixture, MatchRecord


@dataclass(frozen=True, eq=False)
class Sitting:
    """A few matches that go to one table together, to be played in order."""

    entrants: dict[int, Entrant]  # those that the fixtures seat, by id
    fixtures: list[Fixture]
    # If given, no match starts after this long, and the table reports its `TableTime`.
    seconds: float | None = None
    # If the run tests one bot after another against the same ones, those. The others do not wait long.
    field: frozenset[int] = frozenset()


@dataclass(frozen=True)
class TableTime:
    """How long each bot kept the table waiting in a match: to start, to get ready and to move."""

    seconds_by_bot: dict[int, float]


Deliver = Callable[[MatchRecord | TableTime], None]
