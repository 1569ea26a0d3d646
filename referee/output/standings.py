"""Standings for people to read, in a terminal or as Markdown. `render` also gives CSV and JSON."""

import json
from collections.abc import Callable, Sequence
from typing import NamedTuple

from referee.errors import BadInput, suggest
from referee.output.grids import Column, markdown_grid, markdown_text, text_grid, wrap
from referee.output.standings_data import Statistics, figure_names, rounded, to_csv, to_data
from referee.stats.ranking import Gap, Row, Standings
from referee.text import count

FORMATS = ("table", "markdown", "csv", "json")
MOST_NOTES = 10
HOPELESS = 1_000_000  # matches


class Style(NamedTuple):
    grid: Callable[[Column, Column, Sequence[Column]], str]
    heading: Callable[[str], str]  # with what parts it from the list or grid below
    item: Callable[[str], str]
    paragraph: Callable[[str], str]


STYLES = {
    "table": Style(text_grid, lambda text: wrap(text) + "\n", lambda text: wrap(text, "  "), wrap),
    "markdown": Style(
        markdown_grid, lambda text: text + "\n\n", lambda text: f"- {markdown_text(text)}", markdown_text
    ),
}


def render(
    standings: Standings, format: str, *, head_to_head: bool = False, statistics: Statistics | None = None
) -> str:
    """The text has no final newline."""
    if format == "json":
        return json.dumps(to_data(standings, head_to_head, statistics), allow_nan=False)
    if format == "csv":
        return to_csv(standings, head_to_head, statistics)
    if format not in STYLES:
        raise BadInput(f"There is no format {format!r}. {suggest(format, FORMATS)}")

    style, rows = STYLES[format], standings.rows
    ranks = Column("rank", ["-" if row.always_forfeited else str(row.rank) for row in rows])
    names = Column("bot", [row.entrant.name for row in rows], "left")
    parts = [style.grid(ranks, names, main_columns(rows))]
    for heading, lines in notes(standings):
        parts.append(style.heading(heading) + "\n".join(map(style.item, lines)))
    return "\n\n".join(parts + further_tables(standings, format, head_to_head, statistics, ranks))


def further_tables(
    standings: Standings,
    format: str,
    head_to_head: bool,
    statistics: Statistics | None,
    ranks: Column | None = None,
) -> list[str]:
    """The tables that --head-to-head and --stats add."""
    style, rows, parts = STYLES[format], standings.rows, []
    numbers = Column("#", [str(number) for number in range(1, len(rows) + 1)])
    names = Column("bot", [row.entrant.name for row in rows], "left")
    if head_to_head:
        heading = "Head to head: how often each row finished ahead of each column (a tie is a half)"
        parts.append(style.heading(heading) + style.grid(numbers, names, meeting_columns(standings)))
    if statistics is not None:
        heading = "Statistics: the game's own figures per match, and move times"
        figures = stats_columns(standings, statistics)
        parts.append(style.heading(heading) + style.grid(ranks or numbers, names, figures))
    return parts


def figure(value: float | None, digits: int = 0) -> str:
    return "-" if value is None else f"{rounded(value, digits):.{digits}f}"


def milliseconds(value: float | None) -> str:
    return figure(value, 3 if value is None or value < 1 else 1 if value < 100 else 0)


def interval(row: Row) -> str:
    return "-" if row.rating_low is None else f"{figure(row.rating_low)} to {figure(row.rating_high)}"


def main_columns(rows: Sequence[Row]) -> list[Column]:
    versions = [figure(row.entrant.version) for row in rows]
    forfeits = [sum(row.forfeits.values()) for row in rows]
    return [
        *([Column("v", versions)] if any(row.entrant.version is not None for row in rows) else []),
        Column("rating", [figure(row.rating) for row in rows]),
        Column("95% range", [interval(row) for row in rows]),
        Column("matches", [str(row.matches) for row in rows]),
        Column("wins", [str(row.wins) for row in rows]),
        Column("place", [figure(row.mean_place, 2) for row in rows]),
        Column("score", [figure(row.mean_score, 1) for row in rows]),
        Column("ms/move", [milliseconds(row.mean_move_ms) for row in rows]),
        Column("forfeits", [str(number) for number in forfeits]),
    ]


def meeting_columns(standings: Standings) -> list[Column]:
    positions = range(len(standings.rows))
    columns = []
    for other in positions:
        shares = (standings.meetings(one, other).share for one in positions)
        columns.append(
            Column(f"#{other + 1}", ["-" if share is None else f"{share:.0%}" for share in shares])
        )
    return columns


def stats_columns(standings: Standings, statistics: Statistics) -> list[Column]:
    def per_match(row: Row, name: str) -> float | None:
        finished = row.matches - sum(row.forfeits.values())  # a forfeited match leaves no figures
        return statistics.get(row.entrant.id, {}).get(name, 0) / finished if finished else None

    rows = standings.rows
    return [
        *(
            Column(name, [figure(per_match(row, name), 2) for row in rows])
            for name in figure_names(standings, statistics)
        ),
        Column("moves", [str(row.moves) for row in rows]),
        Column("mean ms", [milliseconds(row.mean_move_ms) for row in rows]),
        Column("slowest ms", [milliseconds(row.slowest_move_ms) for row in rows]),
    ]


def describe_gap(gap: Gap) -> str:
    """Why two neighbours are not separated, and what it would take. It holds their names, unescaped."""
    if gap.same_code:
        reason = "they have the same code"
    elif gap.upper.always_forfeited and gap.lower.always_forfeited:
        reason = "both forfeited every match"
    elif not gap.linked:
        reason = "no chain of opponents links them"
    elif gap.margin is None:
        reason = "too few sets to tell"
    elif gap.more_matches is None:
        reason = "level so far"
    elif gap.more_matches > HOPELESS:
        reason = "all but level; a million more matches might not show a gap"
    else:
        more = count(gap.more_matches, "more match")
        apart = f"{figure(gap.difference)} +/- {figure(gap.margin)} apart"
        reason = f"{apart}; if that is real, about {more} may show it"
    return f"{gap.upper.entrant.name} and {gap.lower.entrant.name}: {reason}"


def notes(standings: Standings) -> list[tuple[str, list[str]]]:
    """What goes under the table: headings, each with its lines."""
    forfeits = [
        f"{row.entrant.name}: "
        + ", ".join(f"{times} {kind}" for kind, times in row.forfeits.items() if times)
        for row in standings.rows
        if any(row.forfeits.values())
    ]
    sections = {"Not yet separated:": list(map(describe_gap, standings.unseparated)), "Forfeits:": forfeits}
    return [(heading, shorten(lines)) for heading, lines in sections.items() if lines]


def shorten(lines: list[str]) -> list[str]:
    if len(lines) <= MOST_NOTES + 1:
        return lines
    return [*lines[:MOST_NOTES], f"and {len(lines) - MOST_NOTES} more (--format json lists them all)"]
