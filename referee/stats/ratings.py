"""Bradley-Terry ratings, and how far to trust them.

The fit. A bot of strength a finishes ahead of one of strength b with odds exp(a - b). Every two seats of a
match are one such comparison. We maximise their likelihood under a wide normal prior, which keeps a bot that
wins everything finite and makes the strengths add up to 0.

The intervals. Comparisons are not independent: those of one match share its finishing order, and those of
one set share its cards. So the likelihood's own curvature is no guide, and we use a jackknife: leave out
each bundle of sets in turn, and see how far the fit moves (one Newton step tells). The multiplier is
Student's t, with degrees of freedom from the number of bundles that bear on the figure in question, so a
newcomer with three sets gets a wide interval even in a league of thousands.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from referee.stats.tally import Floats, Ints, Tally

ELO = 400 / math.log(10)  # rating points in one unit of strength
PRIOR_DEVIATION = 600  # rating points
PRIOR_PRECISION = (ELO / PRIOR_DEVIATION) ** 2
# If every set ends alike, a jackknife sees no noise at all. So each bot is also given the variance of
# one even comparison, which is lost among real results but rules out "+/- 0" after a clean sweep.
UNSEEN_VARIANCE = 0.25
STACK_CELLS = 8192
LEAST_FREEDOM = 1.9  # three whole sets

# Student's t at 97.5%, by degrees of freedom. It is nearly linear in their reciprocal.
T_QUANTILES = {
    math.inf: 1.960, 30: 2.042, 15: 2.131, 10: 2.228, 7: 2.365, 5: 2.571, 4: 2.776,
    3.5: 2.940, 3: 3.182, 2.5: 3.575, 2.25: 3.875, 2: 4.303, 1.75: 4.949,
}  # fmt: skip
_T_POINTS = 1 / np.array(list(T_QUANTILES)), np.array(list(T_QUANTILES.values()))


def t_quantile(freedom: float) -> float:
    return float(np.interp(1 / freedom, *_T_POINTS))


class Noise(NamedTuple):
    error: float  # a standard error, in rating points
    freedom: float

    def margin(self, growth: float = 1.0) -> float:
        """Half the 95% interval, now or with `growth` times as many sets."""
        return t_quantile((self.freedom + 1) * growth - 1) * self.error / math.sqrt(growth)

    def growth_to_resolve(self, difference: float) -> float:
        """How many times as many sets would shrink the margin to `difference`."""
        low, high = 1.0, max(1.0, (self.margin() / difference) ** 2)
        while high > low * 1.001:
            middle = math.sqrt(low * high)
            low, high = (middle, high) if self.margin(middle) > difference else (low, middle)
        return high


def chances(strengths: Floats) -> Floats:
    """The chance that each bot finishes ahead of each other."""
    return 0.5 + 0.5 * np.tanh((strengths[:, None] - strengths) / 2)


def information(meetings: Floats, chance: Floats) -> Floats:
    """The curvature of the log likelihood of these meetings, or of each in a stack of them."""
    weights = meetings * chance * chance.T
    curvature: Floats = weights.sum(axis=-1, keepdims=True) * np.eye(len(chance)) - weights
    return curvature


def fit_strengths(points: Floats) -> Floats:
    """`points[a, b]` is how often a finished ahead of b, a tie counting a half."""
    meetings, scored = points + points.T, points.sum(axis=1)
    prior = PRIOR_PRECISION * np.eye(len(points))

    def loss(strengths: Floats) -> float:
        surprise = np.logaddexp(0, strengths - strengths[:, None])
        return float((points * surprise).sum() + PRIOR_PRECISION * (strengths @ strengths) / 2)

    strengths = np.zeros(len(points))
    for _ in range(200):
        chance = chances(strengths)
        slope = scored - (meetings * chance).sum(axis=1) - PRIOR_PRECISION * strengths
        step = np.linalg.solve(information(meetings, chance) + prior, slope)
        # A long Newton step can overshoot on lopsided results. A short one cannot.
        while np.abs(step).max() > 0.1 and loss(strengths + step) > loss(strengths):
            step /= 2
        strengths += step
        if np.abs(step).max(initial=0) < 1e-8:
            break
    return strengths


def islands(meetings: Floats) -> Ints:
    """A label for each bot, shared by those that a chain of meetings links."""
    labels = np.full(len(meetings), -1, np.int64)
    for bot in range(len(meetings)):
        reached = np.array([bot] if labels[bot] < 0 else [], np.int64)
        while reached.size:
            labels[reached] = bot
            reached = np.flatnonzero(meetings[reached].any(axis=0) & (labels < 0))
    return labels


class Fit:
    """Ratings for the bots that have met another. `rated` gives their indices in the tally."""

    def __init__(self, tally: Tally) -> None:
        points = tally.ahead + tally.tied / 2
        self.rated = np.flatnonzero((points + points.T).any(axis=1))
        self._tally = tally
        points = points[np.ix_(self.rated, self.rated)]
        self._meetings = points + points.T
        self._strengths = fit_strengths(points) if len(points) else np.zeros(0)
        self.ratings: Floats = self._strengths * ELO
        self.islands = islands(self._meetings)

    def noise(self, contrasts: Floats) -> list[Noise | None]:
        """The noise in `contrasts @ ratings`, row by row; None where too few sets bear on it."""
        chance = chances(self._strengths)
        curvature = information(self._meetings, chance) + PRIOR_PRECISION * np.eye(len(chance))
        # How much one more point for each bot would move each figure.
        sensitivity = np.linalg.solve(curvature, contrasts.T).T

        moved, weight, weight_squared = np.zeros((3, len(contrasts)))
        for points, meetings in self._bundles():
            surplus = points - (meetings * chance).sum(axis=2)
            their_curvature = information(meetings, chance)
            steps = np.linalg.solve(curvature - their_curvature, surplus[:, :, None])[:, :, 0]
            moved += ((steps @ contrasts.T) ** 2).sum(axis=0)
            shares = ((sensitivity @ their_curvature) * sensitivity).sum(axis=2)
            weight += shares.sum(axis=0)
            weight_squared += (shares**2).sum(axis=0)

        # Satterthwaite's count: bundles that weigh alike count in full, and a slight one hardly at all.
        samples = np.maximum(weight**2 / np.maximum(weight_squared, 1e-300), 1)
        variance = moved * (samples - 1) / samples + UNSEEN_VARIANCE * (sensitivity**2).sum(axis=1)
        return [
            Noise(ELO * math.sqrt(spread), count - 1) if count - 1 >= LEAST_FREEDOM else None
            for spread, count in zip(variance.tolist(), samples.tolist(), strict=True)
        ]

    def _bundles(self) -> Iterator[tuple[Floats, Floats]]:
        """The points and meetings of the bundles in use, in stacks small enough to cost no memory."""
        tally, rated = self._tally, self.rated
        used = np.flatnonzero(tally.bundle_points.any(axis=1))
        height = max(1, STACK_CELLS // tally.bots**2)
        for start in range(0, len(used), height):
            stack = used[start : start + height]
            yield (
                tally.bundle_points[np.ix_(stack, rated)],
                tally.bundle_meetings(stack)[:, rated][:, :, rated],
            )
