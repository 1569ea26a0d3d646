"""A review's patterns: how a bot's attempts end in each situation, beside its opponents'."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from statistics import NormalDist

from referee.games import Situation
from referee.records.match import MatchRecord
from referee.records.replay import Replay
from referee.records.review import Pattern, Patterns, share
from referee.records.settings import Settings

FALSE_ALARMS = 0.05  # the chance that luck alone gives some weakness, over all rows
FEWEST_ATTEMPTS = 10


def find_patterns(settings: Settings, records: Iterable[MatchRecord], bot: int) -> Patterns:
    game, matches = settings.load_game(), 0
    counts: defaultdict[Situation, dict[str, Counter[str]]]
    counts = defaultdict(lambda: {"bot": Counter(), "field": Counter()})
    figures: defaultdict[str, dict[str, list[int]]] = defaultdict(lambda: {"bot": [], "field": []})
    for record in records:
        matches += 1
        sides = ["bot" if seated == bot else "field" for seated in record.seats]
        for side, statistics in zip(sides, record.statistics, strict=True):
            for name, number in statistics.items():
                figures[name][side].append(number)
        for attempt in game.attempts(Replay(settings, record).finish().events) if game.outcomes else ():
            for situation in attempt.situations:
                counts[situation][sides[attempt.seat]][attempt.outcome] += 1

    headings = list(dict.fromkeys(situation.heading for situation in counts))
    rows = {}
    for situation in sorted(counts, key=lambda each: (headings.index(each.heading), each.value)):
        own, field = ({name: side[name] for name in game.outcomes} for side in counts[situation].values())
        if any(own.values()):
            rows[situation] = Pattern(situation.heading, situation.value, own, field)
    means = {
        name: {side: round(sum(each) / len(each), 3) if each else None for side, each in by_side.items()}
        for name, by_side in figures.items()
    }
    return Patterns(matches, list(rows.values()), clearest_weakness(rows, game.outcomes), means)


def clearest_weakness(rows: Mapping[Situation, Pattern], outcomes: Mapping[str, str]) -> str | None:
    """A sentence on the row that luck explains least well. None if luck could explain them all."""
    suspects = [
        (z, situation, outcome)
        for situation, row in rows.items()
        for outcome in list(outcomes)[1:]
        for z in _surprises(row, outcome)
    ]
    if not suspects:
        return None
    z, situation, worst = max(suspects)
    if z < NormalDist().inv_cdf(1 - FALSE_ALARMS / len(suspects)):
        return None
    row = rows[situation]
    failures = sorted(list(outcomes)[1:], key=lambda outcome: outcome != worst)
    own = [f"{outcomes[outcome]} {share(row.bot, outcome)}" for outcome in failures]
    own[0] += " of the time"
    field = " and ".join(share(row.field, outcome) for outcome in failures)
    beside = f"; the field: {field}" if any(row.field.values()) else ""
    return f"{situation.phrase}, it {' and '.join(own)} ({sum(row.bot.values()):,} cases{beside})."


def _surprises(row: Pattern, outcome: str) -> Iterator[float]:
    """In standard errors: how much more it fails this way than the field does, and than it fails otherwise.

    The second finds a bias that the whole field shares, as when a bot plays copies of itself.
    """
    own, field, failed = sum(row.bot.values()), sum(row.field.values()), row.bot[outcome]
    if own < FEWEST_ATTEMPTS:
        return
    pooled = (failed + row.field[outcome]) / (own + field)
    if field >= FEWEST_ATTEMPTS and 0 < pooled < 1:
        spread = math.sqrt(pooled * (1 - pooled) * (1 / own + 1 / field))
        yield (failed / own - row.field[outcome] / field) / spread
    for other in list(row.bot)[1:]:
        # An outcome that nobody had may be impossible, as falling under a bid of 0 is.
        if other != outcome and row.bot[other] + row.field[other]:
            yield (failed - row.bot[other]) / math.sqrt(max(1, failed + row.bot[other]))
