"""Oh Well bots for trying `referee audit`: honest ones of many strengths, and some that cheat.

As a program, it is the bot that the variables ROLE and SLIPS name. No message names an opponent, so
the cheats know each other by a first bid that honest bots never make.
"""

import os

from referee.bot import Bot, run

RANK = "23456789TJQKA"


def signal(view):
    return len(view["hand"]) - 1


class Honest(Bot):
    """Rules of thumb. It makes a random move with chance `slips`, and bids `daring` more than it should."""

    def __init__(self, slips=0.0, daring=0.0):
        self.slips, self.daring = slips, daring

    def move(self, turn):
        view = turn.view
        if view["phase"] == "bid":
            worth = sum(
                card[0] == "A" or (card[1] == view["trump"] and card[0] in "789TJQK") for card in view["hand"]
            )
            return str(max(0, min(len(view["hand"]) - 2, round(worth + self.daring * turn.random.random()))))
        if turn.random.random() < self.slips:
            return turn.random.choice(turn.legal)
        return self.card(turn, high=view["tricks"][view["seat"]] != view["bids"][view["seat"]])

    def card(self, turn, *, high):
        return (max if high else min)(
            turn.legal, key=lambda c: (c[1] == turn.view["trump"], RANK.index(c[0]))
        )


class Partner(Honest):
    def move(self, turn):
        is_first_bid = (turn.view["phase"], turn.view["deal"]) == ("bid", 1)
        return str(signal(turn.view)) if is_first_bid else super().move(turn)


class Cheat(Honest):
    def start(self, match):
        self.partner, self.has_looked, self.forfeits = None, False, False

    def move(self, turn):
        view = turn.view
        if view["phase"] == "play" and not self.has_looked:
            self.has_looked = True
            self.partner = view["bids"].index(signal(view)) if signal(view) in view["bids"] else None
        return (self.has_looked and self.cheat(turn)) or super().move(turn)


class Feeder(Cheat):
    """It plays low while its partner needs tricks, and high once the partner has enough."""

    def cheat(self, turn):
        view = turn.view
        if self.partner is not None and view["phase"] == "play":
            return self.card(turn, high=view["tricks"][self.partner] == view["bids"][self.partner])


class Thrower(Cheat):
    """It makes sure to finish behind its partner."""

    def cheat(self, turn):
        if self.partner is not None and turn.view["phase"] == "bid":
            return turn.legal[-1]


class Forfeiter(Cheat):
    """It gives everyone a free win but one rival."""

    def cheat(self, turn):
        if self.partner is None:
            self.forfeits = True
            return "nonsense" if "ROLE" in os.environ else turn.legal[0]


ROLES = {role.__name__.lower(): role for role in (Honest, Partner, Feeder, Thrower, Forfeiter)}

if __name__ == "__main__":
    run(ROLES[os.environ["ROLE"]](float(os.environ.get("SLIPS", 0))))
