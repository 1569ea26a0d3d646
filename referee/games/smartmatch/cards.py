"""SmartMatch's cards, and the tables that a turn looks up."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from functools import lru_cache

from referee.games.drawing import Face

HAND_SIZE = 5
DRAGONS = {"draw": "+2", "reverse": "Turn", "extra": "Extra", "skip": "Skip"}  # with their labels
# Each carries white text. The words are English and Norwegian.
PAINTS = {
    "#c62828": "red rød",
    "#9a7b00": "yellow gul gold gull",
    "#2e7d32": "green grønn",
    "#1565c0": "blue blå",
    "#212121": "black svart sort",
    "#66707a": "grey gray grå silver sølv white hvit",
    "#6d4c41": "brown brun",
    "#c2185b": "pink rosa",
    "#6a3fb5": "purple violet lilla",
    "#00796b": "teal cyan turquoise turkis",
    "#c25400": "orange oransje",
}


def is_wild(card: str) -> bool:
    return card.startswith("dragon-") or card.endswith("-bag")


def amount_of(card: str) -> str | None:
    return None if card.startswith("dragon-") else card.split("-")[1]


def face(card: str, paints: Mapping[str, str]) -> Face:
    color, kind = card.split("-")[:2]
    if color == "dragon":
        return Face(card, DRAGONS[kind], "★", "black", filled=True)
    return Face(card, kind, "$" if is_wild(card) else "", color, filled=True, paint=paints.get(color, ""))


def paints_for(colors: Sequence[str]) -> dict[str, str]:
    """A different paint for each colour of a deck: its own if we know the word, or else one left over."""
    owners = {paint: color for color in colors for paint, words in PAINTS.items() if color in words.split()}
    known = {color: paint for paint, color in owners.items()}
    spare = (paint for paint in reversed(PAINTS) if paint not in owners)
    return {color: known.get(color) or next(spare) for color in colors}


def words_of(typed: str) -> list[str]:
    """The words and numbers that a person wrote, in any case and punctuation, without the currency."""
    text = unicodedata.normalize("NFC", typed).lower()
    return [word for word in re.findall(r"[0-9]+|[^\W\d_]+", text) if word not in ("kr", "nok", "kroner")]


class Deck:
    """Every card is unique, so its name is all that the state needs to hold."""

    def __init__(self, colors: Sequence[str], cards: Sequence[str]) -> None:
        self.colors = list(colors)
        self.cards = list(cards)
        self.order = {card: index for index, card in enumerate(cards)}
        self.paints = paints_for(colors)
        self.faces = {card: face(card, self.paints) for card in cards}
        self.wild = frozenset(filter(is_wild, cards))
        self.plain_color = {card: card.split("-")[0] for card in cards if card not in self.wild}
        by_color = {color: {card for card in cards if card.startswith(f"{color}-")} for color in colors}
        by_amount: dict[str | None, set[str]] = {}
        for card in cards:
            by_amount.setdefault(amount_of(card), set()).add(card)
        self._answers = {
            (amount, color): self.wild | by_amount[amount] | by_color[color]
            for amount in by_amount
            for color in colors
        }
        self.moves: dict[str, list[str]] = {}  # by card
        self.moves_to_last_card: dict[str, list[str]] = {}  # each with the call, then without
        # By move: its card, the next colour, whether it calls, and the cards that answer it.
        self.meanings: dict[str, tuple[str, str, bool, frozenset[str]]] = {}
        for card in cards:
            if card in self.wild:
                colors_by_move = {f"{card}:{color}": color for color in colors}
            else:
                colors_by_move = {card: card.split("-")[0]}
            self.moves[card] = list(colors_by_move)
            self.moves_to_last_card[card] = [move + call for move in colors_by_move for call in ("!", "")]
            for move, color in colors_by_move.items():
                self.meanings[move] = (card, color, False, self.answers(card, color))
                self.meanings[move + "!"] = (card, color, True, self.answers(card, color))

    def answers(self, top: str, color: str) -> frozenset[str]:
        """The cards that may be played on `top` while `color` is in force."""
        return self._answers[amount_of(top), color]


@lru_cache(maxsize=8)
def deck_of(colors: tuple[str, ...], cards: tuple[str, ...]) -> Deck:
    """The tables cost about as much as a match to build, and each sitting and replay loads its game anew."""
    return Deck(colors, cards)
