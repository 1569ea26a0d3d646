"""The standings of a run, as data. They derive from its stored results alone."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from referee.records.entrant import Entrant
from referee.records.match import FORFEIT_KINDS
from referee.stats.ratings import Fit, Noise
from referee.stats.tally import Ints, Results, Tally

SAME_RATING = 1e-4  # rating points: above the fit's rounding error, below any real difference


@dataclass(frozen=True, slots=True)
class Row:
    """A mean is None with nothing to average, and the rating is None until the bot has met a listed one."""

    rank: int
    entrant: Entrant
    matches: int
    wins: int
    mean_place: float | None
    mean_score: float | None
    rating: float | None
    rating_low: float | None
    rating_high: float | None
    moves: int
    mean_move_ms: float | None
    slowest_move_ms: float | None
    forfeits: dict[str, int]  # every kind

    @property
    def always_forfeited(self) -> bool:
        """Whether it forfeited every match. It then has no rank, even if all the others did too."""
        return 0 < self.matches == sum(self.forfeits.values())


class Meetings(NamedTuple):
    """How often one bot finished ahead of, level with and behind another."""

    ahead: int
    tied: int
    behind: int

    @property
    def matches(self) -> int:
        return self.ahead + self.tied + self.behind

    @property
    def share(self) -> float | None:
        """The share of matches finished ahead. A tie counts as a half."""
        return (self.ahead + self.tied / 2) / self.matches if self.matches else None


@dataclass(frozen=True, slots=True)
class Gap:
    """Between two rated neighbours in the table."""

    upper: Row
    lower: Row
    linked: bool  # by a chain of opponents; if not, their ratings cannot be compared
    difference: float
    margin: float | None  # half the 95% interval of the difference
    # In the whole run, to separate them if the difference held. None if they are separated already,
    # are level, are copies, or have no margin yet.
    more_matches: int | None

    @property
    def same_code(self) -> bool:
        return is_same_code(self.upper.entrant, self.lower.entrant)

    @property
    def separated(self) -> bool:
        return self.margin is not None and self.difference > self.margin


@dataclass(frozen=True, slots=True)
class Standings:
    game: str
    matches: int
    decisions: int
    rows: list[Row]  # best first
    gaps: list[Gap]
    # By position in `rows`: how often one finished ahead of another, and level with it.
    ahead: Ints = field(repr=False, compare=False)
    tied: Ints = field(repr=False, compare=False)

    @property
    def unseparated(self) -> list[Gap]:
        return [gap for gap in self.gaps if not gap.separated]

    def with_pair_separated(self, *names: str) -> "Standings":
        """Without the gap between these two bots, which a finer test has settled."""
        others = [gap for gap in self.gaps if {gap.upper.entrant.name, gap.lower.entrant.name} != set(names)]
        return replace(self, gaps=others)

    def meetings(self, one: int, other: int) -> Meetings:
        """The record of `rows[one]` against `rows[other]`."""
        return Meetings(int(self.ahead[one, other]), int(self.tied[one, other]), int(self.ahead[other, one]))


def build_standings(
    game: str, entrants: Sequence[Entrant], results: Results, exclude: Collection[int] = ()
) -> Standings:
    """`results` is read once, and is sorted by match. Excluded bots' opponents keep their results."""
    left_out = set(exclude)
    # Working in order of name, the order in which bots were entered cannot reach even the last digit.
    listed = sorted(
        (entrant for entrant in entrants if entrant.id not in left_out),
        key=lambda entrant: (entrant.name, entrant.version or 0, entrant.id),
    )
    tally = Tally([entrant.id for entrant in listed], results)
    fit = Fit(tally)
    ratings: list[float] = fit.ratings.tolist()
    rated: list[int] = fit.rated.tolist()
    ranks = rank(ratings)
    order = sorted(range(len(rated)), key=lambda bot: ranks[bot])
    margins, gap_noises = measure_noise(fit, order)

    rows = [
        make_row(tally, rated[bot], listed[rated[bot]], ranks[bot], ratings[bot], margins[bot])
        for bot in order
    ]
    gaps = []
    for (upper, lower), (one, other), noise in zip(pairwise(rows), pairwise(order), gap_noises, strict=True):
        difference = 0.0 if upper.rank == lower.rank else ratings[one] - ratings[other]
        linked = bool(fit.islands[one] == fit.islands[other])
        if linked and noise:
            are_copies = is_same_code(upper.entrant, lower.entrant)
            more = None if are_copies else matches_to_separate(difference, noise, tally.total_matches)
            gaps.append(Gap(upper, lower, linked, difference, noise.margin(), more))
        else:
            gaps.append(Gap(upper, lower, linked, difference, None, None))

    unrated = sorted(set(range(len(listed))) - set(rated))
    rows += [make_row(tally, bot, listed[bot], len(rated) + 1, None, None) for bot in unrated]
    shown = np.array([rated[bot] for bot in order] + unrated, np.int64)
    cells = np.ix_(shown, shown)
    return Standings(
        game, tally.total_matches, tally.total_decisions, rows, gaps, tally.ahead[cells], tally.tied[cells]
    )


def is_same_code(one: Entrant, other: Entrant) -> bool:
    return (one.sha256, one.variables) == (other.sha256, other.variables)


def rank(ratings: Sequence[float]) -> list[int]:
    """Ranks from 1, the highest first. Equal ratings share a rank: 1, 2, 2, 4."""
    ranks = [1] * len(ratings)
    order = sorted(range(len(ratings)), key=lambda bot: -ratings[bot])
    for position, (above, bot) in enumerate(pairwise(order), start=2):
        ranks[bot] = ranks[above] if ratings[above] - ratings[bot] < SAME_RATING else position
    return ranks


def measure_noise(fit: Fit, order: Sequence[int]) -> tuple[list[float | None], list[Noise | None]]:
    """Each rating's margin, and the noise in the difference of each two neighbours in `order`."""
    if not order:
        return [], []
    bots = len(order)
    alone = np.eye(bots)
    noises = fit.noise(np.vstack([alone - 1 / bots, alone[list(order[:-1])] - alone[list(order[1:])]]))
    # A rating is measured from the mean of all, which says little for a bot that is cut off from most.
    in_main_group = np.bincount(fit.islands)[fit.islands] > bots / 2
    margins = [
        noise.margin() if noise and in_main_group[bot] else None for bot, noise in enumerate(noises[:bots])
    ]
    return margins, noises[bots:]


def matches_to_separate(difference: float, noise: Noise, played: int) -> int | None:
    if not 0 < difference <= noise.margin():
        return None
    more = max(1, math.ceil(played * (noise.growth_to_resolve(difference) - 1)))
    unit: int = 10 ** max(0, len(str(more)) - 2)  # it is a rough figure, so keep two digits
    return math.ceil(more / unit) * unit


def make_row(
    tally: Tally, bot: int, entrant: Entrant, rank: int, rating: float | None, margin: float | None
) -> Row:
    matches, moves = int(tally.matches[bot]), int(tally.moves[bot])
    low, high = (None, None) if rating is None or margin is None else (rating - margin, rating + margin)
    return Row(
        rank=rank,
        entrant=entrant,
        matches=matches,
        wins=int(tally.wins[bot]),
        mean_place=int(tally.places[bot]) / matches if matches else None,
        mean_score=int(tally.scores[bot]) / matches if matches else None,
        rating=rating,
        rating_low=low,
        rating_high=high,
        moves=moves,
        mean_move_ms=int(tally.micros[bot]) / moves / 1000 if moves else None,
        slowest_move_ms=int(tally.slowest_micros[bot]) / 1000 if moves else None,
        forfeits=dict(zip(FORFEIT_KINDS, tally.forfeits[bot, 1:].tolist(), strict=True)),
    )
