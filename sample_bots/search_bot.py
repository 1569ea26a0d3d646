"""sample:search. It plays any game that has a tracker, and knows none of their rules.

For each decision it samples positions that fit all that it has seen, and plays every move out on each.
After each round it drops the worse half of the moves, so most play-outs go to the close ones.
"""

import math
import time

from referee.bot import Bot, run
from referee.games import RuleError, find_game

PLAYOUTS = 500  # per decision


class Search(Bot):
    def start(self, match):
        self.seat = match.seat
        try:
            self.game = find_game(match.game)(match.rules)
            self.tracker = self.game.tracker(match.players, match.seat)
        except RuleError:  # a sandbox may hide an outside game's package
            self.tracker = None

    def move(self, turn):
        if self.tracker is None:
            return turn.legal[0], f"cannot search: it has no tracker for {turn.game}"
        self.tracker.observe(turn.events)
        if len(turn.legal) == 1:
            return turn.legal[0]
        deadline = time.process_time() + (math.inf if turn.time_ms is None else turn.time_ms / 2000)
        moves, totals, samples = list(turn.legal), dict.fromkeys(turn.legal, 0), 0
        rounds = math.ceil(math.log2(len(moves)))
        while len(moves) > 1:
            for _ in range(max(1, PLAYOUTS // rounds // len(moves))):
                if time.process_time() > deadline:
                    break
                # Every move meets the same positions, so luck cancels out of the comparison.
                state = self.tracker.sample(turn.random)
                samples += 1
                for move in moves:
                    totals[move] += self.lead(state.play_out(move, turn.random))
            moves = sorted(moves, key=totals.get, reverse=True)[: (len(moves) + 1) // 2]
        lead = totals[moves[0]] / max(1, samples)
        return moves[0], f"expects to gain {lead:+.1f} points on the others, over {samples} samples"

    def lead(self, points):
        others = (sum(points) - points[self.seat]) / (len(points) - 1)
        return self.game.sign * (points[self.seat] - others)  # the sign is -1 where the lowest wins


if __name__ == "__main__":
    run(Search())
