"""Grouping fixtures into sittings, and keeping a executor's tables busy with them."""

import itertools
import math
from collections import Counter, deque
from collections.abc import Iterable, Mapping

import trio

from referee.play.executor import Deliver, Executor
from referee.records.entrant import Entrant
from referee.records.match import Fixture

# Starting processes is dear, so sittings should be long. But a set is complete only when all its
# sittings have reached it, so they start short and grow.
SHORT_SITTING_SECONDS = 3.0
LONG_SITTING_SECONDS = 30.0
SHORTEST_PART_SECONDS = 0.5  # of a sitting that is split among idle tables
MAX_SITTING_MATCHES = 1024
MAX_SETS_AHEAD = 1024


class Sittings:
    """In a sitting the bots are the same throughout, and no board comes twice."""

    def __init__(self, fixtures: Iterable[Fixture], count: int) -> None:
        self._sets = (list(group) for _, group in itertools.groupby(fixtures, lambda fixture: fixture.board))
        self._left = count
        self._ready: deque[list[Fixture]] = deque()
        self._length = 1
        self._seconds_per_match: float | None = None

    def note_pace(self, matches: int, seconds: float) -> None:
        self._seconds_per_match = max(seconds, 1e-3) / matches

    def take(self, tables: int) -> list[Fixture] | None:
        if not self._ready:
            self._plan_ahead()
        if not self._ready:
            return None
        sitting = self._ready.popleft()
        if tables > 1:
            # Near the end, leave some for the other tables.
            share = max(math.ceil(self._left / tables), self._matches_in(SHORTEST_PART_SECONDS))
            share = min(share, max(share // 2, self._matches_in(SHORT_SITTING_SECONDS)))
            if len(sitting) > share:
                self._ready.append(sitting[share:])
                sitting = sitting[:share]
        self._left -= len(sitting)
        return sitting

    def _matches_in(self, seconds: float) -> int:
        return 1 if self._seconds_per_match is None else math.ceil(seconds / self._seconds_per_match)

    def _plan_ahead(self) -> None:
        grown = max(2 * self._length, self._matches_in(SHORT_SITTING_SECONDS))
        self._length = min(grown, self._matches_in(LONG_SITTING_SECONDS), MAX_SITTING_MATCHES)
        sittings: dict[tuple[frozenset[int], int], list[Fixture]] = {}
        for one_set in itertools.islice(self._sets, MAX_SETS_AHEAD):
            rotations: Counter[frozenset[int]] = Counter()
            for fixture in one_set:
                bots = frozenset(fixture.seats)
                rotations[bots] += 1
                sitting = sittings.setdefault((bots, rotations[bots]), [])
                sitting.append(fixture)
            if len(sitting) >= self._length:
                break
        self._ready.extend(sittings.values())


async def play_all(
    executor: Executor, entrants: Mapping[int, Entrant], sittings: Sittings, deliver: Deliver
) -> None:
    under_way = 0
    freed = trio.Event()

    async def play(fixtures: list[Fixture]) -> None:
        nonlocal under_way
        began = trio.current_time()
        await executor.play(entrants, fixtures, deliver)
        sittings.note_pace(len(fixtures), trio.current_time() - began)
        under_way -= 1
        freed.set()

    async with trio.open_nursery() as nursery:
        while True:
            tables = max(1, executor.tables)
            while under_way < tables and (fixtures := sittings.take(tables)):
                under_way += 1
                nursery.start_soon(play, fixtures)
            if not under_way:
                return
            with trio.move_on_after(0.5):  # a cluster may have gained a worker meanwhile
                await freed.wait()
            freed = trio.Event()
