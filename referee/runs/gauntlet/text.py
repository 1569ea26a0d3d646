"""A gauntlet's result in every format."""

from typing import Any

from referee.output.grids import Column, csv_grid
from referee.output.standings import STYLES, figure
from referee.output.standings_data import rounded
from referee.runs.gauntlet.result import GauntletResult, OpponentRow
from referee.text import count

KEYS = ("opponent", "matches", "ahead", "tied", "behind", "lead", "low", "high", "forfeits")


def opponent_data(row: OpponentRow) -> dict[str, Any]:
    lead, margin = row.lead, row.margin
    limits = (None, None) if lead is None or margin is None else (lead - margin, lead + margin)
    figures = (rounded(value, 2) for value in (lead, *limits))
    values = (row.opponent.name, row.meetings.matches, *row.meetings, *figures, row.forfeits)
    return dict(zip(KEYS, values, strict=True))


def gauntlet_data(result: GauntletResult) -> dict[str, Any]:
    own = {"bot": result.bot.name, "wins": result.wins, "forfeits": result.forfeits}
    return {"gauntlet": {**own, "opponents": list(map(opponent_data, result.rows))}}


def render_gauntlet(result: GauntletResult, format: str) -> str:
    """As a table, Markdown or CSV."""
    rows = list(map(opponent_data, result.rows))
    if format == "csv":
        return csv_grid(KEYS, rows)
    style, name = STYLES[format], result.bot.name
    ranges = [
        "-" if row["low"] is None else f"{figure(row['low'], 1)} to {figure(row['high'], 1)}" for row in rows
    ]
    grid = style.grid(
        Column("#", [str(number) for number in range(1, len(rows) + 1)]),
        Column("opponent", [row["opponent"] for row in rows], "left"),
        [
            *(Column(key, [str(row[key]) for row in rows]) for key in ("matches", "ahead", "tied", "behind")),
            Column("lead", [figure(row["lead"], 1) for row in rows]),
            Column("95% range", ranges),
            Column("their forfeits", [str(row["forfeits"]) for row in rows]),
        ],
    )
    legend = f"How often {name} finished ahead of each opponent, and its lead in points per match:"
    forfeits = f", and forfeited {result.forfeits:,}" if result.forfeits else ""
    total = f"{name} won {result.wins:,} of {count(result.matches, 'match')}{forfeits}."
    return "\n\n".join([style.paragraph(legend), grid, style.paragraph(total)])
