"""Standings for people to read."""

from collections.abc import Iterator, Sequence

from referee.output.blocks import Block, Grid, Listing, numbers
from referee.output.grids import Column
from referee.output.standings_data import Statistics, figure_names, rounded
from referee.stats.ranking import Gap, Row, Standings

MOST_NOTES = 10


def standings_blocks(standings: Standings, legend: str = "") -> list[Block]:
    rows = standings.rows
    ranks = Column("rank", ["-" if row.always_forfeited else str(row.rank) for row in rows])
    return [Grid(ranks, _names(rows), main_columns(rows)), *filter(None, [legend]), *notes(standings)]


def further_tables(standings: Standings, head_to_head: bool, statistics: Statistics | None) -> Iterator[Grid]:
    """The tables that --head-to-head and --stats add."""
    rows = standings.rows
    if head_to_head:
        heading = "Head to head: how often each row finished ahead of each column (a tie is a half)"
        yield Grid(numbers(len(rows)), _names(rows), meeting_columns(standings), heading)
    if statistics is not None:
        heading = "Statistics: the game's own figures per match, and move times"
        yield Grid(numbers(len(rows)), _names(rows), stats_columns(standings, statistics), heading)


def _names(rows: Sequence[Row]) -> Column:
    return Column("bot", [row.entrant.name for row in rows], "left")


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
    """Two neighbours that are too close to call, with the reason if more matches would not help."""
    pair = f"{gap.upper.entrant.name} and {gap.lower.entrant.name}"
    if gap.same_code:
        return f"{pair}: they have the same code"
    if gap.upper.always_forfeited and gap.lower.always_forfeited:
        return f"{pair}: both forfeited every match"
    return pair if gap.linked else f"{pair}: no chain of opponents links them"


def notes(standings: Standings) -> list[Listing]:
    forfeits = [
        f"{row.entrant.name}: "
        + ", ".join(f"{times} {kind}" for kind, times in row.forfeits.items() if times)
        for row in standings.rows
        if any(row.forfeits.values())
    ]
    sections = {"Too close to call:": list(map(describe_gap, standings.unseparated)), "Forfeits:": forfeits}
    return [Listing(title, [[line] for line in shorten(lines)]) for title, lines in sections.items() if lines]


def shorten(lines: list[str]) -> list[str]:
    if len(lines) <= MOST_NOTES + 1:
        return lines
    return [*lines[:MOST_NOTES], f"and {len(lines) - MOST_NOTES} more (--format json lists them all)"]
