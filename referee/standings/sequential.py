"""Is the mean of some bounded differences above 0, or below? A test that may look after every one.

A gambler starts with 1 and stakes a fixed share of their wealth on each difference, at odds that are fair
if the mean is 0. Even the worst possible difference costs no more than the stake. Wealth in a fair game
ever reaches 40 with a chance of at most 1 in 40 (Ville's inequality), whatever the shape of the
differences. One gambler backs "better" and one "worse", so a false verdict has a chance of at most 5%.

The best share to stake depends on the unknown mean, so each gambler splits their 1 among several purses,
from bold to timid. The interval is every mean at whose fair odds neither would have reached 40.

No variance is estimated. That is the point: a run of small gains looks certain to a test that measures
their spread, until the rare disaster that pays for them all. Here the bound prices that disaster in.
"""

import math
from collections import Counter
from collections.abc import Iterable
from operator import mul
from typing import Literal

Verdict = Literal["better", "worse", "undecided"]

ERROR_RATE = 0.05
GOAL = 2 / ERROR_RATE
PRECISION = 1e-9  # of an interval's limits, as a share of the bound
STAKES = [0.99 / 2**purse for purse in range(10)]
# Most goes to the bold purses, which settle clear cases soon. The timid ones have long runs to catch up in.
PURSES = [1.1 / ((purse + 1) * (purse + 2)) for purse in range(10)]


def wealth(differences: Iterable[tuple[float, int]], bound: float, mean: float) -> list[float]:
    """Each purse after backing "above `mean`" on these (difference, times). It falls as `mean` rises."""
    returns = [((difference - mean) / (bound + mean), times) for difference, times in differences]
    growths = (sum(times * math.log1p(stake * gain) for gain, times in returns) for stake in STAKES)
    return [purse * math.exp(min(growth, 700)) for purse, growth in zip(PURSES, growths, strict=True)]


class BettingTest:
    """Add independent differences, each within `bound` of 0, until there is a verdict."""

    def __init__(self, bound: float) -> None:
        self.bound = bound
        self.verdict: Verdict = "undecided"
        self.samples = 0
        self._seen: Counter[float] = Counter()
        self._purses = {1: PURSES, -1: PURSES}  # backing better, and worse

    def add(self, difference: float) -> None:
        if self.verdict != "undecided":
            raise ValueError("the test is over")
        self.samples += 1
        self._seen[difference] += 1
        if abs(difference) > self.bound:
            # The bound was wrong. Clipping would forgive the very losses that matter, so bet it all again.
            self.bound = abs(difference)
            self._purses = {side: wealth(self._signed(side), self.bound, 0) for side in (1, -1)}
        elif difference:
            for side, purses in self._purses.items():
                gain = side * difference / self.bound
                self._purses[side] = list(map(mul, purses, [1 + stake * gain for stake in STAKES]))
        if sum(self._purses[1]) >= GOAL:
            self.verdict = "better"
        elif sum(self._purses[-1]) >= GOAL:
            self.verdict = "worse"

    @property
    def mean(self) -> float:
        total = math.fsum(difference * times for difference, times in self._seen.items())
        return total / self.samples if self.samples else 0.0

    def interval(self) -> tuple[float, float] | None:
        """The 95% interval of the mean. It leaves out 0 just when there is a verdict."""
        if not self.samples or not self.bound:
            return None
        return self._lowest_mean(1, self.verdict == "better"), -self._lowest_mean(-1, self.verdict == "worse")

    def _signed(self, side: int) -> list[tuple[float, int]]:
        return [(side * difference, times) for difference, times in self._seen.items()]

    def _lowest_mean(self, side: int, above_zero: bool) -> float:
        differences = self._signed(side)
        # Searching on the verdict's side of 0 keeps the two agreed, whatever the rounding.
        refuted, possible = (
            (0.0, side * self.mean) if above_zero else (-self.bound, min(0.0, side * self.mean))
        )
        while possible - refuted > PRECISION * self.bound:
            middle = (refuted + possible) / 2
            if sum(wealth(differences, self.bound, middle)) >= GOAL:
                refuted = middle
            else:
                possible = middle
        return (refuted + possible) / 2
