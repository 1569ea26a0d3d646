"""Team names: any script, but nothing invisible, and no two that a reader could mistake."""

import unicodedata

from referee.errors import BadInput
from referee.text import printable

MAX_NAME_LENGTH = 60
# Python calls these printable, yet they draw nothing.
_BLANKS = dict.fromkeys(
    [0x034F, 0x115F, 0x1160, 0x17B4, 0x17B5, 0x2800, 0x3164, 0xFFA0, *range(0x180B, 0x1810)]
    + [*range(0xFE00, 0xFE10), *range(0xE0100, 0xE01F0)]
)
_CYRILLIC = str.maketrans("АВЕКМНОРСТУХЅІЈԚԜӀаеорсухѕіјԁһԛԝӏ", "ABEKMHOPCTYXSIJQWIaeopcyxsijdhqwl")
_GREEK = str.maketrans("ΑΒΕΖΗΙΚΜΝΟΡΤΥΧοινρ", "ABEZHIKMNOPTYXoivp")
_ALIKE = str.maketrans("I1|0ıɡ‐‒–—−’‘", "lllOig-----''")


def tidy(name: str) -> str:
    """The one spelling of a name that is stored and looked up."""
    return " ".join(filter(None, unicodedata.normalize("NFC", name).translate(_BLANKS).split(" ")))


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
