"""A gradebook: a row for each invited team, with its results and the roster's columns."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from referee.league.entries import Entry, iso
from referee.league.register import Register
from referee.league.status import team_statuses
from referee.output.grids import csv_grid
from referee.output.workbook import workbook
from referee.system.files import atomic_write

GRADEBOOK = "gradebook.csv"
WORKBOOK = "gradebook.xlsx"
Row = dict[str, Any]


def team_rows(register: Register) -> tuple[list[Row], list[Entry]]:
    """A row for each team, and the entries in play. The rows are JSON, so that a run can store them."""
    statuses = team_statuses(register)
    words = {"in play": "played", "waiting": "not checked"}
    rows = [
        {
            "team": one.team.name,
            "status": words.get(one.status, one.status),
            "version": one.playing and one.playing.version,
            "received": one.playing and iso(one.playing.received),
            "deadline": one.team.deadline and iso(one.team.deadline),
            "marked_late": "yes" if one.playing and one.playing.marked_late else None,
            "alias": one.team.alias,
            "details": one.team.details,
        }
        for one in statuses
    ]
    return rows, sorted((one.playing for one in statuses if one.playing), key=lambda entry: entry.id)


def with_details(columns: Sequence[str], rows: Sequence[Mapping[str, Any]]) -> tuple[list[str], list[Row]]:
    """Spread each row's `details` over further columns. A heading that is taken gets `roster_` before it."""
    taken = {column.casefold() for column in columns}
    headings = {
        heading: f"roster_{heading}" if heading.casefold() in taken else heading
        for row in rows
        for heading in row.get("details") or {}
    }
    spread = [
        {**row, **{headings[key]: cell for key, cell in (row.get("details") or {}).items()}} for row in rows
    ]
    return [*columns, *headings.values()], spread


def gradebook_cells(columns: Sequence[str], rows: Sequence[Row]) -> tuple[list[str], list[Row]]:
    """The headings and the rows. `rows` are `team_rows` with results added.

    `columns` come first, then the deadline, lateness and alias where any team has one, then the roster's.
    """
    used = [column for column in ("deadline", "marked_late", "alias") if any(row.get(column) for row in rows)]
    return with_details([*columns, *used], rows)


def write_gradebook(folder: Path, columns: Sequence[str], rows: Sequence[Row]) -> Path:
    """Write the `gradebook_cells` as GRADEBOOK and WORKBOOK, and return the first."""
    headings, cells = gradebook_cells(columns, rows)
    # Excel needs a byte order mark to read UTF-8, but scripts that read the gradebooks of earlier
    # releases expect none. No such script has met a league with a roster.
    has_roster = any(row.get("details") is not None for row in rows)
    with atomic_write(folder / GRADEBOOK) as draft:
        draft.write_text(csv_grid(headings, cells) + "\n", encoding="utf-8-sig" if has_roster else "utf-8")
    with atomic_write(folder / WORKBOOK) as draft:
        draft.write_bytes(workbook(headings, cells))
    return folder / GRADEBOOK
