"""Telling whose work is whose in a download from Moodle, Canvas or GitHub Classroom.

Each system names what it hands out in its own way:

    Moodle      Full Name_4411_assignsubmission_file/bot.py, or the same as one file's name. Group work is
                Group_12_..., with the group's own number. Before 2022 it was Group-Full Name_4411_...,
                once for each member
    Canvas      lastfirst_LATE_1003_55502_bot-2.py, where 1003 is the student's ID. Group work has the
                group's name, which may hold _ and digits, and one member's ID
    Classroom   assignment-login/

A file or folder that has just a team's name, or a student's id, is that team's.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from referee.bots.excludes import is_clutter
from referee.bots.file_kinds import source_text
from referee.bots.languages import language_of
from referee.league.entries import Team
from referee.league.students import PARTICIPANT, Directory, Student, plain, words

_MOODLE = re.compile(
    r"(?P<who>(?P<name>.+?)(_(?P<id>\d+))?)_assignsubmission_(?P<kind>[a-z]+)_?(?P<file>.*)", re.S
)
_CANVAS = re.compile(r"(?=_(?P<id>\d+)_(?:\d+_(?P<file>.+)|(?:text|link)\.html)$)", re.S)
# Canvas numbers the second to the eighth file of one name, and gives later ones a UUID.
_CANVAS_RESENT = re.compile(r"-([1-7]|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12})(?=((\.tar)?\.\w+)?$)")
_CANVAS_ID = re.compile(r"(canvas (user )?)?id")


@dataclass
class Submission:
    """One student's or group's part of a download."""

    label: str  # as the download names it
    teams: list[str]  # all that it could belong to
    doubt: str = ""  # why even one team is not certain
    late: bool = False
    is_shared: bool = False  # a group's work, which the download repeats for each member
    renamed: list[str] = field(default_factory=list)  # in words
    files: dict[str, Path] = field(default_factory=dict)  # by the name that the student gave. Or else:
    folder: Path | None = None


def _letters(name: str) -> str:
    """As Canvas writes a name."""
    return "".join("".join(words(word)) for word in re.split(r"[\W_]+", name))


def _canvas_ids(student: Student, *, or_unnamed: bool = False) -> list[str]:
    ids = student.ids.items()
    return [its for kind, its in ids if _CANVAS_ID.fullmatch(kind) or (or_unnamed and not kind)]


class Owners:
    def __init__(self, teams: Sequence[Team]) -> None:
        self._teams = {team.name: team for team in teams}
        everyone = [student for team in teams for student in team.students]
        self._students = Directory(everyone)
        self._named = defaultdict[str, list[str]](list)  # teams, by their own names and their groups'
        self._run_together = defaultdict[str, list[Student]](list)
        self._logins = defaultdict[str, list[str]](list)
        for team in teams:
            groups = [cell for student in team.students for cell in student.under("group")]
            for name in {team.name, team.invited_as, *groups}:
                self._named[_letters(name)].append(team.name)
            for login in {team.name, team.invited_as}:
                self._logins[login.casefold()].append(team.name)
        for student in everyone:
            parts = re.split(r"[\W_]+", student.name or student.listed)
            for at in range(len(parts)):
                self._run_together[_letters(" ".join(parts[at:] + parts[:at]))].append(student)
            repositories = [cell for heading, cell in student.cells.items() if "repo" in plain(heading)]
            for login in (*student.under("id", "email"), *repositories):
                self._logins[login.casefold()].append(student.team)

    def submissions(self, download: Path) -> list[Submission]:
        paths = sorted(path for path in download.iterdir() if not is_clutter(path.name))
        found: dict[str, Submission] = {}
        assignment, has_numbers = self._assignment(paths), self._knows_participants(paths)
        for path in paths:
            name = unicodedata.normalize("NFC", path.name)
            if moodle := _MOODLE.fullmatch(name):
                new = self._of_moodle(moodle["who"], moodle["name"], moodle["id"], has_numbers=has_numbers)
                submission = found.setdefault(new.label, new)
                name = (moodle["file"] or name) if moodle["kind"] == "file" else ""  # else text or comments
            elif path.is_file() and (canvas := self._of_canvas(name)):
                submission, name = found.setdefault(canvas[0].label, canvas[0]), canvas[1]
            else:
                stem = name.casefold() if path.is_dir() else re.sub(r"(\.tar)?\.\w+$", "", name.casefold())
                spellings = {stem, *(stem.removeprefix(prefix) for prefix in assignment if path.is_dir())}
                teams = (team for spelling in spellings for team in self._logins.get(spelling, []))
                submission = found[name] = Submission(name, self._current(teams))
            if name and path.is_dir():
                submission.folder = path
            elif name:
                submission.files[name] = path
        for submission in found.values():
            if any(_CANVAS.search(path.name) for path in submission.files.values()):
                _undo_canvas_numbers(submission)
        outer = list(found.values())
        # A zip often wraps everything in one folder.
        if (
            len(paths) == 1
            and paths[0].is_dir()
            and not outer[0].teams
            and not _MOODLE.fullmatch(paths[0].name)
        ):
            inner = self.submissions(paths[0])
            return inner if any(submission.teams for submission in inner) else outer
        return outer

    def _current(self, teams: Iterable[str]) -> list[str]:
        """A removed team counts only if no other fits."""
        every = sorted(set(teams))
        return [name for name in every if not self._teams[name].removed] or every

    def _knows_participants(self, paths: list[Path]) -> bool:
        """Whether the roster is this assignment's own worksheet, which alone has its numbers."""
        found = filter(None, (_MOODLE.fullmatch(path.name) for path in paths))
        return any({*self._participant(one["id"])} & {*self._students.called(one["name"])} for one in found)

    def _participant(self, number: str | None) -> list[Student]:
        return self._students.with_id(f"Participant {number}")

    def _of_moodle(self, label: str, name: str, number: str | None, *, has_numbers: bool) -> Submission:
        if number is None:
            return Submission(label, [], "Moodle puts everyone who has no group into this one")

        def called(name: str) -> list[Student]:
            namesakes, numbered = self._students.called(name), self._participant(number)
            if name == "Participant":  # anonymous marking
                return numbered
            others = [one for one in namesakes if not (has_numbers and PARTICIPANT in one.ids)]
            return [one for one in numbered if one in namesakes or not one.name] or others

        groups = [team for team in self._named.get(_letters(name), []) if not self._is_one_called(team, name)]
        if groups or called(name):
            return Submission(label, self._current(groups or (one.team for one in called(name))))
        teams = [
            student.team
            for dash in re.finditer("-", name)
            for student in called(name[dash.end() :])
            if student.team in self._named.get(_letters(name[: dash.start()]), [])
        ]
        return Submission(label, self._current(teams), is_shared=True)

    def _is_one_called(self, team: str, name: str) -> bool:
        """Whether the team has this name only because its student has."""
        return any(student.team == team and not student.group for student in self._students.called(name))

    def _of_canvas(self, filename: str) -> tuple[Submission, str] | None:
        """With the file's own name. A group's name can look like an ID, so each reading is tried."""
        readings = []
        for found in _CANVAS.finditer(filename):
            name, late = re.subn("_LATE$", "", filename[: found.start()], flags=re.IGNORECASE)
            submission = self._of_canvas_user(f"{filename[: found.start()]}_{found['id']}", name, found["id"])
            submission.late = bool(late)
            readings.append((submission, found["file"] or ""))
        return max(readings, key=lambda one: (bool(one[0].teams), not one[0].doubt), default=None)

    def _of_canvas_user(self, label: str, name: str, number: str) -> Submission:
        letters = _letters(name)
        groups, namesakes = self._named.get(letters, []), self._run_together.get(letters, [])
        holders = [
            one for one in self._students.with_id(number) if number in _canvas_ids(one, or_unnamed=True)
        ]
        if not holders:  # go by the name, but another ID means another student
            teams = [one.team for one in namesakes if not _canvas_ids(one)]
            others = [team for team in groups if not any(map(_canvas_ids, self._teams[team].students))]
            return Submission(label, self._current(teams or others))
        student, own = holders[0], self._current(one.team for one in holders)
        if student in namesakes:
            return Submission(label, own)
        if student.team in groups:
            return Submission(label, self._current(groups))
        parts = [word for word in words(student.name) if word[1:]]
        if not groups and (not parts or any(word in letters for word in parts)):
            return Submission(label, own)
        return Submission(
            label, own, f'"{name}" may be a group, and the roster does not have {student.label} in it'
        )

    def _assignment(self, paths: list[Path]) -> set[str]:
        """What stands before the login in most of the folders' names. More than one, if that is unclear."""
        prefixes = Counter(
            name[: at + 1]
            for name in (path.name.casefold() for path in paths if path.is_dir())
            for at, char in enumerate(name)
            if char == "-" and name[at + 1 :] in self._logins
        )
        return {prefix for prefix, times in prefixes.items() if times == max(prefixes.values())}


def _undo_canvas_numbers(submission: Submission) -> None:
    """Take the number off each resent file, unless the student's source names the file with it."""
    files = submission.files
    sources = "\n".join(source_text(path) for path in files.values() if language_of(path))
    firsts = {name: _CANVAS_RESENT.sub("", name) for name in files}
    uses = Counter(firsts.values())
    for name, first in firsts.items():
        if first != name and uses[first] == 1 and name not in sources:
            files[first] = files.pop(name)
            submission.renamed.append(f"{name} is taken as {first}")
