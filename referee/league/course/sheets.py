"""A CSV file with a row for each student, as spreadsheets and course systems save it."""

import csv
import io
import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from referee.errors import BadInput
from referee.league.students import plain, role_of
from referee.text import encoding_of, printable

MAX_BYTES = 16 * 1024 * 1024
DELIMITERS = ",;\t|"
MOST_TITLE_ROWS = 20
# Stricter than `role_of`, which is asked about headings alone: "The A Team" is none.
_HEADING = re.compile(
    r"((student|first|last|full|sur|sis|canvas|github|user|team|group|orgdefined|login|net|e ?mail) ?)*"
    r"(id|identifier|name|login|student|team|group|user|e ?mail|address|number|account)s?"
)
_CANVAS_ROW = re.compile(r"points possible|manual posting|muted", re.IGNORECASE)
_TOTALS = re.compile(r"(grand |sub)?totals?:?", re.IGNORECASE)


class Row(NamedTuple):
    line: int  # its first
    last_line: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))

    @property
    def shown(self) -> str:
        return f"{self.line} ({printable(', '.join(filter(None, self.cells)), 60)})"


@dataclass(frozen=True)
class Sheet:
    encoding: str
    delimiter: str
    lines: list[str]  # as they are in the file, with their ends
    headings: list[str]  # all different
    rows: list[Row]  # the students', each with a cell for every heading
    notes: list[str]  # what was left out, for the organiser to check

    def heading_like(self, column: str) -> str | None:
        return next((heading for heading in self.headings if plain(heading) == plain(column)), None)

    def with_cells(self, heading: str, cells: dict[int, str]) -> bytes:
        """The file, with only these cells changed. They are given by their rows' lines."""
        lines, at, gap = self.lines.copy(), self.headings.index(heading), re.escape(self.delimiter)
        field = re.compile(rf'( *"(?:[^"]|"")*+")?[^{gap}\r\n]*')
        for row in (row for row in self.rows if row.line in cells):
            text, cell, start, end = "".join(lines[row.line - 1 : row.last_line]), cells[row.line], 0, -1
            for number in range(at + 1):
                if number and text[end : end + 1] != self.delimiter:  # a short row
                    text = text[:end] + self.delimiter + text[end:]
                start, end = next(field.finditer(text, end + 1)).span()
            cell = f'"{cell}"' if self.delimiter in cell else cell
            blanks = [""] * (row.last_line - row.line)
            lines[row.line - 1 : row.last_line] = [text[:start] + cell + text[end:], *blanks]
        return "".join(lines).encode(self.encoding)


def read_sheet(path: Path, column: str | None) -> Sheet:
    """`column` is a heading that it must have. Raises BadInput, whose text the caller gives the path."""
    not_csv = BadInput("this is not a CSV file. Open it in a spreadsheet, and save it as CSV UTF-8.")
    try:
        with path.expanduser().open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES or data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"%PDF")):
            raise not_csv
        text = data.decode(encoding := encoding_of(data))
    except OSError as error:
        raise BadInput(f"{error.strerror}. Name a CSV file.") from None
    except UnicodeError:
        raise not_csv from None
    if "\0" in text:
        raise not_csv
    lines = io.StringIO(text, newline="").readlines()
    delimiter = max(DELIMITERS, key=lambda delimiter: _fit(lines[:200], delimiter, column))
    rows = _rows(lines, delimiter)
    top = _headings_row(rows, column)
    headings: dict[str, None] = {}
    for number, cell in enumerate(rows[top].cells, 1):
        headings[f"{cell} {number}" if cell in headings else cell or f"column {number}"] = None
    students, left_out = [], rows[:top]
    for row in rows[top + 1 :]:
        _require_plain(row, list(headings), lines, delimiter)
        if row.cells == rows[top].cells or _is_no_student(row, len(headings), is_last=row is rows[-1]):
            left_out.append(row)
            continue
        cells = (row.cells + [""] * len(headings))[: len(headings)]
        if "End-of-Line Indicator" in headings:  # Brightspace puts # before each id
            cells = [cell.removeprefix("#") for cell in cells]
        students.append(row._replace(cells=cells))
    notes = [f"Line {row.shown} is no student, so it was left out." for row in left_out]
    if not encoding.lower().startswith(("utf", "ascii")):
        notes.append(
            f"It is not UTF-8, and was read as {encoding}. If names look wrong, save it as CSV UTF-8."
        )
    return Sheet(encoding, delimiter, lines, list(headings), students, notes)


def _has_heading(cells: list[str], column: str | None) -> bool:
    found = [plain(cell) for cell in cells]
    return plain(column) in found if column else any(map(_HEADING.fullmatch, found))


def _fit(lines: list[str], delimiter: str, column: str | None) -> tuple[bool, int, int]:
    """Whether it parts headings from each other, how many rows then have one width, and that width."""
    rows = [cells for cells in csv.reader((line[:500] for line in lines), delimiter=delimiter) if any(cells)]
    widths = [len(cells) for cells in rows if len(cells) > 1]
    has_headings = any(cells[1:] and _has_heading(cells, column) for cells in rows[:MOST_TITLE_ROWS])
    if len(widths) < min(len(rows) / 2, 3):  # a list of one column, with that character in a name
        return has_headings, -len(widths), 0
    return has_headings, *max(((widths.count(width), width) for width in set(widths)), default=(0, 0))


def _rows(lines: list[str], delimiter: str) -> list[Row]:
    """Those that are not empty."""
    reader, rows, line = csv.reader(lines, delimiter=delimiter, skipinitialspace=True), [], 1
    try:
        for cells in reader:
            rows.append(Row(line, reader.line_num, list(map(_cell, cells))))
            line = reader.line_num + 1
    except csv.Error:
        raise _open_quote(line) from None
    rows = [row for row in rows if row.filled and not re.fullmatch("sep=.?", "".join(row.cells))]
    if not rows:
        raise BadInput("it is empty. It needs a row of headings, and then a row for each student.")
    return rows


def _cell(text: str) -> str:
    """A cell's text, without the marks that protect it in a spreadsheet: ="0041", '0041, '=name."""
    text = " ".join(re.sub("[\u200b\ufeff\x1a]", "", unicodedata.normalize("NFC", text)).split())
    return re.sub(r"""^="(.*)"$|^'([0-9=+@-].*)$""", lambda found: found[1] or found[2] or "", text)


def _headings_row(rows: list[Row], column: str | None) -> int:
    """A title above the headings fills fewer cells than they do."""
    near = rows[:MOST_TITLE_ROWS]
    widest = max(row.filled for row in near)
    for at, row in enumerate(near):
        if _has_heading(row.cells, column) and row.filled * 2 > widest:
            return at
        if row.filled == widest and not (column and widest <= 2):
            break
    first = next(row for row in near if row.filled == widest)
    if column:
        shown = printable(", ".join(filter(None, first.cells)), 400)
        raise BadInput(f'it has no column "{printable(column, 60)}". Its headings are: {shown}.')
    raise BadInput(
        f"line {first.shown} may be the headings, a title or a team. If it is a team, put a row of headings "
        "above it, such as: team,name. If not, pass one of the headings as --column."
    )


def _require_plain(row: Row, headings: list[str], lines: list[str], delimiter: str) -> None:
    """Raise if the row has swallowed others, or its cells have slipped."""
    raw = lines[row.line - 1 : row.last_line]
    if raw[1:] or raw[0].count('"') % 2:
        try:
            cells = next(csv.reader(raw, delimiter=delimiter, skipinitialspace=True, strict=True))
        except csv.Error:
            raise _open_quote(row.line) from None
        for heading, cell in zip(headings, cells, strict=False):
            has_rows = re.search("[\r\n]", cell) and (delimiter in cell or not headings[1:])
            if has_rows and (heading == headings[0] or role_of(heading) != "other"):
                raise _open_quote(row.line)
    if any(row.cells[len(headings) :]):
        raise BadInput(
            f"line {row.shown} has more cells than there are headings. Add a heading, or put quotation "
            f'marks around a cell that holds a "{printable(delimiter)}".'
        )


def _open_quote(line: int) -> BadInput:
    return BadInput(f"line {line} opens a quotation mark that it does not close. Close it, or remove it.")


def _is_no_student(row: Row, width: int, *, is_last: bool) -> bool:
    """Whether it is one of the rows that course systems and spreadsheets add."""
    cells = list(filter(None, row.cells))
    is_test = "Student, Test" in cells or cells[:2] == ["Student", "Test"]
    return bool(
        _CANVAS_ROW.fullmatch(cells[0])
        or (is_test and any(re.fullmatch("[0-9a-f]{32,}", cell) for cell in cells))
        or (is_last and _TOTALS.fullmatch(cells[0]) and all(not re.search(r"[^\W\d]", c) for c in cells[1:]))
        or (width > 1 and len(cells) == 1 and cells[0].startswith("# "))
    )
