"""Is the mean of some bounded differences above 0, or below? A test that may look after every board.

A gambler starts with 1 and stakes a fixed share of their wealth on each difference, at odds that are fair
if the mean is 0. Even the worst possible difference costs no more than the stake. Wealth in a fair game
ever reaches 40 with a chance of at most 1 in 40 (Ville's inequality), whatever the shape of the
differences. One gambler backs "better" and one "worse", so a false verdict has a chance of at most 5%.

The best share to stake depends on the unknown mean, so each gambler splits their 1 among several purses,
from bold to timid. The interval is every mean at whose fair odds neither would have reached 40.

No variance is estimated. That is the point: a run of small gains looks certain to a test that measures
their spread, until the rare disaster that pays for them all. Here the bound prices that disaster in.

`DealTest` bets on each deal of a board, as a deal's bound is far smaller. Three things keep that fair:

- Whether both bots play a deal is decided by the deals before it, so choosing those deals favours neither.
- Every deal has the same stake and bound, and wealth is only looked at after a whole board. A bot that is
  better in small hands and equally worse in large ones therefore wins nothing on average. A stake that
  followed each deal's own bound would weigh the deals unequally, and would reward such a bot.
- A forfeit, or a bot that picks its style once per match, ties a board's deals together, and would then
  count as many pieces of evidence. So a second gambler must reach 40 as well. It makes one bet per board,
  which pays `tanh` of the board's sum. That is fair whenever a sum is as likely as its opposite, as it is
  between two copies of any bot.
"""

import math
from collections import Counter
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Verdict = Literal["better", "worse", "undecided"]
Floats = NDArray[np.float64]

ERROR_RATE = 0.05
GOAL = 2 / ERROR_RATE
PRECISION = 1e-9  # of an interval's limits, as a share of the bound
ABOVE, BELOW = 1, -1


class BettingTest:
    """Add independent differences, each within `bound` of 0. All figures may be read at any time."""

    # Stored comparisons are judged again with these, so they never change. Most goes to the bold purses,
    # which settle clear cases soon. The timid ones have long runs to catch up in.
    stakes = np.array([0.99 / 2**purse for purse in range(10)])
    purses = np.array([1.1 / ((purse + 1) * (purse + 2)) for purse in range(10)])

    def __init__(self, bound: float) -> None:
        self.bound = bound
        self.samples = 0  # boards
        self.bets = 0
        self._seen: Counter[float] = Counter()
        # The logarithm of each purse's growth at a mean of 0, kept up so that a verdict costs little.
        self._growth = np.zeros((2, len(self.stakes)))

    def add(self, *differences: float) -> None:
        """Add one board."""
        self.samples += 1
        self.bets += len(differences)
        self._seen.update(differences)
        if (largest := max(map(abs, differences))) > self.bound:
            # The bound was wrong. Clipping would forgive the very losses that matter, so bet it all again.
            self.bound = largest
            self._growth = np.array([self._growth_at(side, 0) for side in (ABOVE, BELOW)])
        elif largest:
            gains = np.multiply.outer(differences, self.stakes / self.bound)
            self._growth += np.log1p([gains, -gains]).sum(axis=1)

    @property
    def verdict(self) -> Verdict:
        return "better" if self.shows(ABOVE, 0) else "worse" if self.shows(BELOW, 0) else "undecided"

    @property
    def mean(self) -> float:
        """Per board, as are the figures below."""
        total = math.fsum(difference * times for difference, times in self._seen.items())
        return total / self.samples if self.samples else 0.0

    def shows(self, side: int, mean: float) -> bool:
        """Whether the whole interval is ABOVE, or BELOW, this mean."""
        return bool(self.samples) and self._refutes(side, side * mean * self.samples / self.bets)

    def interval(self) -> tuple[float, float] | None:
        """The 95% interval of the mean. It leaves out 0 just when there is a verdict."""
        if not self.samples or not self.bound:
            return None
        bets_per_board = self.bets / self.samples
        return self._lowest_mean(ABOVE) * bets_per_board, -self._lowest_mean(BELOW) * bets_per_board

    # Below, a mean is per bet, and is of the differences times `side`.

    def _refutes(self, side: int, mean: float) -> bool:
        if mean and mean <= -self.bound:
            return True
        return self._reaches_goal(self._growth_at(side, mean) if mean else self._growth[int(side == BELOW)])

    def _reaches_goal(self, growth: Floats) -> bool:
        return bool(self.purses @ np.exp(np.minimum(growth, 700)) >= GOAL)

    def _growth_at(self, side: int, mean: float) -> Floats:
        gains = (side * np.array(list(self._seen)) - mean) / (self.bound + mean)
        growth: Floats = np.array(list(self._seen.values())) @ np.log1p(np.outer(gains, self.stakes))
        return growth

    def _lowest_mean(self, side: int) -> float:
        seen = side * self.mean * self.samples / self.bets
        # Searching on the verdict's side of 0 keeps the two agreed, whatever the rounding.
        refuted, possible = (0.0, max(0.0, seen)) if self._refutes(side, 0) else (-self.bound, min(0.0, seen))
        while possible - refuted > PRECISION * self.bound:
            middle = (refuted + possible) / 2
            if self._refutes(side, middle):
                refuted = middle
            else:
                possible = middle
        return (refuted + possible) / 2


class DealTest(BettingTest):
    """Add each board's differences, one for each deal. `bound` is for one deal."""

    # With so small a bound, the best stake is nearly always a bold one.
    stakes = np.array([0.99, 0.6, 0.3, 0.15, 0.07, 0.03, 0.01])
    purses = np.array([0.7, 0.16, 0.07, 0.04, 0.01, 0.01, 0.01])

    def __init__(self, bound: float) -> None:
        super().__init__(bound)
        self._boards: Counter[tuple[float, int]] = Counter()  # by their sum, and their number of deals

    def add(self, *differences: float) -> None:
        super().add(*differences)
        self._boards[round(sum(differences), 9), len(differences)] += 1

    def _refutes(self, side: int, mean: float) -> bool:
        if not super()._refutes(side, mean):
            return False
        sums, deals = np.array(list(self._boards)).T
        staked = np.outer(side * sums - mean * deals, self.stakes / self.bound)
        growths = math.log(2) - np.logaddexp(0, -2 * staked)  # log(1 + tanh), without its rounding to log 0
        return self._reaches_goal(np.array(list(self._boards.values())) @ growths)
