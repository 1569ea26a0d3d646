"""The parts of a trick-taking game: subclass `TrickGame` and `TrickState`, and write what differs."""

from referee.games.tricks.cards import DECK, RANK, SUIT_NAMES, SUITS, in_order, of_suit
from referee.games.tricks.encoder import TrickEncoder
from referee.games.tricks.game import TrickGame
from referee.games.tricks.state import TrickState
from referee.games.tricks.tracker import TrickTracker

__all__ = [
    "DECK",
    "RANK",
    "SUITS",
    "SUIT_NAMES",
    "TrickEncoder",
    "TrickGame",
    "TrickState",
    "TrickTracker",
    "in_order",
    "of_suit",
]
