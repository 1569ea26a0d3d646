"""What a game shows to people, as plain data that a terminal or a web page can draw."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar

SceneMethod = TypeVar("SceneMethod", bound=Callable[..., object])


@dataclass(frozen=True, slots=True)
class Face:
    """The front of a card."""

    card: str  # its name on the wire
    label: str  # the large text: "10", "Q", "275", "Skip"
    symbol: str = ""  # "♥", or another short mark
    color: str = "black"  # any word; black, red, yellow, green and blue are drawn in colour
    filled: bool = False  # the colour is the card's background, not its ink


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


def hides_only_hands(scene: SceneMethod) -> SceneMethod:
    """Mark a `State.scene` whose picture for a seat is the open one with the other hands face down.

    The web replay then draws each position once. The mark is on the method, so an override loses it.
    """
    vars(scene)["hides_only_hands"] = True
    return scene
