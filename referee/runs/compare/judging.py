"""Judging the paired matches of a run: NEW's on a board, and then OLD's."""

import contextlib

from referee.records.match import MatchRecord
from referee.runs.compare import ComparePlan
from referee.stats.comparison import Comparison, ComparisonResult, Interval, Question
from referee.store.database import decoding
from referee.store.reader import NoSuchMatch, Store

HISTORY_STEP = 1.07  # the interval is recorded each time the boards have grown by this factor


class Judge:
    """Takes boards in order, up to the first gap, so the order in which matches finish cannot matter.

    It judges at most `limit` matches, which follow match number `after`. `new` and `old` are entrant ids.
    """

    def __init__(
        self, comparison: Comparison, new: int, old: int, limit: int, after: int = 0, history: bool = False
    ) -> None:
        self.comparison = comparison
        self.limit = limit - limit % 2
        self._new, self._old, self._after = new, old, after
        self._history: list[Interval] | None = [] if history else None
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
            if self._history is not None and self.comparison.matches >= HISTORY_STEP * self._last_recorded():
                self._history += self._interval()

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
        names, history = store.names(), list(self._history or [])
        if history and self._last_recorded() < self.comparison.matches:
            history += self._interval()
        played = sum(number > self._after for number in store.numbers())
        new, old = names[self._new], names[self._old]
        return ComparisonResult(self.comparison, new, old, played, self.is_over, history)

    def _last_recorded(self) -> int:
        return self._history[-1].matches if self._history else 0

    def _interval(self) -> list[Interval]:
        test = self.comparison.test
        limits = test.interval()
        return [Interval(self.comparison.matches, test.mean, *limits)] if limits else []


def judge_of(store: Store, *, history: bool = False) -> Judge:
    """The judge of a stored comparison, up to date. Keep it and call `catch_up` to follow a live run."""
    plan = store.plan_as(ComparePlan)
    # A gate that has fewer matches than `identical_after` must still let identical bots pass.
    identical_after = (
        min(plan.identical_after, plan.matches // 2 * 2) if plan.require else plan.identical_after
    )
    question = Question(plan.require, plan.margin, plan.precision, plan.strict)
    with decoding(store.path):
        new, old, *_ = store.entrants()
        comparison = Comparison.of(
            store.settings, plan.by, identical_after, question, forfeit_is_worst=plan.forfeit_is_worst
        )
    judge = Judge(comparison, new.id, old.id, plan.matches, history=history)
    judge.catch_up(store)
    return judge
