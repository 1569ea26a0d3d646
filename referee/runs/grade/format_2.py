"""The test that gave the grades of format 2. It only verifies them, as a stored grade never changes.

It bet on each deal, with a deal's bound, and a second gambler bet `tanh` of each board's sum.
"""

import math
from collections import Counter
from typing import Any

import numpy as np

from referee.records.match import MatchRecord
from referee.runs.grade.result import GradeComparison
from referee.stats.comparison import Judged
from referee.stats.sequential import BettingTest


class _DealTest(BettingTest):
    stakes = np.array([0.99, 0.6, 0.3, 0.15, 0.07, 0.03, 0.01])
    purses = np.array([0.7, 0.16, 0.07, 0.04, 0.01, 0.01, 0.01])

    def __init__(self, bound: float) -> None:
        super().__init__(bound)
        self._deal_bound = bound
        self.deals: Counter[float] = Counter()
        self.boards: Counter[tuple[float, int]] = Counter()  # by their sum, and their number of deals

    def _worst_loss(self, side: int) -> float:
        return self._deal_bound * self.deals.total() / self.samples

    def _refutes(self, side: int, mean: float) -> bool:
        mean, bound = mean * self.samples / self.deals.total(), self._deal_bound
        if not self._reaches_goal(self._growth({side * d: n for d, n in self.deals.items()}, mean, bound)):
            return False
        sums, deals = np.array(list(self.boards)).T
        staked = np.outer(side * sums - mean * deals, self.stakes / bound)
        growths = math.log(2) - np.logaddexp(0, -2 * staked)  # log(1 + tanh), without its rounding to log 0
        return self._reaches_goal(np.array(list(self.boards.values())) @ growths)


class Format2Comparison(GradeComparison):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        if self._scorer and self.by == "deal":
            self.test = _DealTest(self._scorer.bound)

    def weigh(self, new: MatchRecord, old: MatchRecord, seat: int) -> Judged:
        board = super().weigh(new, old, seat)
        if not (scorer := self._scorer) or not isinstance(self.test, _DealTest):
            return board
        one, other = (scorer.leads(record, scorer.deals(record), seat) for record in (new, old))
        worst = [scorer.worst_lead] * len(one or other or [0])
        deals = [round(a - b, 10) for a, b in zip(one or worst, other or worst, strict=False)]
        self.test.deals.update(deals)
        self.test.boards[round(sum(deals), 9), len(deals)] += 1
        return board._replace(difference=sum(deals))
