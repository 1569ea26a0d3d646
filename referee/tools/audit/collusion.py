"""Finding a bot whose results depend on whether a certain other is at its table.

Every result is first explained by the bot itself and by who its opponents were. What is left over is
then compared between its matches with and without each other team. Honest bots interact a little too,
as one style suits another, so a lead must stand out from chance, from a usual amount of that, and
from the spread of all the other pairs.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from statistics import NormalDist
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from referee.stats.tally import Floats, Ints

Measure = Literal["forfeits", "score", "place", "gap"]
MEASURES = len(get_args(Measure))
# The share of honest leagues that luck may give any lead. It is below 5%, as no model of them is exact.
FALSE_ALARMS = 0.02
FEWEST_SETS = 5  # with the other, and as many without
# How much honest pairs are taken to differ, in standard deviations of one match's result.
HONEST_SPREAD = 0.085
MAX_BEND = 0.1  # in the same unit
MAX_LEADS = 20
_FIT_ROUNDS = 50


@dataclass(frozen=True)
class Lead:
    bot: int  # the entrant whose results differ
    beside: int  # the team whose presence makes the difference
    measure: Measure
    does_better: bool  # beside that team
    z: float  # negative if it does worse
    chance: float  # of a lead this strong in an honest league, at most


@dataclass(frozen=True)
class Findings:
    pairs_tested: int
    leads: list[Lead]


class _Sets:
    """The matches of one line-up on one board share their luck, so they count as one result per bot."""

    def __init__(self, seats: Ints, team_of: Mapping[int, int]) -> None:
        board, bot, place, score, forfeit = (seats[:, :, column] for column in (1, 2, 3, 4, 8))
        by_bot = np.argsort(bot, axis=1)
        keys = np.column_stack([board[:, 0], np.take_along_axis(bot, by_bot, 1)])
        line_ups, set_of, sizes = np.unique(keys, axis=0, return_inverse=True, return_counts=True)

        def means(values: Floats) -> Floats:
            sums = np.zeros((len(line_ups), bot.shape[1]))
            np.add.at(sums, set_of.reshape(-1), np.take_along_axis(values, by_bot, 1))
            return np.asarray(sums / sizes[:, None])

        self.ids, bots = np.unique(line_ups[:, 1:], return_inverse=True)
        self.bots = bots.reshape(len(line_ups), -1)
        self.teams = np.array([team_of[bot] for bot in self.ids.tolist()])[self.bots]
        self.team_count = max(team_of.values()) + 1
        self.size = float(sizes.mean())
        self.forfeited = means(forfeit.astype(float)) > 0
        # By rank, so that a few huge scores cannot pass for a pattern.
        self.merits: dict[Measure, Floats] = {"score": means(_ranks(score)), "place": means(_ranks(-place))}

    def counts(self, kept: NDArray[np.bool_]) -> tuple[Floats, Floats]:
        return self.sums(kept, np.ones(self.bots[kept].shape))

    def sums(self, kept: NDArray[np.bool_], values: Floats) -> tuple[Floats, Floats]:
        """Of `values`, by bot and team: in the sets with that team, and in those without."""
        beside = self.sums_beside(kept, lambda step: values)
        totals = np.bincount(self.bots[kept].ravel(), values.ravel(), len(self.ids))
        return beside, totals[:, None] - beside

    def sums_beside(self, kept: NDArray[np.bool_], values: Callable[[int], Floats]) -> Floats:
        """By bot and team. `values(step)` is for each bot and the one that many columns before it."""
        bots, teams = self.bots[kept], self.teams[kept]
        shape = len(self.ids), self.team_count
        beside = np.zeros(math.prod(shape))
        for step in range(1, bots.shape[1]):
            cells = bots * self.team_count + np.roll(teams, step, axis=1)
            beside += np.bincount(cells.ravel(), values(step).ravel(), len(beside))
        return beside.reshape(shape)


def find_leads(seats: Ints, team_of: Mapping[int, int]) -> Findings:
    """`seats` is a SeatResult for each match and seat. `team_of` numbers the entrants' teams from 0."""
    if not seats.size:
        return Findings(0, [])
    sets = _Sets(seats, team_of)
    kept = np.ones(len(sets.bots), bool)
    tested = int(_is_testable(*sets.counts(kept)).sum())
    leads: list[Lead] = []
    while tested and len(leads) < MAX_LEADS and (lead := _strongest_lead(sets, kept, tested)):
        leads.append(lead)
        # Their meetings would make other pairs look odd too, so look on without them.
        kept &= ~((sets.ids[sets.bots] == lead.bot).any(axis=1) & (sets.teams == lead.beside).any(axis=1))
    return Findings(tested, leads)


def _is_testable(beside: Floats, apart: Floats) -> NDArray[np.bool_]:
    return (beside >= FEWEST_SETS) & (apart >= FEWEST_SETS)


def _strongest_lead(sets: _Sets, kept: NDArray[np.bool_], tested: int) -> Lead | None:
    def strongest(measure: Measure, z: Floats) -> Lead | None:
        bot, team = np.unravel_index(np.abs(z).argmax(), z.shape)
        most = float(z[bot, team])
        chance = math.erfc(abs(most) / math.sqrt(2)) * tested * MEASURES
        lead = Lead(int(sets.ids[bot]), int(team), measure, most > 0, most, chance)
        return lead if chance <= FALSE_ALARMS else None

    # Forfeits first: they are the bot's own act, and would show in the scores too.
    if lead := strongest("forfeits", _forfeit_z(sets, kept)):
        return lead
    kept = kept & ~sets.forfeited.any(axis=1)  # a stand-in's play would pass for its bot's
    counts = sets.counts(kept)
    if not (testable := _is_testable(*counts)).any():
        return None
    left = {name: _unexplained(sets.bots[kept], merits[kept]) for name, merits in sets.merits.items()}
    tests = {name: _own_results(sets, kept, counts, values) for name, values in left.items()}
    tests["gap"] = _gaps(sets, kept, counts[0], left["score"] + left["place"])
    leads = []
    for name, test in tests.items():
        z = test.z(testable, sets.size)
        leads.append(strongest(name, np.minimum(z, 0) if name == "gap" else z))  # a gap has two sides
    return max(filter(None, leads), key=lambda lead: abs(lead.z), default=None)


@dataclass(frozen=True)
class _Differences:
    """By bot and team."""

    means: Floats
    variances: Floats  # of those means
    freedom: Floats  # the degrees of freedom of those variances
    variance_of_a_set: float

    def z(self, testable: NDArray[np.bool_], matches_per_set: float) -> Floats:
        honest = HONEST_SPREAD**2 * self.variance_of_a_set * matches_per_set
        t = self.means / np.sqrt(self.variances + honest + 1e-12)
        # The strongest pair bends the figures of all others in its row and its column.
        is_elsewhere = testable.copy()
        bot, team = np.unravel_index(np.abs(t * testable).argmax(), t.shape)
        is_elsewhere[bot, :] = is_elsewhere[:, team] = False
        if is_elsewhere.any():
            t /= max(1, np.median(np.abs(t[is_elsewhere])) / NormalDist().inv_cdf(0.75))
        # Student's t as a normal z, by Wallace's (1959) lower bound.
        freedom = np.maximum(self.freedom, 1)
        z = np.sign(t) * np.sqrt((freedom - 0.5) * np.log1p(t**2 / freedom))
        return np.asarray(np.where(testable, z, 0))


def _own_results(
    sets: _Sets, kept: NDArray[np.bool_], counts: tuple[Floats, Floats], left: Floats
) -> _Differences:
    """A bot's results with a team, less those without."""
    sizes = np.maximum(np.array(counts), 2)
    means = np.array(sets.sums(kept, left)) / sizes
    scatter = np.maximum(np.array(sets.sums(kept, left**2)) - sizes * means**2, 0)
    freedom = sizes.sum(axis=0) - 2
    # A small group that happens to be steady must not make a small difference look sure.
    variances = np.maximum(scatter / (sizes - 1), scatter.sum(axis=0) / freedom) / sizes
    return _Differences(means[0] - means[1], variances.sum(axis=0), freedom, float(left.var()))


def _gaps(sets: _Sets, kept: NDArray[np.bool_], together: Floats, left: Floats) -> _Differences:
    """A bot's results less the other team's, where both played. Help usually moves both."""

    def gap(step: int) -> Floats:
        return left - np.roll(left, step, axis=1)

    sizes, usual = np.maximum(together, 2), float(gap(1).var())
    means = sets.sums_beside(kept, gap) / sizes
    own = (sets.sums_beside(kept, lambda step: gap(step) ** 2) - sizes * means**2) / (sizes - 1)
    return _Differences(means, np.maximum(own, usual) / sizes, np.full(means.shape, len(left)), usual)


def _unexplained(bots: Ints, results: Floats) -> Floats:
    """Each result, less the bot's usual one and what each opponent usually does to others'."""
    count, flat = int(bots.max()) + 1, bots.ravel()
    sets = np.maximum(np.bincount(flat, minlength=count), 1)
    others = bots.shape[1] - 1

    def of_others(values: Floats) -> Floats:
        return np.asarray(values.sum(axis=1, keepdims=True) - values)

    own, as_opponent = np.zeros((2, count))
    for _ in range(_FIT_ROUNDS):
        faced = of_others(as_opponent[bots])
        own = np.bincount(flat, (results - faced).ravel(), count) / sets
        left = results - own[bots] - faced
        as_opponent += np.bincount(flat, of_others(left).ravel(), count) / sets / others
    # Effects do not quite add up: a hopeless bot loses to anyone, and the best opponent sets the pace.
    strength = own[bots] - own[bots].mean()
    best = np.max([np.roll(strength, step, axis=1) for step in range(1, others + 1)], axis=0)
    terms = [strength**power * field for power in range(3) for field in (faced, faced**2, best, 1)]
    design = np.column_stack([term.ravel() for term in terms])
    bend = (design @ np.linalg.lstsq(design, left.ravel(), rcond=1e-6)[0]).reshape(left.shape)
    # Among few bots these terms could explain a cheat away too.
    most = MAX_BEND * left.std()
    left = left - bend.clip(-most, most)
    return np.asarray(left - (np.bincount(flat, left.ravel(), count) / sets)[bots])


def _forfeit_z(sets: _Sets, kept: NDArray[np.bool_]) -> Floats:
    """By Fisher's exact test, as forfeits may be few. Positive where it forfeits less beside that team."""
    beside, apart = sets.sums(kept, sets.forfeited[kept].astype(float))
    counts = sets.counts(kept)
    testable, z = _is_testable(*counts), np.zeros(beside.shape)
    for cell in zip(*np.nonzero(testable & (beside + apart > 0)), strict=True):
        groups = [
            (int(forfeits[cell]), int(size[cell]))
            for forfeits, size in zip((beside, apart), counts, strict=True)
        ]
        (more, size), (fewer, other_size) = sorted(groups, key=lambda group: -group[0] / group[1])
        forfeits, total = more + fewer, size + other_size
        tail = sum(
            math.exp(_log_ways(size, k) + _log_ways(other_size, forfeits - k) - _log_ways(total, forfeits))
            for k in range(more, min(size, forfeits) + 1)
        )
        z[cell] = NormalDist().inv_cdf(min(0.5, max(tail, 1e-300))) * (1 if (more, size) == groups[0] else -1)
    return z


def _log_ways(of: int, chosen: int) -> float:
    return math.lgamma(of + 1) - math.lgamma(chosen + 1) - math.lgamma(of - chosen + 1)


def _ranks(values: Ints) -> Floats:
    """From 0 to 1. Equal values share the middle of their ranks."""
    _, which, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((np.cumsum(counts) - counts / 2)[which].reshape(values.shape) / values.size)
