"""A plain run, or a league's final: the first `total` matches of the schedule."""

import itertools
from collections import deque
from collections.abc import Iterator

from referee.records.match import Fixture
from referee.runs.source import MatchSource
from referee.store.reader import Store
from referee.tables.schedule import schedule, set_size

# A set is complete only when its last rotation is played, so batches start short and grow.
SHORT_BATCH_SECONDS = 3.0
LONG_BATCH_SECONDS = 30.0
MAX_BATCH_SETS = 1024


class ScheduledMatches(MatchSource):
    """It plays a batch of sets one rotation at a time.

    No process may see a board twice, so each rotation needs its own processes. In this order a table
    needs only one rotation's at a time, which matters when memory cannot hold them all.
    """

    def __init__(self, store: Store) -> None:
        super().__init__(store)
        self._sets: Iterator[list[Fixture]] | None = None
        self._batch: deque[Fixture] = deque()
        self._batch_sets = 0

    def fixtures(self) -> Iterator[Fixture]:
        return schedule(self.store.settings, self.store.entrants())

    def more_fixtures(self, wanted: int) -> list[Fixture]:
        if not self._batch:
            self._batch.extend(self._next_batch())
        return [self._batch.popleft() for _ in range(min(wanted, len(self._batch)))]

    def _next_batch(self) -> Iterator[Fixture]:
        if self._sets is None:
            self._sets = (list(one) for _, one in itertools.groupby(self.unplayed, lambda f: f.board))
        shortest = self.matches_in(SHORT_BATCH_SECONDS, MAX_BATCH_SETS)
        longest = self.matches_in(LONG_BATCH_SECONDS, MAX_BATCH_SETS)
        self._batch_sets = min(max(2 * self._batch_sets, shortest), longest)
        sets = list(itertools.islice(self._sets, self._batch_sets))
        for rotation in range(set_size(self.store.settings)):
            yield from (one[rotation] for one in sets if rotation < len(one))
