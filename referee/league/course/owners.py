"""Telling whose work is whose in a download from Moodle, Canvas or GitHub Classroom.

Each system names what it hands out in its own way:

    Moodle      Full Name_4411_assignsubmission_file/bot.py, or the same as one file's name.
                For group work, Group-Full Name_4411_..., once for each member
    Canvas      lastfirst_LATE_1003_55502_bot-2.py, where 1003 is the student's ID
    Classroom   assignment-login/

A file or folder that has just a team's name is that team's.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from referee.bots.excludes import is_clutter
from referee.bots.file_kinds import source_text
from referee.bots.languages import language_of
from referee.league.course.roster import BETWEEN_MEMBERS, GROUP_COLUMN
from referee.league.entries import Team

_MOODLE = re.compile(r"(?P<name>.+?)_(?P<id>\d+)_assignsubmission_(?P<kind>[a-z]+)_?(?P<file>.*)", re.DOTALL)
_CANVAS = re.compile(
    r"(?P<name>[^_]*)_(?P<late>(?i:late)_)?(?P<id>\d+)_(?:\d+_(?P<file>.+)|(?:text|link)\.html)", re.DOTALL
)
_CANVAS_RESENT = re.compile(r"-\d+(?=(\.tar)?\.\w+$)")  # bot-2.py is the third bot.py that was sent
_NAME_COLUMN = re.compile(r"(?<!user)(?<!user.)name|student$|navn|nom|nimi|naam", re.IGNORECASE)
_ANY_COLUMN = re.compile("")
_LOGIN_COLUMN = re.compile(r"github|login|user|identifier|repo", re.IGNORECASE)


@dataclass
class Submission:
    """One student's part of a download."""

    label: str  # as the download names it
    teams: list[str]  # all that it could belong to
    late: bool = False
    is_shared: bool = False  # a group's work, which the download repeats for each member
    renamed: list[str] = field(default_factory=list)  # in words
    files: dict[str, Path] = field(default_factory=dict)  # by the name that the student gave. Or else:
    folder: Path | None = None


def find_submissions(download: Path, teams: Sequence[Team]) -> list[Submission]:
    paths = _children(download)
    found: dict[object, Submission] = {}
    assignment = _assignment(paths, teams)
    for path in paths:
        name = unicodedata.normalize("NFC", path.name)
        moodle, canvas = _MOODLE.fullmatch(name), path.is_file() and _CANVAS.fullmatch(name)
        if moodle:
            groups = _by_moodle_group(moodle["name"], moodle["id"], teams)
            owners = _by_moodle_name(moodle["name"], moodle["id"], teams) or groups
            submission = found.setdefault(("moodle", moodle["id"]), Submission(name, owners))
            if moodle["kind"] != "file":  # online text and comments
                continue
            submission.is_shared = bool(groups)
            name = moodle["file"] or name
        elif canvas:
            owners = _by_canvas_id(canvas["name"], canvas["id"], teams)
            submission = found.setdefault(("canvas", canvas["id"]), Submission(name, owners))
            submission.late |= bool(canvas["late"])
            if not (name := canvas["file"]):  # text or a link
                continue
        else:
            submission = found[name] = Submission(name, _by_login(path, assignment, teams))
        if path.is_dir():
            submission.folder = path
        else:
            submission.files[name] = path
    for key, submission in found.items():
        if isinstance(key, tuple) and key[0] == "canvas":
            _undo_canvas_numbers(submission)
    submissions = list(found.values())
    # A zip often wraps everything in one folder.
    if len(paths) == 1 and paths[0].is_dir() and not any(submission.teams for submission in submissions):
        inner = [] if _MOODLE.fullmatch(paths[0].name) else find_submissions(paths[0], teams)
        return inner if any(submission.teams for submission in inner) else submissions
    return submissions


def _undo_canvas_numbers(submission: Submission) -> None:
    """Take the number off each resent file, unless the student's source names the file with it."""
    files = submission.files
    sources = "\n".join(source_text(path) for path in files.values() if language_of(path))
    for name in list(files):
        if (plain := _CANVAS_RESENT.sub("", name)) not in files and name not in sources:
            files[plain] = files.pop(name)
            submission.renamed.append(f"{name} is taken as {plain}")


def _children(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if not is_clutter(path.name))


def _cells(team: Team, heading: re.Pattern[str]) -> list[str]:
    """What the roster has under such headings, with a cell for each member."""
    cells = [cell for column, cell in (team.details or {}).items() if heading.search(column)]
    return [part for cell in cells for part in cell.split(BETWEEN_MEMBERS) if part]


def _logins(team: Team) -> set[str]:
    return {login.casefold() for login in (team.name, team.invited_as, *_cells(team, _LOGIN_COLUMN))}


def _full_names(team: Team) -> list[str]:
    """All that could be a team's full name. A roster may have it in one cell, or split over two."""
    parts = _cells(team, _NAME_COLUMN)
    pairs = [f"{one} {other}" for one in parts for other in parts if one is not other]
    return [team.name, team.invited_as, *_cells(team, _ANY_COLUMN), *pairs]


def _words(name: str) -> list[str]:
    """A name's words, without apostrophes, which Moodle leaves out of a file's name."""
    return re.findall(r"[^\W_]+", re.sub(r"['’`]", "", unicodedata.normalize("NFC", name)).casefold())


def _without_accents(name: str) -> str:
    return "".join(char for char in unicodedata.normalize("NFKD", name) if not unicodedata.combining(char))


def _first_that_fit(teams: Sequence[Team], *tests: Callable[[Team], bool]) -> list[str]:
    """The teams that pass the first test that any team passes."""
    return next(filter(None, ([team.name for team in teams if test(team)] for test in tests)), [])


def _by_moodle_name(name: str, number: str, teams: Sequence[Team]) -> list[str]:
    def is_named(team: Team, spell: Callable[[str], str]) -> bool:
        return sorted(_words(spell(name))) in [sorted(_words(spell(its))) for its in _full_names(team)]

    return _first_that_fit(
        teams,
        # The number is the assignment's own, and only its grading worksheet has it.
        lambda team: f"Participant {number}" in (team.invited_as, *_cells(team, _ANY_COLUMN)),
        lambda team: is_named(team, str),
        lambda team: is_named(team, _without_accents),
    )


def _by_moodle_group(name: str, number: str, teams: Sequence[Team]) -> list[str]:
    """For Group-Full Name: the team that is that group, or else that member of it."""
    owners = []
    for dash in re.finditer("-", name):
        group, member = _words(name[: dash.start()]), name[dash.end() :]
        whole = [team for team in teams if group in (_words(team.name), _words(team.invited_as))]
        inside = [team for team in teams if group in map(_words, _cells(team, GROUP_COLUMN))]
        owners += _by_moodle_name(member, number, whole or inside)
    return list(dict.fromkeys(owners))


def _by_canvas_id(name: str, number: str, teams: Sequence[Team]) -> list[str]:
    id_column = re.compile(r"^(canvas[ _]?(user[ _]?)?)?id$", re.IGNORECASE)

    def is_named(team: Team) -> bool:
        spellings = [_words(_without_accents(its)) for its in _full_names(team)]
        joined = {"".join(words[at:] + words[:at]) for words in spellings for at in range(len(words))}
        return "".join(_words(_without_accents(name))) in joined

    return _first_that_fit(
        teams,
        lambda team: bool({number, f"{number}.0"} & set(_cells(team, id_column) or [team.invited_as])),
        lambda team: not _cells(team, id_column) and is_named(team),  # another ID means another student
    )


def _assignment(paths: list[Path], teams: Sequence[Team]) -> set[str]:
    """What stands before the login in most of the folders' names. More than one, if that is unclear."""
    logins = {login for team in teams for login in _logins(team)}
    prefixes = Counter(
        name[: at + 1]
        for name in (path.name.casefold() for path in paths if path.is_dir())
        for at, char in enumerate(name)
        if char == "-" and name[at + 1 :] in logins
    )
    return {prefix for prefix, times in prefixes.items() if times == max(prefixes.values())}


def _by_login(path: Path, assignment: set[str], teams: Sequence[Team]) -> list[str]:
    name = unicodedata.normalize("NFC", path.name).casefold()
    if path.is_dir():
        spellings = {name, *(name.removeprefix(prefix) for prefix in assignment)}
    else:
        spellings = {re.sub(r"(\.tar)?\.\w+$", "", name)}
    return [team.name for team in teams if spellings & _logins(team)]


def rivals(submissions: list[Submission]) -> dict[str, list[Submission]]:
    """The submissions of each team that seems to have sent several."""
    by_team = defaultdict(list)
    for submission in submissions:
        if len(submission.teams) == 1:
            by_team[submission.teams[0]].append(submission)
    return {team: its for team, its in by_team.items() if len(its) > 1}
