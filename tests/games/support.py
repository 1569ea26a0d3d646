"""Playing whole matches in-process, on honest or arranged luck."""

import random

from referee.games import Luck

NAMES = ["ann", "bob", "cy", "dee", "eve", "flo", "gus"]


def turns(state, seed=0):
    """Play at random, yielding each move before it is made."""
    chance = random.Random(seed)
    while state.to_move is not None:
        legal = state.legal()
        # Drawing as readily as playing would make most SmartMatch games very long.
        if legal[-1] in ("draw", "pass") and chance.random() < 0.8:
            legal = legal[:-1] or legal
        move = chance.choice(legal)
        yield move
        state.apply(move)


def finished(state, seed=0):
    for _ in turns(state, seed):
        pass
    return state


def play(state, moves):
    for move in moves.split():
        state.apply(move)
    return state


def of_type(kind, events):
    return [event for event in events if event["type"] == kind]


class Stacked(Luck):
    """The last seat deals these hands, and then come the cards `following`, at every shuffle."""

    def __init__(self, hands, following=""):
        self.dealt = [card for cards in zip(*map(str.split, hands), strict=True) for card in cards]
        self.dealt += following.split()

    def below(self, bound, label):
        return bound - 1

    def shuffled(self, items, label):
        return self.dealt + [item for item in items if item not in self.dealt]
