"""Team names: any script, but nothing invisible, and no two that a reader could mistake."""

import re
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


def looks_of(name: str) -> set[str]:
    """Two names are too alike if these share a member: by case alone, or by the shapes of their letters."""
    plain = unicodedata.normalize("NFKD", name)
    return {plain.casefold(), plain.translate(_CYRILLIC).translate(_GREEK).translate(_ALIKE).casefold()}
