"""A gradebook: a row for each team, with its results and the roster's columns, as CSV and for Excel."""

import io
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from referee.output.grids import csv_grid
from referee.system.files import atomic_write

GRADEBOOK = "gradebook.csv"
WORKBOOK = "gradebook.xlsx"
Row = dict[str, Any]


def workbook(headers: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> bytes:
    """An .xlsx file of one sheet, in which 0041 keeps its zeros in every locale, as it does not in CSV."""
    import xlsxwriter

    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True, "nan_inf_to_errors": True}) as book:
        sheet = book.add_worksheet()
        # Text stays text, even if it looks like a formula or a link.
        sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))
        sheet.write_row(0, 0, headers, book.add_format({"bold": True}))
        for number, row in enumerate(rows, 1):
            sheet.write_row(number, 0, [row.get(header) for header in headers])
        sheet.freeze_panes(1, 1)
        sheet.autofit()
    return file.getvalue()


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

    `columns` come first, then those that only some teams need, then the roster's.
    """
    used = [
        column
        for column in ("copy_of", "deadline", "marked_late", "alias")
        if any(row.get(column) for row in rows)
    ]
    return with_details([*columns, *used], rows)


def write_gradebook(folder: Path, columns: Sequence[str], rows: Sequence[Row]) -> None:
    """Write the `gradebook_cells` as GRADEBOOK and WORKBOOK."""
    headings, cells = gradebook_cells(columns, rows)
    with atomic_write(folder / GRADEBOOK) as draft:
        draft.write_text(csv_grid(headings, cells) + "\n", encoding="utf-8-sig")  # Excel needs the mark
    with atomic_write(folder / WORKBOOK) as draft:
        draft.write_bytes(workbook(headings, cells))


def where_the_gradebook_is(folder: Path) -> str:
    return f"Gradebook: {folder / GRADEBOOK}, and for Excel, {folder / WORKBOOK}"
