"""Who plays which board, in which seat: a function of the seed, the bots' names and the match's number."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator, Sequence

from referee.games import Luck
from referee.records.entrant import Entrant
from referee.records.match import Fixture
from referee.records.settings import Settings

DEFAULT_MATCHES_PER_BOT = 60
MAX_ORDERS_TRIED = 720  # every way round a table of seven


def set_size(settings: Settings) -> int:
    return settings.players if settings.duplicate else 1


def equal_shares(settings: Settings, bots: int) -> int:
    """The fewest matches that are whole sets, and give every bot the same number."""
    return bots // math.gcd(bots, settings.players) * set_size(settings)


def default_matches(settings: Settings, bots: int) -> int:
    step = equal_shares(settings, bots)
    return step * max(1, round(DEFAULT_MATCHES_PER_BOT * bots / settings.players / step))


def schedule(settings: Settings, entrants: Sequence[Entrant]) -> Iterator[Fixture]:
    """Matches 1, 2, 3... without end. `resume` and `verify` hold stored runs to it: never change it."""
    # By name, so that the order of --bots changes nothing.
    # By alias where there is one, so that a public copy, which has no other name, gives the same draw.
    bots = [entrant.id for entrant in sorted(entrants, key=lambda entrant: entrant.alias or entrant.name)]
    draw = _Draw(len(bots), settings.players)
    numbers = itertools.count(1)
    for board in itertools.count(1):
        circle = [bots[index] for index in draw.next_circle(Luck(settings.seed, board))]
        for turn in range(set_size(settings)):
            yield Fixture(next(numbers), board, tuple(circle[turn:] + circle[:turn]))


class _Draw:
    """Seats one set after another, each time evening out what the earlier ones left uneven."""

    def __init__(self, bots: int, players: int) -> None:
        self._bots = range(bots)
        self._players = players
        self._sets_played = [0] * bots
        self._meetings = [[0] * bots for _ in self._bots]
        self._sat_after: Counter[tuple[int, int]] = Counter()

    def next_circle(self, luck: Luck) -> list[int]:
        first, *rest = luck.shuffled(self._choose(luck), "schedule: order")
        circles = ([first, *others] for others in itertools.permutations(rest))
        circle = min(itertools.islice(circles, MAX_ORDERS_TRIED), key=self._repeats)
        self._sat_after.update(_neighbours(circle))
        return circle

    def _repeats(self, circle: list[int]) -> int:
        return sum(map(self._sat_after.__getitem__, _neighbours(circle)))

    def _choose(self, luck: Luck) -> list[int]:
        """Those who have played least, and among them those who have met least."""
        waiting = luck.shuffled(self._bots, "schedule: bots")
        met_the_chosen = [0] * len(waiting)
        chosen: list[int] = []
        while len(chosen) < self._players:
            bot = min(waiting, key=lambda bot: (self._sets_played[bot], met_the_chosen[bot]))
            waiting.remove(bot)
            chosen.append(bot)
            met_the_chosen[:] = map(sum, zip(met_the_chosen, self._meetings[bot], strict=True))
        for bot in chosen:
            self._sets_played[bot] += 1
        for one, other in itertools.permutations(chosen, 2):
            self._meetings[one][other] += 1
        return chosen


def _neighbours(circle: list[int]) -> Iterator[tuple[int, int]]:
    return zip(circle, circle[1:] + circle[:1], strict=True)
