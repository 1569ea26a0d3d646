"""Rows of cells as a terminal table, a Markdown table or CSV, in which any name stays harmless text."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from referee.text import display_width, printable

WIDTH = 100
GUTTER = 2
WIDEST_NAME = 40
NARROWEST_NAME = 12

MARKDOWN_SYNTAX = re.compile(r"[\\`*_\[\]<>|&~$]")
# Where the comma is the decimal sign, a spreadsheet starts a new cell at a semicolon.
FORMULA_START = re.compile(r"(^|;)(?=[\s\"]*[=+\-@＝＋－＠])")


class Column(NamedTuple):
    header: str
    cells: Sequence[str]
    align: str = "right"

    @property
    def width(self) -> int:
        lines = (line for cell in self.cells for line in cell.split("\n"))
        return max([display_width(self.header), *map(display_width, lines)])


def cut(text: str, width: int) -> list[str]:
    """Printable text in pieces no wider than `width`."""
    import wcwidth

    return [text] if display_width(text) <= width else wcwidth.wrap(text, width, drop_whitespace=False)


def wrap(text: str, indent: str = "", *, hanging: bool = False) -> str:
    """A sentence within the terminal's width. Its later lines hang if it has an indent."""
    import wcwidth

    rest = indent + "  " * (hanging or bool(indent))
    lines = wcwidth.wrap(
        printable(text), WIDTH, initial_indent=indent, subsequent_indent=rest, break_on_hyphens=False
    )
    return "\n".join(lines)


def text_grid(number: Column, names: Column, figures: Sequence[Column]) -> str:
    """Long names run on to further lines, and figures that do not fit go into further blocks."""
    figures = [column._replace(header=cut(printable(column.header), WIDEST_NAME)[0]) for column in figures]
    spare = WIDTH - number.width - GUTTER - sum(column.width + GUTTER for column in figures)
    name_width = min(spare, WIDEST_NAME) if spare >= NARROWEST_NAME else 2 * NARROWEST_NAME
    names = names._replace(cells=["\n".join(cut(printable(name), name_width)) for name in names.cells])

    blocks = [[number, names]]
    for column in figures:
        if sum(placed.width + GUTTER for placed in blocks[-1]) + column.width > WIDTH:
            blocks.append([number, names])
        blocks[-1].append(column)
    return "\n\n".join(lay_out(block, "simple") for block in blocks)


def markdown_text(text: str) -> str:
    return MARKDOWN_SYNTAX.sub(r"\\\g<0>", printable(text))


def markdown_code(text: str) -> str:
    longest = max(map(len, re.findall("`+", text)), default=0)
    return f"`{text}`" if not longest else f"{'`' * (longest + 1)} {text} {'`' * (longest + 1)}"


def markdown_grid(number: Column, names: Column, figures: Sequence[Column]) -> str:
    escaped = [
        Column(markdown_text(column.header), [markdown_text(cell) for cell in column.cells], column.align)
        for column in (number, names, *figures)
    ]
    return lay_out(escaped, "pipe")


def lay_out(columns: Sequence[Column], style: str) -> str:
    import tabulate

    tabulate.MIN_PADDING = 0  # its padding of headers would cost the names a fifth of the line
    rows = list(zip(*(column.cells for column in columns), strict=True))
    table = tabulate.tabulate(
        rows,
        [column.header for column in columns],
        tablefmt=style,
        colalign=[column.align for column in columns] if rows else None,
        disable_numparse=True,  # or the bots 007 and 1e5 become 7 and 100000
    )
    return "\n".join(line.rstrip() for line in table.split("\n"))


def spreadsheet_text(text: str) -> str:
    """With an apostrophe before whatever a spreadsheet would take for a formula."""
    return FORMULA_START.sub(r"\1'", printable(text))


def flatten(data: Mapping[str, Any]) -> dict[str, Any]:
    """{"forfeits": {"crash": 1}} becomes {"forfeits_crash": 1}."""
    flat = {}
    for key, value in data.items():
        if isinstance(value, dict):
            flat.update({f"{key}_{inner}": figure for inner, figure in value.items()})
        else:
            flat[key] = value
    return flat


Sheet = tuple[Sequence[str], Iterable[Mapping[str, Any]]]  # headings, and rows by heading


def csv_grid(headers: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> str:
    """Text is always quoted and numbers never are. A missing value is an empty cell."""
    out = io.StringIO()
    csv.writer(out, lineterminator="\n").writerow(map(spreadsheet_text, headers))
    writer = csv.writer(out, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    for row in rows:
        cells = (row.get(header) for header in headers)
        writer.writerow(spreadsheet_text(cell) if isinstance(cell, str) else cell for cell in cells)
    return out.getvalue().removesuffix("\n")
