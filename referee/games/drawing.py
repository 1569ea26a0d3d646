"""What a game shows to people, as plain data that a terminal or a web page can draw."""

import functools
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

SUIT_SYMBOLS = {"C": "♣", "D": "♦", "H": "♥", "S": "♠"}
SceneMethod = TypeVar("SceneMethod", bound=Callable[..., object])


@dataclass(frozen=True, slots=True)
class Face:
    """The front of a card."""

    card: str  # its name on the wire
    label: str  # the large text: "10", "Q", "275", "Skip"
    symbol: str = ""  # "♥", or another short mark
    color: str = "black"  # any word; black, red, yellow, green and blue are drawn in colour
    filled: bool = False  # the colour is the card's background, not its ink
    paint: str = ""  # such as "#c2571a": how to draw a colour that is none of those five


@dataclass(frozen=True, slots=True)
class SeatScene:
    hand: list[Face | None]  # None is a card's back
    figures: dict[str, str] = field(default_factory=dict)  # {"bid": "3", "tricks": "1"}
    tags: list[str] = field(default_factory=list)  # ["dealer"]
    played: Face | None = None  # the card in front of this seat


@dataclass(frozen=True, slots=True)
class Pile:
    label: str
    top: Face | None  # None lies face down
    count: int | None = None
    named_color: str | None = None  # what a wild card on top stands for
    named_paint: str = ""  # as Face.paint, for that colour


@dataclass(frozen=True, slots=True)
class Scene:
    """The table at one moment."""

    caption: str
    seats: list[SeatScene]
    piles: list[Pile] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class SheetRow:
    label: str
    cells: list[str]  # by seat
    totals: list[int]  # by seat, after this row: what a chart of the race plots


@dataclass(frozen=True, slots=True)
class ScoreSheet:
    heading: str  # of the label column: "deal"
    legend: str  # what a cell holds: "tricks/bid, then the total"
    rows: list[SheetRow]
    measure: str = "points"  # what `totals` count
    target: int | None = None


@functools.lru_cache(maxsize=1024)
def face(card: str) -> Face:
    """A playing card's, for a name such as "TD". Any other card shows its name."""
    if not re.fullmatch("[2-9TJQKA][CDHS]", card):
        return Face(card, card)
    rank, suit = card[0], card[1]
    return Face(card, "10" if rank == "T" else rank, SUIT_SYMBOLS[suit], "red" if suit in "DH" else "black")


def scene_of_views(views: Sequence[Mapping[str, Any]], seat: int | None) -> Scene:
    """A table for a game that draws none. A seat's picture comes from its own view alone.

    `hand` is drawn as cards, and a list with a number for each seat as those seats' figures. The rest
    is the caption, but for what differs between the seats in the open picture, which is theirs.
    """
    shown = views if seat is None else [views[seat]] * len(views)
    figures: list[dict[str, str]] = [{} for _ in views]
    caption = []
    for key, value in shown[0].items():
        label, values = str(key).replace("_", " "), [view.get(key) for view in shown]
        if key == "seat" or (key == "hand" and isinstance(value, list)):
            continue
        if values.count(value) == len(values):
            is_by_seat = isinstance(value, list) and len(value) == len(views)
            if not (is_by_seat and all(isinstance(item, int | None) for item in value)):
                caption.append(f"{label}: {in_words(value)}")
                continue
            values = value
        for own, item in zip(figures, values, strict=True):
            own[label] = in_words(item)
    seats = []
    for number, (view, own) in enumerate(zip(shown, figures, strict=True)):
        hand = view["hand"] if seat in (None, number) and isinstance(view.get("hand"), list) else []
        seats.append(SeatScene([face(in_words(card)) for card in hand], own))
    return Scene("; ".join(caption), seats)


def in_words(value: object) -> str:
    """A value of a view or an event, without Python's quotes and brackets."""
    if isinstance(value, dict):
        return ", ".join(f"{key} {in_words(item)}" for key, item in value.items()) or "-"
    if isinstance(value, list | tuple):
        words = [f"({in_words(item)})" if isinstance(item, list | dict) else in_words(item) for item in value]
        return " ".join(words) or "-"
    return "-" if value is None else "yes" if value is True else "no" if value is False else str(value)


def hides_only_hands(scene: SceneMethod) -> SceneMethod:
    """Mark a `State.scene` whose picture for a seat is the open one with the other hands face down.

    The web replay then draws each position once. The mark is on the method, so an override loses it.
    """
    vars(scene)["hides_only_hands"] = True
    return scene
