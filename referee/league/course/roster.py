"""Reading a class list, as spreadsheets and course systems save it."""

import codecs
import csv
import io
import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from referee.errors import BadInput
from referee.league import names
from referee.text import printable

MAX_BYTES = 16 * 1024 * 1024
DELIMITERS = ",;\t|"
_HEADING = re.compile(
    r"(.*\W)?(login|user|user_?name|name|surname|id|identifier|student|team|group|e-?mail|netid|account)s?(\W.*)?",
    re.IGNORECASE,
)
# Rows that course systems and spreadsheets add, and that are no student.
_NOT_A_STUDENT = re.compile(r"points possible|(grand |sub)?totals?(\W.*)?|#.*", re.IGNORECASE)
GROUP_COLUMN = re.compile(r"group|team|gruppe|grupo|équipe", re.IGNORECASE)
BETWEEN_MEMBERS = "; "  # in the cells of a team that has a row for each member


@dataclass(frozen=True)
class Roster:
    column: str  # the heading of the column that names the teams
    teams: dict[str, dict[str, str]]  # each one's other cells, by heading
    notes: list[str]  # what was assumed or left out, for the organiser to check


class _Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))


def read_roster(path: Path, column: str | None = None) -> Roster:
    """Read a roster. `column` names the teams; by default, the first column does."""
    notes: list[str] = []
    try:
        rows = _rows(_text_of(path, notes))
        headings, rows = _split_off_headings(rows, column)
        key = _column_number(headings, rows, column)
        has_groups = column is not None and bool(GROUP_COLUMN.search(headings[key]))
        teams = _teams(headings, rows, key, notes, has_groups=has_groups)
    except BadInput as error:
        raise BadInput(f"{printable(str(path))}: {error}") from None
    return Roster(headings[key], teams, notes)


def _text_of(path: Path, notes: list[str]) -> str:
    try:
        with path.expanduser().open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise BadInput(f"{error.strerror}. Name the roster's CSV file.") from None
    not_csv = BadInput("this is not a CSV file. Open it in a spreadsheet, and save it as CSV UTF-8.")
    if len(data) > MAX_BYTES or data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"%PDF")):
        raise not_csv
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encoding = "utf-16"
    elif data[:200].count(0) > len(data[:200]) / 4:
        encoding = "utf-16-le" if data[1:200:2].count(0) > data[:200:2].count(0) else "utf-16-be"
    else:
        encoding = "utf-8"
    try:
        text = data.decode(encoding)
    except UnicodeError:
        if encoding != "utf-8":
            raise not_csv from None
        text = data.decode("cp1252", errors="replace")
        notes.append(
            "It is not UTF-8, so it was read as Western European. If names look wrong, save it as CSV UTF-8."
        )
    if "\0" in text:
        raise not_csv
    return text.replace("\ufeff", "").rstrip("\x1a")


def _rows(text: str) -> list[_Row]:
    """The rows that are not empty. The delimiter is the one that gives the most rows of one width."""

    def split(delimiter: str) -> list[_Row]:
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
        rows = [_Row(reader.line_num, list(map(_cell, cells))) for cells in reader]
        return [row for row in rows if row.filled and not re.fullmatch("sep=.?", "".join(row.cells))]

    def evenness(rows: list[_Row]) -> tuple[int, int]:
        widths = [len(row.cells) for row in rows if len(row.cells) > 1]
        if len(widths) < min(len(rows) / 2, 3):  # a list of one column, with that character in a name
            return -len(widths), 0
        return max(((widths.count(width), width) for width in set(widths)), default=(0, 0))

    try:
        rows = max(map(split, DELIMITERS), key=evenness)
    except csv.Error:
        raise BadInput("a quotation mark is never closed. Save it again from a spreadsheet.") from None
    if not rows:
        raise BadInput("it is empty. It needs a row of headings, and then a row for each team.")
    return rows


def _cell(text: str) -> str:
    """A cell's text, without the marks that protect it in a spreadsheet: ="0041", '0041, '=name."""
    text = " ".join(unicodedata.normalize("NFC", text).replace("\u200b", "").split())
    return re.sub(r"""^="(.*)"$|^'([0-9=+@-].*)$""", lambda found: found[1] or found[2] or "", text)


def _plain(heading: str) -> str:
    return re.sub(r"[\W_]+", " ", heading).strip().casefold() or heading


def _split_off_headings(rows: list[_Row], column: str | None) -> tuple[list[str], list[_Row]]:
    """The headings, and the rows below them. A title fills fewer cells than those rows do."""
    widest = max(row.filled for row in rows)
    start = next(at for at, row in enumerate(rows) if row.filled == widest)

    def is_headings(row: _Row) -> bool:
        if column is not None:
            return _plain(column) in map(_plain, row.cells)
        return any(_HEADING.fullmatch(cell) and not re.search(r"[\d@:]", cell) for cell in row.cells)

    # The headings may leave a cell empty. In a list of one column, a title is as wide as they are.
    near = range(min(len(rows), 10)) if widest == 1 else [start, *range(start - 1, -1, -1)]
    found = next((at for at in near if rows[at].filled * 2 > widest and is_headings(rows[at])), None)
    if found is None:
        first, rest = rows[start], rows[start + 1 :]
        shown = printable(", ".join(filter(None, first.cells)), 200)
        if column is not None:
            raise BadInput(f'it has no column "{printable(column, 60)}". Its headings are: {shown}.')
        if _has_digits(first) or not rest or not all(map(_has_digits, rest[-3:-1] or rest)):
            raise BadInput(
                f"line {first.line} ({shown}) may be the headings or a team. If it is a team, put a row of "
                "headings above it, such as: team,name. If not, pass one of the headings as --column."
            )
        found = start
    headings: list[str] = []
    for number in range(max(len(row.cells) for row in rows[found:])):
        heading = "".join(rows[found].cells[number : number + 1]) or f"column {number + 1}"
        headings.append(f"{heading} {number + 1}" if heading in headings else heading)
    body = [row for row in rows[found + 1 :] if row.cells != rows[found].cells]
    return headings, [_Row(line, cells + [""] * (len(headings) - len(cells))) for line, cells in body]


def _has_digits(row: _Row) -> bool:
    return any(re.search(r"[\d@]", cell) for cell in row.cells)


def _column_number(headings: list[str], rows: list[_Row], column: str | None) -> int:
    if column is not None:
        return [_plain(heading) for heading in headings].index(_plain(column))
    # A column with no heading is a margin, or the row numbers that pandas and R write.
    return next(at for at, heading in enumerate(headings) if heading not in (f"column {at + 1}", "#"))


def _teams(
    headings: list[str], rows: list[_Row], key: int, notes: list[str], *, has_groups: bool
) -> dict[str, dict[str, str]]:
    """Each team's other cells. Rows with one name are its members with `has_groups`, else an error."""
    kept = [
        at
        for at, heading in enumerate(headings)
        if at != key and (heading != f"column {at + 1}" or any(row.cells[at] for row in rows))
    ]
    heading = printable(headings[key], 60)
    members: dict[str, list[_Row]] = {}
    spellings: dict[str, str] = {}
    for row in rows:
        first = next(filter(None, row.cells))
        if not row.cells[key] or _NOT_A_STUDENT.fullmatch(first) or _is_canvas_test_student(row):
            notes.append(f"Line {row.line} ({printable(first, 40)}) names no team, so it was left out.")
            continue
        try:
            name = names.team_name(row.cells[key])
        except BadInput as error:
            raise BadInput(f"line {row.line}: {error}") from None
        earlier = members.setdefault(spellings.setdefault(name.casefold(), name), [])
        if any(row.cells == other.cells for other in earlier):
            continue
        if earlier and not has_groups:
            raise BadInput(
                f'lines {earlier[0].line} and {row.line} both have "{name}" under "{heading}". Keep one row '
                f"for each team, or name the teams by another column with --column. "
                f"Its headings are: {printable(', '.join(headings), 200)}."
            )
        earlier.append(row)
    if not members:
        raise BadInput(f'it lists nobody under "{heading}". Pass another --column.')
    if any(len(its) > 1 for its in members.values()):
        notes.append(f'Rows with the same "{heading}" were read as the members of one team.')
    return {
        name: {headings[at]: _joined([row.cells[at] for row in its]) for at in kept}
        for name, its in members.items()
    }


def _is_canvas_test_student(row: _Row) -> bool:
    return "Student, Test" in row.cells and any(re.fullmatch("[0-9a-f]{32,}", cell) for cell in row.cells)


def _joined(cells: list[str]) -> str:
    """One cell for a team: what its members share, or else each one's, in the order of their rows."""
    return cells[0] if len(set(cells)) == 1 else BETWEEN_MEMBERS.join(cells)
