"""Reading a deck file, as people type and save it. Every fault is a ValueError that says how to fix it."""

import re
import unicodedata
from collections.abc import Callable
from typing import Any, TypeVar

from referee.errors import suggest
from referee.games.interface import ReadFile, RuleError, Rules
from referee.games.smartmatch.cards import DRAGONS, words_of
from referee.safe_toml import load_toml
from referee.text import decode, printable

T = TypeVar("T")

KEYS = ("colors", "amounts", "bags", "dragons")
SIMPLE_UP_TO = 110
MOST_BYTES = 64 * 1024
MOST_COLORS = 8
MOST_AMOUNTS = 32
HIGHEST_AMOUNT = 1_000_000
LONGEST_COLOR = 16
RESERVED_WORDS = ("dragon", "bag", "pass", "catch", "ignore", *DRAGONS)

_PLAIN_MARKS = str.maketrans("“”„«»‘’–\u00a0\u202f", '"""""' + "''-  ")
_BARE_AMOUNT = re.compile(
    r"""
    \#.* | "[^"\n]*" | '[^'\n]*'  # a comment or a string, to leave alone
    | (?P<priced> \d[\d ]{0,12}kr\b\.? | \bkr\.?[ ]?\d+(?:[ ]\d{3})* )  # which TOML needs quoted
    | (?P<grouped> \b\d{1,3}(?=,\d{3}\b) )
    """,
    re.VERBOSE,
)


def read_deck(choice: str, read_file: ReadFile) -> Rules:
    """The rules `deck`, `colors` and `cards`, for `full`, `simple` or a file's path."""
    name = choice.strip().lower()
    if name in ("full", "simple"):
        import pkgutil

        data = pkgutil.get_data("referee.games.smartmatch", "deck.toml") or b""
        return {
            "deck": name,
            **_build(_parse(data.decode()), SIMPLE_UP_TO if name == "simple" else HIGHEST_AMOUNT),
        }
    try:
        return {"deck": "custom", **_build(_parse(_text(read_file(choice))), HIGHEST_AMOUNT)}
    except OSError as error:
        raise RuleError(
            f"The deck file {choice!r} cannot be read: {error.strerror or error}. "
            "The rule deck takes full, simple or a file's path."
        ) from None
    except ValueError as error:
        raise RuleError(f"The deck file {choice!r} cannot be used: {printable(str(error), 400)}") from None


def _text(data: bytes) -> str:
    if len(data) > MOST_BYTES:
        raise ValueError(f"it is over {MOST_BYTES // 1024} KiB, and a deck takes four lines.")
    return unicodedata.normalize("NFC", decode(data))


def _parse(text: str) -> dict[str, list[Any]]:
    # No value depends on letter case, so folding the whole text covers keys and values alike.
    text = "\n".join(text.lower().translate(_PLAIN_MARKS).splitlines())
    text = _BARE_AMOUNT.sub(_quote_amount, text)
    try:
        table = load_toml(text)
    except ValueError as error:
        cure = 'A line looks like colors = ["red", "blue"]'
        if "```" in text:
            cure = "Remove the lines of ``` that were pasted with it."
        raise ValueError(f"it is not TOML: {error}. {cure}") from None
    for key in table:
        if key not in KEYS:
            raise ValueError(f"it has the unknown key {key[:40]!r}. {suggest(key, KEYS)}")
    for key in KEYS:
        if key not in table:
            cure = f"Write {key} = [] for none." if key in ("bags", "dragons") else f"Add {key} = [...]."
            raise ValueError(f"it lacks the key {key}. {cure}")
        if not isinstance(table[key], list):
            raise ValueError(f"{key} is not a list. Write {key} = [...].")
    return table


def _quote_amount(found: re.Match[str]) -> str:
    # In a list that spaces its other commas, 1,500 is probably not meant as 1 and 500.
    if found["grouped"] and ", " in _list_around(found):
        number = found.string[found.start() : found.end() + 4]
        raise ValueError(f"{number} could be one amount or two. Drop the comma, or put a space after it.")
    return f'"{found[0]}"' if found["priced"] else found[0]


def _list_around(found: re.Match[str]) -> str:
    reach = 1000  # more than the longest list that a deck may have
    before = found.string[max(0, found.start() - reach) : found.start()]
    return before.rpartition("[")[2] + found.string[found.start() : found.start() + reach].partition("]")[0]


def _build(table: dict[str, list[Any]], up_to: int) -> Rules:
    for key, most in (("colors", MOST_COLORS), ("amounts", MOST_AMOUNTS)):
        if not 1 <= len(table[key]) <= most:
            raise ValueError(f"it has {len(table[key])} {key}. List 1 to {most}.")
    colors = _read_list(table, "colors", _color)
    amounts = sorted(_read_list(table, "amounts", _amount))
    money = [f"{color}-{amount}" for color in colors for amount in amounts if amount <= up_to]
    bags = _read_list(table, "bags", lambda value: _bag(value, money))
    dragons = _read_list(table, "dragons", _dragon)
    cards = [f"{card}-bag" if card in bags else card for card in money]
    return {"colors": colors, "cards": cards + [f"dragon-{kind}" for kind in DRAGONS if kind in dragons]}


def _read_list(table: dict[str, list[Any]], key: str, read: Callable[[str], T]) -> list[T]:
    items: list[T] = []
    for value in table[key]:
        if type(value) not in (str, int):
            raise ValueError(f"{key} holds {str(value)[:40]}. Use whole numbers, or words in quotes.")
        item = read(str(value).strip()[:40])
        if item in items:
            raise ValueError(f"{key} lists {item} twice. A deck has one of each card.")
        items.append(item)
    return items


def _color(text: str) -> str:
    if words_of(text) != [text] or not text.isalpha() or len(text) > LONGEST_COLOR:
        raise ValueError(f"the colour {text!r} is not one word of up to {LONGEST_COLOR} letters.")
    if text in RESERVED_WORDS:
        raise ValueError(f"the colour {text!r} is a word that moves use. Choose another.")
    return text


def _amount(text: str) -> int:
    found = re.fullmatch(
        r"(?:(?:kr|nok)\.? ?)?(\d+|\d{1,3}(?:[ ,.]\d{3})+)(?:,-)? ?(?:kr\.?|kroner|nok)?", text
    )
    amount = int(re.sub(r"\D", "", found[1])) if found else 0
    if not 1 <= amount <= HIGHEST_AMOUNT:
        raise ValueError(f"the amount {text!r} is not a whole number from 1 to {HIGHEST_AMOUNT:,}.")
    return amount


def _bag(text: str, money: list[str]) -> str:
    color, *digits = [word for word in words_of(text) if word != "bag"] or [""]
    card = f"{color}-{''.join(digits)}"
    if card not in money:
        raise ValueError(f"the bag {text!r} is on no card. Name a colour and an amount, such as {money[0]}.")
    return card


def _dragon(text: str) -> str:
    kind = " ".join(word for word in words_of(text) if word != "dragon")
    if kind not in DRAGONS:
        raise ValueError(f"there is no dragon {text!r}. {suggest(kind, DRAGONS)}")
    return kind
