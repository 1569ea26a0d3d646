"""Rows as an Excel workbook. Unlike CSV it has types, so 0041 keeps its zeros in every locale."""

import io
from collections.abc import Iterable, Mapping, Sequence
from typing import Any


def workbook(headers: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> bytes:
    """An .xlsx file of one sheet, whose headings and first column stay in view."""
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
