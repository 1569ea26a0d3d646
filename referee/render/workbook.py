"""Rows as an Excel workbook. Unlike CSV it has types, so 0041 keeps its zeros in every locale."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from typing import Any

from referee.text import printable

_SPECS = "http://schemas.openxmlformats.org"
_LINKS = f"{_SPECS}/officeDocument/2006/relationships"
_TYPE = "application/vnd.openxmlformats-"
_SHEET_TYPE = f"{_TYPE}officedocument.spreadsheetml"


def workbook_parts(headers: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> dict[str, bytes]:
    """The files that, zipped, make an .xlsx of one sheet."""
    table = [headers, *([row.get(header) for header in headers] for row in rows)]
    cells = "".join(f"<row>{''.join(map(_cell, row))}</row>" for row in table)
    spreadsheet = f'xmlns="{_SPECS}/spreadsheetml/2006/main"'
    parts = {
        "[Content_Types].xml": f'<Types xmlns="{_SPECS}/package/2006/content-types">'
        f'<Default Extension="rels" ContentType="{_TYPE}package.relationships+xml"/>'
        f'<Override PartName="/xl/workbook.xml" ContentType="{_SHEET_TYPE}.sheet.main+xml"/>'
        f'<Override PartName="/xl/sheet.xml" ContentType="{_SHEET_TYPE}.worksheet+xml"/>'
        "</Types>",
        "_rels/.rels": _link("officeDocument", "xl/workbook.xml"),
        "xl/_rels/workbook.xml.rels": _link("worksheet", "sheet.xml"),
        "xl/workbook.xml": f'<workbook {spreadsheet} xmlns:r="{_LINKS}">'
        '<sheets><sheet name="Sheet1" sheetId="1" r:id="rId1"/></sheets></workbook>',
        "xl/sheet.xml": f"<worksheet {spreadsheet}><sheetData>{cells}</sheetData></worksheet>",
    }
    return {name: f'<?xml version="1.0" encoding="UTF-8"?>\n{xml}'.encode() for name, xml in parts.items()}


def _link(kind: str, target: str) -> str:
    return (
        f'<Relationships xmlns="{_SPECS}/package/2006/relationships">'
        f'<Relationship Id="rId1" Type="{_LINKS}/{kind}" Target="{target}"/></Relationships>'
    )


def _cell(value: object) -> str:
    if isinstance(value, str):  # never a formula, whatever it starts with
        return f'<c t="inlineStr"><is><t>{escape(printable(value))}</t></is></c>'
    return "<c/>" if value is None else f"<c><v>{value}</v></c>"
