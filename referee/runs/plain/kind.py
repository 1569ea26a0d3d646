"""A plain run plays the first matches of the schedule, and its result is the standings."""

import itertools
from collections import deque
from collections.abc import Collection, Iterator

from referee.output.blocks import Block, Code
from referee.records.match import Fixture
from referee.records.story import score_sheet
from referee.runs.kind import Kind
from referee.runs.plain import RunPlan
from referee.runs.result import Result
from referee.runs.source import MatchSource
from referee.store.reader import Store
from referee.store.writer import StoreWriter
from referee.tables.schedule import schedule, set_size
from referee.text import command_for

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


class Plain(Kind):
    plan = RunPlan
    title = "tournament"

    def source(self, store: Store) -> MatchSource:
        return ScheduledMatches(store)

    def result(self, store: Store, exclude: Collection[str] = ()) -> Result:
        return (
            _OneMatch(store, exclude) if store.count() == store.plan.matches == 1 else Result(store, exclude)
        )

    def finish(self, store: StoreWriter) -> Result:
        result, total, size = self.result(store), store.plan.matches, set_size(store.settings)
        if rotations := total % size:
            whole = command_for("resume", store.folder, "--matches", total + -total % size)
            result.advice = [
                f"The last cards were played in only {rotations} of {size} seatings, so luck was not equal.",
                f"  To complete them: {whole}",
            ]
        result.has_failed = store.plan_as(RunPlan).strict and store.has_forfeits()
        return result


class _OneMatch(Result):
    def blocks(self) -> list[Block]:
        record, names = self.store.match(1), self.store.names()
        sheet = score_sheet(self.store.settings, record, [names[bot] for bot in record.seats])
        return [Code(list(sheet)), *super().blocks()]
