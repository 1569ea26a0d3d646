"""What a kind of run gives the loop: the matches to play next. It hears each result."""

import itertools
import math
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from referee.records.entrant import Entrant
from referee.records.match import Fixture, MatchRecord
from referee.store.reader import Store
from referee.tables.orders import Sitting, TableTime

if TYPE_CHECKING:  # it brings in all that runs a bot, which showing a result does without
    from referee.tables.executor import Executor

MAX_SITTING_MATCHES = 256


class MatchSource:
    """Most kinds of run need only `fixtures`, and perhaps `hear` and `is_settled`.

    It is also made on a store that is only read, as `verify` does, so making one must not write.
    """

    def __init__(self, store: Store) -> None:
        self.store = store
        self.seconds_per_match: float | None = None  # at one table, lately
        self._entrants: dict[int, Entrant] = {}
        self._handed_out = 0
        self._boards_verified: set[int] = set()

    @cached_property
    def total(self) -> int:
        """The most that it plays."""
        return self.store.plan.matches

    def fixtures(self) -> Iterator[Fixture] | None:
        """Every match in rising order, played or not. `verify` checks a stored run against them.

        None if they cannot be worked out again.
        """
        return None

    def more_fixtures(self, wanted: int) -> list[Fixture]:
        """Up to `wanted` matches that have not been given yet. Empty, to wait for those under way."""
        return list(itertools.islice(self.unplayed, wanted))

    def hear(self, record: MatchRecord) -> None:
        """Called with each new match, in the order that they finish. It may not be stored yet."""

    def is_settled(self) -> bool:
        """Whether to stop at once, short of `total`."""
        return False

    def is_over(self) -> bool:
        """Whether nothing is left to play. It is asked before and after play."""
        return self.is_settled() or self.store.count() >= self.total

    def complete_to(self) -> int:
        """After play: every match up to this one is stored, so `verify` can tell if one is removed."""
        return self.total if self.store.count() == self.store.last_number() == self.total else 0

    def save(self) -> None:
        """Store what it has worked out, after play."""

    def stage(self) -> str | None:
        """A line about what is being played, which is shown whenever it changes."""
        return None

    def field(self) -> Iterable[int]:
        """If it tests one bot after another against the same opponents, their ids."""
        return ()

    def owner(self, bot: int) -> int:
        """Of the bots with one owner, only the first forfeit is shown."""
        return bot

    @cached_property
    def unplayed(self) -> Iterator[Fixture]:
        """The fixtures up to match `total` that were not stored when play began."""
        stored = set(self.store.numbers())
        planned = itertools.takewhile(lambda fixture: fixture.number <= self.total, self.fixtures() or ())
        return (fixture for fixture in planned if fixture.number not in stored)

    def seating_fault(self, record: MatchRecord) -> str | None:
        """What is wrong with a match's seating. `verify` asks, in order, if `fixtures` is None."""
        if record.board in self._boards_verified:
            return f"board {record.board} had been played before"
        self._boards_verified.add(record.board)
        return None

    def result_fault(self) -> str | None:
        """What is wrong with any result that is stored beside the matches. `verify` asks last."""
        return None

    # The rest is for a source that makes its own sittings, as a league does.

    def tables(self, executor: "Executor") -> int:
        """How many sittings to have under way."""
        return max(1, executor.tables)

    async def next_sitting(self, executor: "Executor") -> Sitting | None:
        """Play is over when this gives None and no sitting is under way."""
        # Near the end, leave some for the other tables.
        share = math.ceil(max(1, self._matches_wanted - self._handed_out) / self.tables(executor))
        fixtures = self.more_fixtures(min(share, self.matches_in(executor.sitting_seconds)))
        self._handed_out += len(fixtures)
        bots = {bot for fixture in fixtures for bot in fixture.seats}
        if not self._entrants.keys() >= bots:
            self._entrants = {entrant.id: entrant for entrant in self.store.entrants()}
        seated = {bot: self._entrants[bot] for bot in sorted(bots)}
        return Sitting(seated, fixtures, field=frozenset(self.field())) if fixtures else None

    @cached_property
    def _matches_wanted(self) -> int:
        return self.total - self.store.count()

    def matches_in(self, seconds: float, most: int = MAX_SITTING_MATCHES) -> int:
        """About how many one table plays in this time. One, until the pace is known."""
        return 1 if self.seconds_per_match is None else min(most, math.ceil(seconds / self.seconds_per_match))

    def numbered(self, record: MatchRecord) -> MatchRecord:
        """The match as it is to be stored."""
        return record

    def note_table_time(self, sitting: Sitting, time: TableTime) -> None:
        """Only a sitting with a time limit reports this."""

    def end_sitting(self, sitting: Sitting, played: int, seconds: float, *, failed: bool) -> None:
        """It has finished, failed or been cancelled, with its first `played` matches delivered."""
        if played:
            self.seconds_per_match = max(seconds, 1e-3) / played

    async def refresh(self) -> None:
        """Called a few times a second during play."""
