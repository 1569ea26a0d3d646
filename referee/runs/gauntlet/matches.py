"""A run in which one bot, the first entrant, plays every match."""

import itertools
import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from referee.records.entrant import Entrant
from referee.records.match import Fixture
from referee.records.settings import Settings
from referee.runs.gauntlet.result import GauntletResult, build_gauntlet
from referee.runs.plain.matches import ScheduledMatches
from referee.store.database import decoding
from referee.store.reader import Store
from referee.tables.schedule import DEFAULT_MATCHES_PER_BOT, schedule, set_size


def default_gauntlet_matches(settings: Settings, opponents: int) -> int:
    """Whole sets, which give every opponent the same number."""
    seats = settings.players - 1
    step = opponents // math.gcd(opponents, seats) * set_size(settings)
    return step * max(1, round(DEFAULT_MATCHES_PER_BOT * opponents / seats / step))


def gauntlet_fixtures(settings: Settings, entrants: Sequence[Entrant]) -> Iterator[Fixture]:
    """The endless schedule. `verify` checks stored runs against it, so it must never change."""
    bot, *opponents = entrants
    numbers = itertools.count(1)
    for _, board, others in schedule(
        replace(settings, players=settings.players - 1, duplicate=False), opponents
    ):
        circle = (bot.id, *others)
        for turn in range(settings.players) if settings.duplicate else [board % settings.players]:
            yield Fixture(next(numbers), board, circle[turn:] + circle[:turn])


class GauntletMatches(ScheduledMatches):
    def fixtures(self) -> Iterator[Fixture]:
        return gauntlet_fixtures(self.store.settings, self.store.entrants())


def gauntlet_of(store: Store, exclude_names: Collection[str] = ()) -> GauntletResult:
    """A stored gauntlet's row for each opponent."""
    with decoding(store.path):
        bot, *opponents = store.entrants()
        listed = [opponent for opponent in opponents if opponent.name not in exclude_names]
        return build_gauntlet(bot, listed, store.seat_results())
