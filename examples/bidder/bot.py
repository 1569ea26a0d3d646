"""An Oh Well bot whose bids are learnt by train.py. Its cards are the game's own quick moves.

With no weights.json beside it, or with UNTRAINED=1, it bids as it does before any training.
"""

import json
import os
from pathlib import Path

from referee.bot import Bot, run
from referee.games import find_game

WEIGHTS = Path(__file__).with_name("weights.json")
# It starts by bidding a quarter of its cards, whatever they are.
UNTRAINED = [0.25] * 26


def features(numbers, blocks):
    """From the encoder's numbers: the trumps held, by rank, and then the other cards held, by rank."""
    hand, trump = numbers[blocks["hand"]], list(numbers[blocks["trump"]]).index(1)
    trumps = list(hand[13 * trump : 13 * trump + 13])
    return trumps + [sum(hand[rank::13]) - trumps[rank] for rank in range(13)]


class Bidder(Bot):
    def __init__(self, weights):
        self.weights = weights

    def start(self, match):
        game = find_game(match.game)(match.rules)
        self.encoder = game.encoder(match.players, match.seat)
        self.tracker = game.tracker(match.players, match.seat)

    def move(self, turn):
        self.encoder.observe(turn.events)
        self.tracker.observe(turn.events)
        if turn.view["phase"] != "bid":
            return self.tracker.sample(turn.random).quick_move(turn.random)
        held = features(self.encoder.encode(turn.view), self.encoder.blocks)
        aim = sum(weight * cards for weight, cards in zip(self.weights, held, strict=True))
        return min(turn.legal, key=lambda bid: abs(int(bid) - aim))


if __name__ == "__main__":
    is_trained = WEIGHTS.exists() and not os.environ.get("UNTRAINED")
    run(Bidder(json.loads(WEIGHTS.read_text()) if is_trained else UNTRAINED))
