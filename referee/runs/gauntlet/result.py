"""One bot's record against each of its opponents."""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from referee.records.entrant import Entrant
from referee.records.match import SeatResult
from referee.stats.ranking import Meetings
from referee.stats.ratings import t_quantile

FEWEST_SETS = 3  # for an interval


@dataclass(frozen=True)
class OpponentRow:
    """`meetings` and `lead` are the gauntlet bot's, and `forfeits` the opponent's."""

    opponent: Entrant
    meetings: Meetings
    lead: float | None  # how much better its score is than the opponent's, per match
    margin: float | None  # half the 95% interval of the lead
    forfeits: int


@dataclass(frozen=True)
class GauntletResult:
    bot: Entrant
    matches: int
    wins: int
    forfeits: int
    rows: list[OpponentRow]  # the hardest opponent first


def build_gauntlet(
    bot: Entrant, opponents: Sequence[Entrant], results: Iterable[SeatResult], sign: int
) -> GauntletResult:
    """`results` are sorted by match. `sign` is the game's."""
    matches = wins = 0
    forfeits: Counter[int] = Counter()
    outcomes: Counter[tuple[int, int]] = Counter()  # by opponent, and 1, 0 or -1
    leads: defaultdict[int, defaultdict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for _, group in itertools.groupby(results, lambda result: result.match):
        seats = {result.bot: result for result in group}
        forfeits.update(result.bot for result in seats.values() if result.forfeit)
        own = seats.pop(bot.id)
        matches, wins = matches + 1, wins + (own.place == 1)
        for other in seats.values():
            outcomes[other.bot, (own.place < other.place) - (own.place > other.place)] += 1
            leads[other.bot][own.board].append(sign * (own.score - other.score))
    rows = [
        OpponentRow(
            other,
            Meetings(*(outcomes[other.id, outcome] for outcome in (1, 0, -1))),
            *mean_and_margin(list(leads[other.id].values())),
            forfeits[other.id],
        )
        for other in opponents
    ]
    rows.sort(key=lambda row: (row.lead is None, row.lead, row.opponent.name))
    return GauntletResult(bot, matches, wins, forfeits[bot.id], rows)


def mean_and_margin(sets: Sequence[Sequence[int]]) -> tuple[float | None, float | None]:
    """A set counts as one sample, because its matches share their cards."""
    matches = sum(map(len, sets))
    if not matches:
        return None, None
    mean = sum(map(sum, sets)) / matches
    if len(sets) < FEWEST_SETS:
        return mean, None
    # One point of unseen noise, so that sets which all end alike do not give a margin of 0.
    squares = 1 + sum((sum(leads) - mean * len(leads)) ** 2 for leads in sets)
    return mean, t_quantile(len(sets) - 1) * math.sqrt(squares * len(sets) / (len(sets) - 1)) / matches
