"""Standings as JSON and CSV. These shapes are public: add to them, but never rename."""

from collections.abc import Iterator, Mapping
from typing import Any

from referee.errors import BadInput
from referee.output.grids import Sheet, flatten
from referee.records.export import SCHEMA
from referee.records.match import FORFEIT_KINDS
from referee.stats.ranking import Gap, Row, Standings

# A game's own figures, added up over a run: by entrant id, then by the figure's name.
Statistics = Mapping[int, Mapping[str, int]]


def rounded(value: float | None, digits: int) -> float | None:
    return None if value is None else round(value, digits) + 0.0  # the sum turns -0.0 into 0.0


def figure_names(standings: Standings, statistics: Statistics) -> list[str]:
    names = (name for row in standings.rows for name in statistics.get(row.entrant.id, {}))
    return sorted(set(names))


def row_data(row: Row) -> dict[str, Any]:
    entrant = row.entrant
    return {
        "rank": row.rank,
        "bot": entrant.name,
        **({} if entrant.version is None else {"version": entrant.version}),
        "sha256": entrant.sha256,
        "matches": row.matches,
        "wins": row.wins,
        "mean_place": rounded(row.mean_place, 3),
        "mean_score": rounded(row.mean_score, 3),
        "rating": rounded(row.rating, 1),
        "rating_low": rounded(row.rating_low, 1),
        "rating_high": rounded(row.rating_high, 1),
        "mean_move_ms": rounded(row.mean_move_ms, 4),
        "forfeits": dict(row.forfeits),
    }


def rows_data(standings: Standings, statistics: Statistics | None) -> list[dict[str, Any]]:
    if statistics is None:
        return [row_data(row) for row in standings.rows]
    names = figure_names(standings, statistics)
    return [
        {
            **row_data(row),
            "moves": row.moves,
            "slowest_move_ms": rounded(row.slowest_move_ms, 3),
            "stats": {name: statistics.get(row.entrant.id, {}).get(name, 0) for name in names},
        }
        for row in standings.rows
    ]


def gap_data(gap: Gap) -> dict[str, Any]:
    return {
        "bots": [gap.upper.entrant.name, gap.lower.entrant.name],
        "difference": rounded(gap.difference, 1),
        "low": None if gap.margin is None else rounded(gap.difference - gap.margin, 1),
        "high": None if gap.margin is None else rounded(gap.difference + gap.margin, 1),
        "more_matches": gap.more_matches,
        "same_code": gap.same_code,
    }


def meetings_data(standings: Standings) -> Iterator[dict[str, Any]]:
    """One record for each bot and each opponent that it has met."""
    for one, row in enumerate(standings.rows):
        for other, opponent in enumerate(standings.rows):
            meetings = standings.meetings(one, other)
            if meetings.matches:
                names = {"bot": row.entrant.name, "opponent": opponent.entrant.name}
                yield {**names, "matches": meetings.matches, **meetings._asdict()}


def to_data(
    standings: Standings, head_to_head: bool = False, statistics: Statistics | None = None
) -> dict[str, Any]:
    return {
        "schema": SCHEMA,
        "game": standings.game,
        "matches": standings.matches,
        "decisions": standings.decisions,
        "standings": rows_data(standings, statistics),
        "not_separated": [gap_data(gap) for gap in standings.unseparated],
        **({"head_to_head": list(meetings_data(standings))} if head_to_head else {}),
    }


def to_sheet(standings: Standings, head_to_head: bool = False, statistics: Statistics | None = None) -> Sheet:
    if head_to_head and statistics is not None:
        raise BadInput("A CSV file holds one table. Ask for --head-to-head and --stats one at a time.")
    if head_to_head:
        return ["bot", "opponent", "matches", "ahead", "tied", "behind"], meetings_data(standings)
    versioned = any(row.entrant.version is not None for row in standings.rows)
    headers = ["rank", "bot", *(["version"] if versioned else []), "sha256", "matches", "wins"]
    headers += ["mean_place", "mean_score", "rating", "rating_low", "rating_high", "mean_move_ms"]
    headers += [f"forfeits_{kind}" for kind in FORFEIT_KINDS]
    if statistics is not None:
        headers += ["moves", "slowest_move_ms", *(f"stats_{n}" for n in figure_names(standings, statistics))]
    return headers, map(flatten, rows_data(standings, statistics))
