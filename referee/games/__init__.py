"""Play a game in-process, for search and self-play, or add a game of your own.

from referee.games import load_game

state = load_game("oh-well", target=50).deal(players=4, seed=1)
while state.to_move is not None:
    state.apply(state.legal()[0])
print(state.result())
"""

from referee.games.drawing import Face, Pile, Scene, ScoreSheet, SeatScene, SheetRow, hides_only_hands
from referee.games.interface import (
    Attempt,
    Encoder,
    Event,
    Game,
    IllegalMove,
    Part,
    Result,
    Rule,
    RuleError,
    Rules,
    Situation,
    State,
    Tracker,
    View,
    places_by,
)
from referee.games.luck import Luck
from referee.games.registry import DEFAULT_GAME, all_games, find_game, load_game
from referee.games.wording import whole_number, yes_or_no

__all__ = [
    "DEFAULT_GAME",
    "Attempt",
    "Encoder",
    "Event",
    "Face",
    "Game",
    "IllegalMove",
    "Luck",
    "Part",
    "Pile",
    "Result",
    "Rule",
    "RuleError",
    "Rules",
    "Scene",
    "ScoreSheet",
    "SeatScene",
    "SheetRow",
    "Situation",
    "State",
    "Tracker",
    "View",
    "all_games",
    "find_game",
    "hides_only_hands",
    "load_game",
    "places_by",
    "whole_number",
    "yes_or_no",
]
