"""The people in a league's teams, and how one is recognised in another file.

A student is a row of a roster. Its headings say which cells are ids and which are names. Ids decide who is
who. A name is used only where two rows have no kind of id in common.
"""

import enum
import functools
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

Role = Literal["email", "id", "group", "name", "part of a name", "other"]
# The first that a heading fits counts. Canvas puts a number after each assignment's name.
_ROLES: dict[Role, str] = {
    "other": r".*\b(tutor|teacher|instructor|parent|section|course|class|\d{3,}$).*|.*(group|team) ?id",
    "group": r"(?!.*mail).*(\bgroup|\bteams?\b|teamname|gruppe|grupo|équipe).*",
    "email": r".*(\be ?mail|\bmail\b|courriel|correo).*",
    "id": r".*\b(id|identifier|login|user ?name|(net|user|orgdefined)id|account|github)\b.*|user"
    r"|(student|matriculation) (number|no)|matrikel.*",
    "part of a name": r"(student )?((first|last|middle|given|family) ?names?|surname|forename|first|last)"
    r"|(vor|nach)name|prénom|apellidos?|(for|etter)navn|(voor|achter)naam|имя|фамилия",
    "name": r"(student |full |sortable )?name|student|nom|nombre|navn|naam|nimi",
}
_NO_GROUP = re.compile(r"|-|none|n/a|default group|no group", re.IGNORECASE)
PARTICIPANT = "participant"  # Moodle's number for a student, which is another in each assignment
MOST_HOLDERS = 8  # a value that more students share says nothing about who is who


@functools.lru_cache(maxsize=4096)
def plain(heading: str) -> str:
    return re.sub(r"[\W_]+", " ", heading).strip().casefold() or heading


@functools.lru_cache(maxsize=4096)
def role_of(heading: str) -> Role:
    return next((role for role, pattern in _ROLES.items() if re.fullmatch(pattern, plain(heading))), "other")


@functools.lru_cache(maxsize=65536)
def words(name: str) -> tuple[str, ...]:
    """A name in any order, without the accents and apostrophes that course systems leave out."""
    letters = (char for char in unicodedata.normalize("NFKD", name) if not unicodedata.combining(char))
    return tuple(sorted(re.findall(r"[^\W_]+", re.sub(r"['’`]", "", "".join(letters)).casefold())))


def _id(cell: str) -> str:
    """Without what Brightspace puts before an id, or a spreadsheet does to a number."""
    return re.sub(r"^0*(\d+)(\.0)?$", r"\1", cell.removeprefix("#").casefold())


@dataclass(frozen=True, eq=False)
class Student:
    column: str  # the heading that names the teams. Empty if that is not known, or is not one column
    listed: str  # the cell under it
    details: dict[str, str]  # the other cells, by heading
    team: str = ""
    id: int | None = None  # in the league's table of students

    @property
    def cells(self) -> dict[str, str]:
        return {self.column: self.listed, **self.details}

    def under(self, *roles: Role) -> list[str]:
        return [cell for heading, cell in self.cells.items() if cell and role_of(heading) in roles]

    @property
    def group(self) -> str | None:
        return (
            self.listed if role_of(self.column) == "group" and not _NO_GROUP.fullmatch(self.listed) else None
        )

    @functools.cached_property
    def name(self) -> str:
        """The whole name, which may be in one cell or in several."""
        cells = self.under("name", "part of a name")
        every = {word for cell in cells for word in words(cell)}
        return next((cell for cell in cells if every <= set(words(cell))), " ".join(cells))

    @functools.cached_property
    def ids(self) -> dict[str, str]:
        """By kind, which is the heading. A column that names the teams, and is nothing else, is an id."""
        found = {}
        for heading, cell in self.cells.items():
            role = role_of(heading)
            if not words(cell) or _NO_GROUP.fullmatch(cell):
                continue
            if role in ("email", "id") or (role == "other" and heading == self.column):
                kind = "email" if role == "email" else plain(heading)
                found[PARTICIPANT if cell.startswith("Participant ") else kind] = _id(cell)
        return found

    @functools.cached_property
    def spellings(self) -> set[tuple[str, ...]]:
        """What it may be called. Under headings that we do not know, any cell could be the name."""
        cells = [self.name, *([] if self.column else [self.listed])] if self.name else self.cells.values()
        return set(filter(None, map(words, cells)))

    @property
    def label(self) -> str:
        return self.name or next(iter(self.under("id", "email")), self.listed)


class Likeness(enum.IntEnum):
    OTHER = 0
    SAME_NAME = 1  # and no id says otherwise
    UNCLEAR = 2  # one id is the same, and another is not
    SAME = 3


def likeness(one: Student, other: Student) -> Likeness:
    kinds = one.ids.keys() & other.ids.keys()
    equal = {kind for kind in kinds if one.ids[kind] == other.ids[kind]}
    different = kinds - equal
    mine, theirs = set(words(one.name)), set(words(other.name))
    names_agree = mine <= theirs or theirs <= mine
    if equal and different:
        # An address can change, and Moodle's number does. Other ids yield only to more ids, or a whole name.
        agreeing, differing = (sum(role_of(kind) == "id" for kind in its) for its in (equal, different))
        is_known = agreeing > differing and (names_agree or mine & theirs or agreeing > 1)
        is_same = is_known or (mine and mine == theirs) or (different == {PARTICIPANT} and names_agree)
        return Likeness.SAME if is_same else Likeness.UNCLEAR
    if equal:
        return Likeness.SAME
    if different:
        return Likeness.OTHER
    # Under different headings, two equal numbers may be chance.
    if any(names_agree or not value.isdigit() for value in {*one.ids.values()} & {*other.ids.values()}):
        return Likeness.SAME
    if one.name and other.name:
        is_namesake = one.spellings & other.spellings
    else:
        is_namesake = {words(one.listed or one.name)} & (other.spellings | {words(other.listed)})
    return Likeness.SAME_NAME if is_namesake else Likeness.OTHER


class Directory:
    """Students by their ids and names, so that a look-up takes the same time in a class of any size."""

    def __init__(self, students: Iterable[Student]) -> None:
        self._holders = defaultdict[object, list[Student]](list)
        for student in students:
            self.add(student)

    def add(self, student: Student) -> None:
        for key in {*student.ids.values(), *student.spellings}:
            self._holders[key].append(student)

    def with_id(self, text: str) -> list[Student]:
        return self._holders.get(_id(text), [])

    def called(self, name: str) -> list[Student]:
        return self._holders.get(words(name), [])

    def find(self, row: Student) -> tuple[Likeness, list[Student]]:
        """Those who are most like this row."""
        lists = (self._holders.get(key, []) for key in (*row.ids.values(), *row.spellings, words(row.listed)))
        near = {one: likeness(row, one) for held in lists if len(held) <= MOST_HOLDERS for one in held}
        best = max(near.values(), default=Likeness.OTHER)
        return best, [student for student, its in near.items() if its == best != Likeness.OTHER]
