"""Is the mean of some bounded differences above 0, or below? A test that may look after every board.

A gambler starts with 1 and stakes a fixed share of their wealth on each board's difference, at odds that
are fair if the mean is 0. Even the worst difference costs no more than the stake. Wealth in a fair game
ever reaches 40 with a chance of at most 1 in 40 (Ville's inequality), whatever the shape of the
differences. One gambler backs "better" and one "worse", so a false verdict has a chance of at most 5%.

The best share to stake depends on the unknown mean, so each gambler splits their 1 among several purses,
from bold to timid. The interval is every mean at whose fair odds neither would have reached 40.

No variance is estimated. That is the point: a run of small gains looks certain to a test that measures
their spread, until the rare disaster that pays for them all. Here the bound prices that disaster in.

`BettingTest` has a fixed bound: one bot's worst match beside the other's best. `ForfeitTest` has about half
of that: what a forfeit costs beside the other's *average* match. No way of playing a board does worse than
to forfeit it, so this prices in every disaster that does not seek out the other bot's best boards:

- A bot that leads by d, and whose forfeits cost c, is no better if it forfeits once in c / d boards. With
  no forfeit seen, wealth grows by at most d / c on each. So it reaches 40 only after 3.7 c / d boards, just
  when so long a run without a forfeit has a chance of 1 in 40. No sound test could stop sooner.
- Some forfeits cost more than c and some less. Each is charged the mean, which leaves the odds fair and
  never takes more than the stake. If those that were seen cost more than c, their own mean is charged.
- c is measured on the boards so far. Its error is a percent or two by the time that it decides anything.
"""

import math
from collections import Counter
from collections.abc import Mapping
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Verdict = Literal["better", "worse", "undecided"]
Floats = NDArray[np.float64]
# What NEW, and OLD, would have lost by forfeiting a board. None where the other did forfeit.
Risks = tuple[float | None, float | None]

ERROR_RATE = 0.05
GOAL = 2 / ERROR_RATE
PRECISION = 1e-9  # of an interval's limits, as a share of the bound
ABOVE, BELOW = 1, -1


class BettingTest:
    """Add independent differences, each within `bound` of 0. All figures may be read at any time."""

    # Stored gradings are verified with these, so they never change. Most goes to the bold purses,
    # which settle clear cases soon. The timid ones have long runs to catch up in.
    stakes = np.array([0.99 / 2**purse for purse in range(10)])
    purses = np.array([1.1 / ((purse + 1) * (purse + 2)) for purse in range(10)])

    def __init__(self, bound: float) -> None:
        self.bound = bound
        self.samples = 0  # boards
        self._total = 0.0
        self._gains: dict[int, Counter[float]] = {ABOVE: Counter(), BELOW: Counter()}  # for each gambler

    def add(self, difference: float, risks: Risks = (None, None)) -> None:
        """Add one board."""
        self.samples += 1
        self._total += difference
        # Clipping would forgive the very losses that matter, so a bound that was wrong is widened.
        self.bound = max(self.bound, abs(difference))
        for side, risk in zip((ABOVE, BELOW), risks, strict=True):
            self._note(side, side * difference, risk)

    @property
    def verdict(self) -> Verdict:
        return "better" if self.shows(ABOVE, 0) else "worse" if self.shows(BELOW, 0) else "undecided"

    @property
    def mean(self) -> float:
        return round(self._total, 6) / self.samples if self.samples else 0.0

    def shows(self, side: int, mean: float) -> bool:
        """Whether the whole interval is ABOVE, or BELOW, this mean."""
        return bool(self.samples) and self._refutes(side, side * mean)

    def interval(self) -> tuple[float, float] | None:
        """The 95% interval of the mean. It leaves out 0 just when there is a verdict."""
        return (self._lowest_mean(ABOVE), -self._lowest_mean(BELOW)) if self.samples and self.bound else None

    # Below, a gain or a mean is of the differences times `side`.

    def _note(self, side: int, gain: float, risk: float | None) -> None:
        self._gains[side][gain] += 1

    def _worst_loss(self, side: int) -> float:
        return self.bound

    def _charged(self, side: int) -> Mapping[float, int]:
        return self._gains[side]

    def _refutes(self, side: int, mean: float) -> bool:
        loss = self._worst_loss(side)
        if mean <= -loss:
            return mean < 0
        # As log(1 + x) <= x, most questions are answered without working out the wealth.
        can_reach_goal = side * self._total - mean * self.samples >= math.log(GOAL) * (loss + mean)
        return can_reach_goal and self._reaches_goal(self._growth(self._charged(side), mean, loss))

    def _growth(self, gains: Mapping[float, int], mean: float, loss: float) -> Floats:
        """The logarithm of each purse's growth."""
        returns = (np.array(list(gains)) - mean) / (loss + mean)
        growth: Floats = np.array(list(gains.values())) @ np.log1p(np.outer(returns, self.stakes))
        return growth

    def _reaches_goal(self, growth: Floats) -> bool:
        return bool(self.purses @ np.exp(np.minimum(growth, 700)) >= GOAL)

    def _lowest_mean(self, side: int) -> float:
        seen, loss = side * self.mean, self._worst_loss(side)
        # Searching on the verdict's side of 0 keeps the two agreed, whatever the rounding.
        refuted, possible = (0.0, max(0.0, seen)) if self._refutes(side, 0) else (-loss, min(0.0, seen))
        while possible - refuted > PRECISION * self.bound:
            middle = (refuted + possible) / 2
            if self._refutes(side, middle):
                refuted = middle
            else:
                possible = middle
        return (refuted + possible) / 2


class ForfeitTest(BettingTest):
    """Add each board with its `risks`. `bound` is only the least loss that it allows for."""

    # The best stake is nearly always the boldest. A tenth is held back, as the bound is measured.
    stakes = np.array([0.99, 0.6, 0.3, 0.15, 0.07, 0.02])
    purses = np.array([0.84, 0.025, 0.015, 0.01, 0.005, 0.005])

    def __init__(self, bound: float) -> None:
        super().__init__(bound)
        # For each gambler, a total and a count: of the risks, and of the forfeits.
        self._risks = {ABOVE: [0.0, 0], BELOW: [0.0, 0]}
        self._forfeits = {ABOVE: [0.0, 0], BELOW: [0.0, 0]}

    def _note(self, side: int, gain: float, risk: float | None) -> None:
        has_forfeited = risk is not None and gain == -risk
        if risk is not None:
            for tally in (self._risks, self._forfeits)[: 1 + has_forfeited]:
                tally[side] = [tally[side][0] + risk, tally[side][1] + 1]
        if not has_forfeited:
            super()._note(side, gain, risk)

    def _forfeit_cost(self, side: int) -> float:
        return max(total / max(1, boards) for total, boards in (self._risks[side], self._forfeits[side]))

    def _worst_loss(self, side: int) -> float:
        return max(self.bound, self._forfeit_cost(side))

    def _charged(self, side: int) -> Mapping[float, int]:
        return self._gains[side] + Counter({-self._forfeit_cost(side): int(self._forfeits[side][1])})
