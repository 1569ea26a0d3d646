"""sample:montecarlo with blunders planted at Oh Well. Each has a note that begins with "planted"."""

import runpy
from pathlib import Path

from referee.bot import run

SAMPLE = runpy.run_path(str(Path(__file__).resolve().parent.parent / "sample_bots" / "montecarlo_bot.py"))
SAMPLES = 40


class Blunderer(SAMPLE["MonteCarlo"]):
    """In each match it bids 3 too many once, and plays one card that its search finds 4 points worse."""

    def start(self, match):
        super().start(match)
        self.to_plant = {"bid", "play"}

    def move(self, turn):
        reply, phase = super().move(turn), turn.view["phase"]
        move = reply[0] if isinstance(reply, tuple) else reply
        if phase not in self.to_plant or len(turn.legal) == 1:
            return reply
        # The bid comes in the second deal, so that the two blunders do not share one.
        if phase == "bid":
            blunder = str(int(move) + 3) if turn.view["deal"] == 2 else None
        else:
            blunder = self.bad_card(turn, move) if turn.view["deal"] != 2 else None
        if blunder not in turn.legal:
            return reply
        self.to_plant.remove(phase)
        return blunder, f"planted {phase}"

    def bad_card(self, turn, best):
        deals = self.player.sample_deals(turn.view, turn.random)
        deals = [next(deals) for _ in range(SAMPLES)]
        means = {
            card: sum(self.player.play_out(turn.view, deal, card) for deal in deals) / SAMPLES
            for card in turn.legal
        }
        worst = min(means, key=means.get)
        return worst if means[best] - means[worst] >= 4 else None


if __name__ == "__main__":
    run(Blunderer())
