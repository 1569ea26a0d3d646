"""A run's result, and the one function that writes any result in any format.

The standings are imported where they are used, so that numpy does not delay a run's first match.
"""

import json
from collections import defaultdict
from collections.abc import Collection
from functools import cached_property
from typing import TYPE_CHECKING, Any

from referee.errors import BadInput, suggest
from referee.output.blocks import Block, as_markdown, as_text
from referee.output.grids import Sheet, csv_grid
from referee.store.database import decoding
from referee.store.reader import PublicStore, Store
from referee.text import printable

if TYPE_CHECKING:
    from referee.stats.ranking import Standings
    from referee.stats.versions import VersionRating


class Result:
    """The standings. A kind with a result of its own overrides `data`, `sheet`, `blocks` and `page`.

    Use it while its store is open. From a PublicStore it goes on the web, and must show no path.
    """

    stands_alone = False  # after play, its JSON has no standings

    def __init__(self, store: Store, exclude: Collection[str] = ()) -> None:
        self.store, self.exclude = store, exclude
        self.folder = None if isinstance(store, PublicStore) else store.folder  # to name in commands
        names = dict.fromkeys(store.names().values())
        for name in exclude:
            if name not in names:
                raise BadInput(printable(f"{store.folder} has no bot named {name!r}. {suggest(name, names)}"))
        played = store.count()
        self.is_over = played >= store.plan.matches
        self.progress = f"{played:,} of {store.plan.matches:,}"
        self.last_match: int | None = None  # that counts in the standings
        self.linked_matches: list[int] = []  # from its page, so a report must have their replays
        self.advice: list[str] = []  # for stderr after play, unless --quiet
        self.warnings: list[str] = []  # from `blocks`, for stderr after CSV or JSON
        self.has_failed = False  # a gate, so the exit status is 1

    @cached_property
    def standings(self) -> "Standings":
        return standings_of(self.store, self.exclude, self.last_match)

    def version_ratings(self) -> "dict[int, VersionRating]":
        """By bot, with a league's replaced versions among them."""
        from referee.stats.tally import SeatColumns
        from referee.stats.versions import as_in_the_table, rate_versions

        if not (retired := self.store.retired()):
            return as_in_the_table(self.standings)
        with decoding(self.store.path):
            return rate_versions(self.store.entrants(), retired, SeatColumns(self.store.seat_columns()))

    @cached_property
    def statistics(self) -> dict[int, dict[str, int]]:
        """The game's own figures, added up for each bot."""
        totals: defaultdict[int, dict[str, int]] = defaultdict(dict)
        with decoding(self.store.path):
            for bot, figures in self.store.statistics(self.last_match):
                total = totals[bot]
                for name, number in dict(figures).items():
                    total[name] = total.get(name, 0) + number
        return dict(totals)

    @property
    def legend(self) -> str:
        game = self.store.settings.load_game()
        phrase = game.match_phrase() + ", and the lowest score wins" * game.lowest_wins
        return f"A match is {phrase}. " * bool(game.match_phrase()) + "Place and score are means per match."

    def data(self) -> dict[str, Any]:
        """What its JSON has beside the standings."""
        return {}

    def sheet(self) -> Sheet:
        """For CSV."""
        from referee.output.standings_data import to_sheet

        return to_sheet(self.standings)

    def blocks(self) -> list[Block]:
        """For a terminal, and for Markdown."""
        from referee.output.standings import standings_blocks

        return standings_blocks(self.standings, self.legend)

    def page(self) -> dict[str, Any]:
        """For its kind's template."""
        return {}


def write(
    result: Result, format: str, *, head_to_head: bool = False, stats: bool = False, alone: bool = False
) -> str:
    """As a table, Markdown, CSV or JSON, with no final newline."""
    from referee.output.standings import further_tables
    from referee.output.standings_data import to_data, to_sheet

    statistics, has_more = result.statistics if stats else None, head_to_head or stats
    if format == "json":
        standings = {} if alone else to_data(result.standings, head_to_head, statistics)
        return json.dumps(standings | result.data(), allow_nan=False)
    if format == "csv":
        return csv_grid(
            *(to_sheet(result.standings, head_to_head, statistics) if has_more else result.sheet())
        )
    more = further_tables(result.standings, head_to_head, statistics) if has_more else ()
    return (as_markdown if format == "markdown" else as_text)([*result.blocks(), *more])


def standings_of(store: Store, exclude: Collection[str] = (), last: int | None = None) -> "Standings":
    """Up to match `last`, without the bots of these names, a league's old versions or its removed teams."""
    from referee.stats.ranking import build_standings
    from referee.stats.tally import SeatColumns

    entrants = store.entrants()
    left_out = store.retired() | {entrant.id for entrant in entrants if entrant.name in exclude}
    with decoding(store.path):
        return build_standings(store.settings.game, entrants, SeatColumns(store.seat_columns(last)), left_out)
