"""Reading a class list, and putting its students into teams."""

import json
import sqlite3
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from referee.errors import BadInput
from referee.league import database, names
from referee.league.course.sheets import Sheet, read_sheet
from referee.league.entries import Team
from referee.league.students import Directory, Likeness, Student, role_of
from referee.text import printable


@dataclass(frozen=True)
class Roster:
    path: Path
    column: str  # the heading that names the teams. Empty if the students' whole names do
    keeps_default: bool  # an earlier roster's column stays the default
    students: dict[int, Student]  # by line
    notes: list[str]  # what was assumed or left out, for the organiser to check


@dataclass(frozen=True)
class Enrolment:
    students: list[Student]  # the roster's, with their teams
    new: int
    notes: list[str]


def read_roster(path: Path, column: str | None, last_column: str | None, teams: Sequence[Team]) -> Roster:
    """`column` names the teams. By default it is the one that did so last time, or else the first."""
    try:
        sheet = read_sheet(path, column)
        if not sheet.rows:
            raise BadInput("it lists nobody below its headings.")
        chosen = sheet.heading_like(column or last_column or "") or _usual_column(sheet, last_column, teams)
        students = _without_repeats(students_in(sheet, chosen))
    except BadInput as error:
        raise BadInput(f"{printable(str(path))}: {error}") from None
    notes = sheet.notes.copy()
    groups = [heading for heading in sheet.headings if role_of(heading) == "group"]
    if groups and chosen not in groups and not column and last_column is None:
        notes.append(f'Each student is a team. For group work, read it again with --column "{groups[0]}".')
    return Roster(path, chosen, not column and last_column is not None, students, notes)


def students_in(sheet: Sheet, column: str = "") -> dict[int, Student]:
    """By line."""
    kept = [
        (at, heading)
        for at, heading in enumerate(sheet.headings)
        if heading == column or heading != f"column {at + 1}" or any(row.cells[at] for row in sheet.rows)
    ]
    rows = {row.line: {heading: row.cells[at] for at, heading in kept} for row in sheet.rows}
    return {line: Student(column, cells.pop(column, ""), cells) for line, cells in rows.items()}


def _usual_column(sheet: Sheet, last_column: str | None, teams: Sequence[Team]) -> str:
    if last_column is None:  # an earlier release did not store it, or the teams were invited by name
        known = {team.invited_as.casefold() for team in teams}
        cells = (pair for row in sheet.rows for pair in zip(sheet.headings, row.cells, strict=True))
        fits = Counter(heading for heading, cell in cells if cell.casefold() in known)
        if fits and role_of(best := max(fits, key=fits.__getitem__)) != "part of a name":
            return best
    # A column with no heading is a margin, or the row numbers that pandas and R write.
    real = [heading for at, heading in enumerate(sheet.headings) if heading not in (f"column {at + 1}", "#")]
    roles = list(map(role_of, real))
    if not roles or roles[0] not in ("name", "part of a name") or "part of a name" not in roles:
        return (real or sheet.headings)[0]
    if roles.count("name") + roles.count("part of a name") > 1:
        return ""
    if ids := [heading for heading in real if role_of(heading) in ("id", "email")]:
        return ids[0]
    raise BadInput(f'"{printable(real[0])}" is only a part of a name. Pass --column, or add a column of ids.')


def _without_repeats(students: dict[int, Student]) -> dict[int, Student]:
    """Rows that are equal count once. Raises if two others are one student."""
    seen, lines, whole_rows = Directory([]), dict[Student, int](), set()
    for line, student in students.items():
        if (whole := tuple(student.cells.values())) in whole_rows:
            continue
        if not (student.group or student.label) or (
            student.label == student.listed and _is_no_group(student)
        ):
            raise BadInput(f"line {line} has no team, name or id. Fill one in, or remove the line.")
        likeness, alike = seen.find(student)
        if likeness > Likeness.SAME_NAME or (likeness == Likeness.SAME_NAME and not student.group):
            raise BadInput(
                f"lines {lines[alike[0]]} and {line} may be one student ({printable(student.label, 60)}). "
                "Keep one row for each, give each ids of their own, or name the teams by another --column."
            )
        seen.add(student)
        whole_rows.add(whole)
        lines[student] = line
    return {line: student for student, line in lines.items()}


def _is_no_group(student: Student) -> bool:
    return role_of(student.column) == "group" and not student.group


def enrol(db: sqlite3.Connection, roster: Roster) -> Enrolment:
    """Add the students who are new, and update the others. Only a change of group moves a student."""
    teams = database.teams(db)
    everyone = [student for team in teams for student in team.students]
    earlier, placer = _recognise(roster, Directory(everyone)), _Placer(db, teams)
    students, notes = [], []
    for line, row in roster.students.items():
        old = earlier.get(line)
        stays = old is not None and (not row.group and not (old.group and role_of(row.column) == "group"))
        try:
            student = replace(row, team=old.team if old and stays else placer.team_for(row))
        except BadInput as error:
            raise BadInput(f"{printable(str(roster.path))}: line {line}: {error}") from None
        if old and old.group and stays:  # this roster says nothing of groups
            student = replace(student, column=old.column, listed=old.listed, details=row.cells)
        details = {**(old.cells if old else {}), **student.details}
        details = {heading: cell for heading, cell in details.items() if heading not in ("", student.column)}
        if old and old.group:
            details.pop(old.column, None)
        values = [old and old.id, student.team, student.column, student.listed, json.dumps(details)]
        db.execute("REPLACE INTO students VALUES (?, ?, ?, ?, ?)", values)
        if old and old.team != student.team:
            notes.append(
                f"{student.label} has left the team {old.team} for {student.team}, which has another token."
            )
            for team in (old.team, student.team):
                database.log(db, "act", team, notes[-1])
        students.append(replace(row, team=student.team))
    if not roster.keeps_default:
        db.execute("UPDATE league SET roster_column = ?", [roster.column])
    names.give_aliases(db)
    # A team that everyone has left keeps its place only if it has sent something.
    in_use = "SELECT team FROM students UNION SELECT team FROM entries"
    db.execute(f"DELETE FROM teams WHERE in_roster AND name NOT IN ({in_use})")
    for table in ("tokens", "events"):
        db.execute(f"DELETE FROM {table} WHERE team NOT IN (SELECT name FROM teams)")
    found, removed = set(earlier.values()), {team.name for team in teams if team.removed and team.students}
    if absent := [one.label or one.team for one in everyone if one not in found and one.team not in removed]:
        notes.append(f"Not in this roster, but still in the league: {', '.join(absent)}.")
    if out := dict.fromkeys(student.team for student in students if student.team in removed):
        notes.append(f"Removed earlier, so invite them by name to bring them back: {', '.join(out)}.")
    return Enrolment(students, len(students) - len(earlier), notes)


def _recognise(roster: Roster, known: Directory) -> dict[int, Student]:
    """The league's student for each line that has one. The surest lines choose first."""
    found = {line: known.find(row) for line, row in roster.students.items()}

    def in_same_place(line: int) -> list[Student]:
        return [
            one for one in found[line][1] if one.listed.casefold() == roster.students[line].listed.casefold()
        ]

    lines: dict[Student, int] = {}
    for line in sorted(found, key=lambda line: (found[line][0], bool(in_same_place(line))), reverse=True):
        likeness, alike = found[line]
        free = [one for one in in_same_place(line) or alike if one not in lines]
        if free[1:] or (free and likeness == Likeness.UNCLEAR) or (not free and likeness == Likeness.SAME):
            who = " or ".join(f"{one.label} ({', '.join(one.ids.values()) or one.team})" for one in alike)
            raise BadInput(
                printable(f"{roster.path}: line {line} could be {who}, or someone else. ")
                + "Correct its ids, or add a column of ids that the earlier roster had."
            )
        if free:
            lines[free[0]] = line
    return {line: student for student, line in lines.items()}


class _Placer:
    """Finds or makes the team of a student who needs one."""

    def __init__(self, db: sqlite3.Connection, teams: Sequence[Team]) -> None:
        self._db = db
        self._taken = {name.casefold() for team in teams for name in (team.name, team.invited_as)}
        self._groups = {team.invited_as.casefold(): team.name for team in teams}
        self._vacant = {
            name.casefold(): team.name
            for team in teams
            if not team.in_roster
            for name in (team.name, team.invited_as)
        }

    def team_for(self, student: Student) -> str:
        name = names.team_name(
            student.label if _is_no_group(student) or not student.listed else student.listed
        )
        if team := self._vacant.pop(name.casefold(), None) or (
            student.group and self._groups.get(name.casefold())
        ):
            self._db.execute("UPDATE teams SET in_roster = 1 WHERE name = ?", [team])
            self._groups[name.casefold()] = team
            return team
        if not student.group:  # a namesake is another person, and so another team
            spellings = [name, *(f"{name[:30]} ({its[:27]})" for its in student.ids.values())]
            name = next((one for one in spellings if one.casefold() not in self._taken), name)
        if name.casefold() in self._taken:
            raise BadInput(f'there is already a team "{name}". Rename that one, or give this row an id.')
        self._db.execute(
            "INSERT INTO teams (name, invited_as, in_roster) VALUES (?1, ?1, 1)", [names.team_name(name)]
        )
        database.log(self._db, "act", name, "Invited from a roster.")
        self._taken.add(name.casefold())
        self._groups[name.casefold()] = name
        return name
