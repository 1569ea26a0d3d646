"""Searching for a bot's best numbers with CMA-ES, which needs only the order of noisy scores."""

import importlib
import math
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from referee.stats.tally import Floats

Values = dict[str, float]  # by the variable's name
Round = Sequence[tuple[Values, float]]  # candidates that played the same boards, with their scores

FIRST_SPREAD = 0.25  # of each parameter's range
LAST_SHARE = 0.4  # of the rounds, whose estimates are averaged


class Parameter(NamedTuple):
    """A variable to tune. If it is whole, its numbers are ints."""

    name: str
    low: float
    high: float
    start: float

    @property
    def is_whole(self) -> bool:
        return isinstance(self.low, int)

    def to_share(self, value: float) -> float:
        """From 0 to 1. Each whole number has an equal share of that."""
        edge = 0.5 * self.is_whole
        return (value - self.low + edge) / (self.high - self.low + 2 * edge)

    def from_share(self, share: float) -> float:
        span = self.high - self.low
        if self.is_whole:
            value: float = round(self.low - 0.5 + share * (span + 1))
        else:  # to about a thousandth of the range, which keeps names short
            value = round(self.low + share * span, 3 - round(math.log10(span))) + 0.0
        return min(self.high, max(self.low, value))


def _import_cma() -> Any:
    """Where scipy is installed, cmaes takes a second to import it, for optimisers that we do not use."""
    modules: dict[str, Any] = sys.modules
    is_hidden = modules.setdefault("scipy", None) is None
    try:
        return importlib.import_module("cmaes").CMA
    finally:
        if is_hidden:
            modules.pop("scipy", None)


class Search:
    """The optimiser after these rounds. It is built from them alone, so a stored search can go on."""

    def __init__(self, parameters: Sequence[Parameter], population: int, rounds: Sequence[Round]) -> None:
        self._parameters, self._population = parameters, population
        self._means = [self._shares({parameter.name: parameter.start for parameter in parameters})]
        bounds = np.array([[0.0, 1.0]] * len(parameters))
        self._optimiser = _import_cma()(
            self._means[0].copy(), FIRST_SPREAD, bounds, population_size=population
        )
        for candidates in rounds:
            self._optimiser.tell([(self._shares(values), -score) for values, score in candidates])
            self._means.append(self._optimiser.mean.copy())

    def candidates(self, seed: int) -> list[Values]:
        """The values to try in the next round."""
        self._optimiser.reseed_rng(seed)
        return [self._values(self._optimiser.ask()) for _ in range(self._population)]

    def estimates(self) -> list[Values]:
        """The best values as they seemed at the start, and after each round.

        They are the centre of the search, averaged over its last rounds. The candidate that scored most
        would be the luckiest one rather than the best.
        """
        return [
            self._values(np.mean(self._means[rounds - int(LAST_SHARE * rounds) : rounds + 1], axis=0))
            for rounds in range(len(self._means))
        ]

    def _shares(self, values: Values) -> Floats:
        return np.array([parameter.to_share(values[parameter.name]) for parameter in self._parameters])

    def _values(self, shares: Floats) -> Values:
        pairs = zip(self._parameters, shares.tolist(), strict=True)
        return {parameter.name: parameter.from_share(share) for parameter, share in pairs}
