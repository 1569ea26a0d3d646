"""A run in which one bot, the first entrant, plays every match."""

import itertools
import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import Any

from referee.output import charts
from referee.output.blocks import Block, Grid, numbers
from referee.output.grids import Column, Sheet
from referee.output.standings import figure
from referee.output.standings_data import rounded
from referee.records.entrant import Entrant
from referee.records.match import Fixture
from referee.records.settings import Settings
from referee.runs.gauntlet import GauntletPlan
from referee.runs.gauntlet.result import OpponentRow, build_gauntlet
from referee.runs.plain.kind import Plain, ScheduledMatches
from referee.runs.result import Result
from referee.runs.source import MatchSource
from referee.store.database import decoding
from referee.store.reader import Store
from referee.tables.schedule import DEFAULT_MATCHES_PER_BOT, schedule, set_size
from referee.text import count

KEYS = ("opponent", "matches", "ahead", "tied", "behind", "lead", "low", "high", "forfeits")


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


def opponent_data(row: OpponentRow) -> dict[str, Any]:
    lead, margin = row.lead, row.margin
    limits = (None, None) if lead is None or margin is None else (lead - margin, lead + margin)
    figures = (rounded(value, 2) for value in (lead, *limits))
    values = (row.opponent.name, row.meetings.matches, *row.meetings, *figures, row.forfeits)
    return dict(zip(KEYS, values, strict=True))


class GauntletTable(Result):
    """A row for each opponent."""

    def __init__(self, store: Store, exclude: Collection[str]) -> None:
        super().__init__(store, exclude)
        with decoding(store.path):
            bot, *opponents = store.entrants()
            listed = [opponent for opponent in opponents if opponent.name not in exclude]
            self.gauntlet = build_gauntlet(bot, listed, store.seat_results(), store.settings.load_game().sign)
        self.rows = list(map(opponent_data, self.gauntlet.rows))

    def data(self) -> dict[str, Any]:
        own = self.gauntlet
        return {
            "gauntlet": {
                "bot": own.bot.name,
                "wins": own.wins,
                "forfeits": own.forfeits,
                "opponents": self.rows,
            }
        }

    def sheet(self) -> Sheet:
        return KEYS, self.rows

    def blocks(self) -> list[Block]:
        own, rows = self.gauntlet, self.rows
        ranges = [
            "-" if row["low"] is None else f"{figure(row['low'], 1)} to {figure(row['high'], 1)}"
            for row in rows
        ]
        figures = [
            *(Column(key, [str(row[key]) for row in rows]) for key in ("matches", "ahead", "tied", "behind")),
            Column("lead", [figure(row["lead"], 1) for row in rows]),
            Column("95% range", ranges),
            Column("their forfeits", [str(row["forfeits"]) for row in rows]),
        ]
        forfeits = f", and forfeited {own.forfeits:,}" if own.forfeits else ""
        return [
            f"How often {own.bot.name} finished ahead of each opponent, and its lead in points per match:",
            Grid(numbers(len(rows)), Column("opponent", [row["opponent"] for row in rows], "left"), figures),
            f"{own.bot.name} won {own.wins:,} of {count(own.matches, 'match')}{forfeits}.",
        ]

    def page(self) -> dict[str, Any]:
        settings, rows = self.store.settings, self.gauntlet.rows
        lowest, highest = settings.load_game().score_range(settings.players) or (0, 100)
        ends = (row[end] for row in self.rows for end in ("low", "high"))
        axis = charts.axis_around((row.lead for row in rows), ends, (highest - lowest) / 3)
        return {"gauntlet": self.gauntlet, "rows": list(zip(rows, self.rows, strict=True)), "leads": axis}


class Gauntlet(Plain):
    plan = GauntletPlan
    title = "gauntlet"
    template = "runs/gauntlet/page.html"

    def source(self, store: Store) -> MatchSource:
        return GauntletMatches(store)

    def result(self, store: Store, exclude: Collection[str] = ()) -> Result:
        return GauntletTable(store, exclude)
