"""The 52 cards: their order, their strength in a trick, and how people write them."""

from collections.abc import Iterable

from referee.games.drawing import SUIT_SYMBOLS

RANKS = "23456789TJQKA"
SUITS = "CDHS"
SUIT_NAMES = {"C": "clubs", "D": "diamonds", "H": "hearts", "S": "spades"}
DECK = [rank + suit for suit in SUITS for rank in RANKS]
ORDER = {card: index for index, card in enumerate(DECK)}
RANK = {card: RANKS.index(card[0]) for card in DECK}  # from 0 for a two to 12 for an ace

# STRENGTH[trump][led][card]: the strongest card takes the trick.
STRENGTH: dict[str | None, dict[str, dict[str, int]]] = {
    trump: {
        led: {
            card: index + (200 if card[1] == trump else 100 if card[1] == led else 0)
            for card, index in ORDER.items()
        }
        for led in SUITS
    }
    for trump in (*SUITS, None)
}

_RANK_WORDS = {"10": "T", "JACK": "J", "QUEEN": "Q", "KING": "K", "ACE": "A"}
_SUIT_WORDS = {
    word: suit
    for suit, name in SUIT_NAMES.items()
    for word in (name.upper(), name.upper()[:-1], SUIT_SYMBOLS[suit])
}


def in_order(cards: Iterable[str]) -> list[str]:
    """By suit, and then by rising rank."""
    return sorted(cards, key=ORDER.__getitem__)


def of_suit(cards: Iterable[str], suit: str | None) -> list[str]:
    return [card for card in cards if card[1] == suit]


def by_suit(cards: Iterable[str]) -> dict[str, list[str]]:
    suits: dict[str, list[str]] = {"C": [], "D": [], "H": [], "S": []}
    for card in cards:
        suits[card[1]].append(card)
    return suits


def read_card(typed: str) -> str | None:
    """The card meant by `qh`, `10h`, `h10`, `Q♥` or `queen of hearts`."""
    text = "".join(word for word in typed.upper().split() if word != "OF")
    for word, letter in (_SUIT_WORDS | _RANK_WORDS).items():
        text = text.replace(word, letter)
    return next((card for card in (text, text[::-1]) if card in ORDER), None)
