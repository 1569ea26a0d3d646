"""Judging the paired matches of a run: NEW's on a board, and then OLD's."""

import contextlib
import copy
from collections.abc import Sequence

from referee.records.entrant import Entrant
from referee.records.match import MatchRecord
from referee.runs.compare import ComparePlan
from referee.stats.comparison import (
    DEFAULT_IDENTICAL_AFTER,
    WORST_BOARDS_KEPT,
    Comparison,
    ComparisonResult,
    Interval,
    Judged,
    Question,
)
from referee.store.database import decoding
from referee.store.reader import NoSuchMatch, Store

HISTORY_STEP = 1.07  # the interval is recorded each time the boards have grown by this factor


class Judge:
    """Takes boards in order, up to the first gap, so the order in which matches finish cannot matter.

    It judges at most `limit` matches, which follow match number `after`. Bots go by their entrant ids.
    """

    def __init__(
        self, comparison: Comparison, new: int, old: int, field: Sequence[int], limit: int, after: int = 0
    ) -> None:
        self.comparison = comparison
        self.limit = limit - limit % 2
        self._new, self._old, self._field, self._after = new, old, field, after
        self._history: list[Interval] = []
        self._past = copy.deepcopy(comparison.test)  # as far as the history has come
        self._waiting: dict[int, MatchRecord] = {}

    @property
    def is_over(self) -> bool:
        return self.comparison.is_settled or self.comparison.matches >= self.limit

    @property
    def last_judged(self) -> int:
        """The number of the last match that was judged."""
        return self._after + self.comparison.matches

    def hear(self, record: MatchRecord) -> None:
        """Take one match, in any order."""
        if record.number > self.last_judged:
            self._waiting[record.number] = record
        while not self.is_over and self._waiting.keys() >= {self.last_judged + 1, self.last_judged + 2}:
            new, old = self._waiting.pop(self.last_judged + 1), self._waiting.pop(self.last_judged + 2)
            self.comparison.add(new, old, new.seats.index(self._new))

    def recall(self, store: Store, boards: Sequence[Judged]) -> None:
        """Begin with boards that were judged before, unless a match of theirs is gone."""
        if not boards or not set(store.numbers()) >= set(range(1, 2 * len(boards) + 1)):
            return
        self.comparison.count(boards)
        worst = sorted((board.difference, k) for k, board in enumerate(boards, 1) if board.parted)
        for difference, board in worst[:WORST_BOARDS_KEPT]:
            new, old = store.match(2 * board - 1), store.match(2 * board)
            self.comparison.keep_if_among_worst(new, old, new.seats.index(self._new), difference)

    def catch_up(self, store: Store) -> None:
        """Hear the stored matches that are not judged yet."""
        with contextlib.suppress(NoSuchMatch), decoding(store.path):
            # Past a gap too: those matches are not played again.
            for number in list(store.numbers()):
                if number > self.last_judged and number not in self._waiting and not self.is_over:
                    self.hear(store.match(number))
            if not self.is_over:  # raises DamagedStore if the gap is a match that was removed
                store.match(self.last_judged + 1 + (self.last_judged + 1 in self._waiting))

    def result(self, store: Store) -> ComparisonResult:
        names, seats = store.names(), store.settings.players
        played = sum(number > self._after for number in store.numbers())
        new, old, field = names[self._new], names[self._old], [names[bot] for bot in self._field]
        return ComparisonResult(
            self.comparison, new, old, field, seats, played, self.is_over, self._intervals
        )

    def _intervals(self) -> list[Interval]:
        test, history, latest = self._past, self._history, []
        for board in self.comparison.boards[test.samples :]:
            test.add(board.difference, board.risks)
            is_due = not history or 2 * test.samples >= HISTORY_STEP * history[-1].matches
            if is_due and (limits := test.interval()):
                history.append(Interval(2 * test.samples, test.mean, *limits))
        if history and history[-1].matches < 2 * test.samples and (limits := test.interval()):
            latest.append(Interval(2 * test.samples, test.mean, *limits))
        return history + latest


def judge_of(store: Store, *, afresh: bool = False) -> Judge:
    """The judge of a stored comparison, up to date. Keep it and call `catch_up` to follow a live run."""
    plan = store.plan_as(ComparePlan)
    question = Question(plan.require, plan.margin, plan.precision, plan.strict)
    with decoding(store.path):
        new, old, *field = store.entrants()
        identical_after = plan.identical_after
        if plan.require and _is_same_program(new, old):  # so neither has a crash that the other lacks
            identical_after = min(identical_after, DEFAULT_IDENTICAL_AFTER, plan.matches // 2 * 2)
        comparison = Comparison.of(store.settings, plan.by, identical_after, question)
        judge = Judge(comparison, new.id, old.id, [bot.id for bot in field], plan.matches)
        judge.recall(store, () if afresh else plan.judged)
    judge.catch_up(store)
    return judge


def _is_same_program(new: Entrant, old: Entrant) -> bool:
    return (new.sha256, new.variables) == (old.sha256, old.variables)
