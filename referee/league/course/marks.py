"""Filling a grading's marks into the sheet that a course system exported."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from referee.errors import BadInput
from referee.league.course.roster import students_in
from referee.league.course.sheets import read_sheet
from referee.league.entries import Team
from referee.league.students import Directory, Likeness, Student, role_of
from referee.text import printable


@dataclass(frozen=True)
class Mark:
    number: str | None  # None if the team cannot be given one
    remark: str = ""  # for the teacher


@dataclass(frozen=True)
class MarkedSheet:
    data: bytes
    filled: int
    remarks: list[str]
    unplaced: list[str]  # rows that got no mark, and students who have no row


def fill_in(path: Path, column: str, teams: list[Team], marks: Mapping[str, Mark]) -> MarkedSheet:
    """`marks` has every team's, by name."""
    try:
        sheet = read_sheet(path, column)
        heading = sheet.heading_like(column) or column
        if role_of(heading) in ("id", "email", "name", "part of a name"):
            raise BadInput(f'"{printable(heading)}" says who a student is. Name the column for the marks.')
    except BadInput as error:
        raise BadInput(f"{printable(str(path))}: {error}") from None
    # A team that was invited by name may be called by a login or an id.
    everyone = [one for team in teams for one in team.students or [Student("", team.name, {}, team.name)]]
    rows, known = students_in(sheet), Directory(everyone)
    found = {line: known.find(row) for line, row in rows.items()}
    claims = Counter((likeness, one) for likeness, alike in found.values() for one in alike)
    cells, remarks, unplaced = {}, [], []
    for line, (likeness, alike) in found.items():
        who = f"Line {line} ({rows[line].label})"
        if not alike or (likeness != Likeness.SAME and claims[Likeness.SAME, alike[0]]):
            unplaced.append(f"{who} is not in the roster.")
        elif (
            alike[1:]
            or likeness == Likeness.UNCLEAR
            or (likeness != Likeness.SAME and claims[likeness, alike[0]] > 1)
        ):
            unplaced.append(f"{who} may or may not be in {' or '.join(one.team for one in alike)}.")
        elif (mark := marks[alike[0].team]).number is None:
            unplaced.append(f"{who} {mark.remark}.")
        else:
            cells[line] = mark.number
            remarks += [f"{who} {mark.remark}."] if mark.remark else []
            remarks += [f"{who} was found by name alone."] if likeness == Likeness.SAME_NAME else []
    seen = {one for _, one in claims}
    current = (student for team in teams if not team.removed for student in team.students)
    unplaced += [f"{one.label} has no row in {path}." for one in current if one not in seen]
    return MarkedSheet(sheet.with_cells(heading, cells), len(cells), remarks, unplaced)
