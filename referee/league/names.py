"""Team names (any script, nothing invisible, no two that a reader could mistake), and their aliases."""

import functools
import random
import re
import sqlite3
import unicodedata

from referee.errors import BadInput
from referee.text import printable

MAX_NAME_LENGTH = 60
# Python calls these printable, yet they draw nothing.
_BLANKS = re.compile(
    r"[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]"
)
_CYRILLIC = str.maketrans("АВЕКМНОРСТУХЅІЈԚԜӀаеорсухѕіјԁһԛԝӏ", "ABEKMHOPCTYXSIJQWIaeopcyxsijdhqwl")
_GREEK = str.maketrans("ΑΒΕΖΗΙΚΜΝΟΡΤΥΧοινρ", "ABEZHIKMNOPTYXoivp")
_ALIKE = str.maketrans("I1|0ıɡ‐‒–—−’‘", "lllOig-----''")
_LOGIN = re.compile(r"[a-z0-9._@-]+")
_COLOURS = "Amber Black Blue Brown Coral Golden Green Grey Ivory Jade Olive Pink Purple Red Silver White"
_ANIMALS = (
    "Badger Bear Beaver Bison Camel Crane Dolphin Eagle Falcon Fox Gecko Heron Koala Lemur Lynx Moose "
    "Otter Owl Panda Puffin Rabbit Raven Robin Salmon Seal Swan Tiger Turtle Walrus Whale Wolf Zebra"
)


def tidy(name: str) -> str:
    """The one spelling of a name that is stored and looked up."""
    return " ".join(filter(None, unicodedata.normalize("NFC", _BLANKS.sub("", name)).split(" ")))


def team_name(given: str) -> str:
    name = tidy(given)
    if not name.isprintable():
        problem = "has a control character, or another that cannot be seen"
    elif not any(char.isalnum() for char in name):
        problem = "needs a letter or a digit"
    elif len(name) > MAX_NAME_LENGTH:
        problem = f"is longer than {MAX_NAME_LENGTH} characters"
    else:
        return name
    raise BadInput(f'The team name "{printable(given, 80)}" {problem}. Choose another.')


@functools.lru_cache(maxsize=16384)  # each new team is compared with all the others
def _looks_of(name: str) -> set[str]:
    """Two names are too alike if these share a member: by case alone, or by the shapes of their letters."""
    plain = unicodedata.normalize("NFKD", name)
    return {plain.casefold(), plain.translate(_CYRILLIC).translate(_GREEK).translate(_ALIKE).casefold()}


def require_distinct(db: sqlite3.Connection, name: str, *, apart_from: str | None = None) -> None:
    """Raise if another team's name looks like this one. Logins cannot be chosen, so they may look alike."""
    for (other,) in db.execute("SELECT name FROM teams WHERE name IS NOT ?", [apart_from]).fetchall():
        if other == name:
            raise BadInput(f'There is already a team "{name}". Choose another name.')
        may_look_alike = _LOGIN.fullmatch(name) and _LOGIN.fullmatch(other)
        if name.casefold() == other.casefold() or (not may_look_alike and _looks_of(name) & _looks_of(other)):
            raise BadInput(
                f'"{name}" could be mistaken for the team "{other}". '
                "Spell it exactly so if it is that team, or else choose a name that looks different."
            )


def add_team(db: sqlite3.Connection, name: str) -> bool:
    """Add a team. Returns False if the league has it already."""
    if db.execute("SELECT 1 FROM teams WHERE name = ?", [name]).fetchone():
        return False
    require_distinct(db, name)
    db.execute("INSERT INTO teams (name, invited_as) VALUES (?, ?)", [name, name])
    give_aliases(db)
    return True


def give_aliases(db: sqlite3.Connection) -> None:
    """Draw an alias for each team that has none. It is random, so nothing about a team gives it away."""
    rows = db.execute("SELECT name, alias FROM teams ORDER BY random()").fetchall()
    taken = {word for row in rows for word in row}
    for name in (name for name, alias in rows if alias is None):
        alias = words = f"{random.choice(_COLOURS.split())} {random.choice(_ANIMALS.split())}"
        while alias in taken:
            alias = f"{words} {random.randrange(2, len(taken) + 10)}"
        taken.add(alias)
        db.execute("UPDATE teams SET alias = ? WHERE name = ?", [alias, name])
