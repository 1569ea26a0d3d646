"""Do the table's 95% intervals cover the truth? Seeded leagues of bots whose ratings are known.

python -m benchmarks.simulated_leagues [LEAGUES]
"""

import math
import sys
from typing import NamedTuple

import numpy as np

from referee.records.entrant import Entrant
from referee.stats.ranking import build_standings

ELO = 400 / math.log(10)


class League(NamedTuple):
    """`shared` is the chance that a match reuses its set's luck, which is held by the `bot` or the `seat`.

    Luck that stays with a bot makes a set's matches agree. Luck that stays with a seat, as good cards
    do, makes them cancel out.
    """

    bots: int = 4
    sets: int = 10
    table: int = 4
    spread: float = 100  # the standard deviation of the true ratings
    shared: float = 0.5
    held_by: str = "bot"


def entrants(bots):
    return [Entrant(bot, f"bot{bot:03}", "file", "bot.py", "bot.py", f"{bot:064x}") for bot in range(bots)]


def play(league, ratings, rng):
    """Seat results. Finishing in order of strength plus Gumbel noise is exactly Bradley-Terry by pairs."""
    size, sets = league.table, league.sets
    tables, waiting = [], []
    while len(tables) < sets:
        if len(waiting) < size:
            waiting += [bot for bot in rng.permutation(league.bots).tolist() if bot not in waiting]
        tables.append(waiting[:size])
        del waiting[:size]
    # From here on, arrays are by set, match and seat.
    rotations = (np.arange(size) + np.arange(size)[:, None]) % size
    bots = np.array(tables)[:, rotations]
    sets_luck = rng.gumbel(size=(sets, size))
    sets_luck = sets_luck[:, rotations] if league.held_by == "bot" else sets_luck[:, None, :]
    luck = np.where(rng.random((sets, size, 1)) < league.shared, sets_luck, rng.gumbel(size=bots.shape))
    places = 1 + np.argsort(np.argsort(-(ratings[bots] / ELO + luck)))
    for index, (bot, place) in enumerate(zip(bots.ravel().tolist(), places.ravel().tolist(), strict=True)):
        yield index // size + 1, index // size**2 + 1, bot, place, 120 - 15 * place, 150, 3000, 90, 0


def coverage(league, leagues, seed=1):
    """The share of ratings given an interval, and the share of those intervals that hold the truth."""
    rng = np.random.default_rng(seed)
    given = covered = 0
    for _ in range(leagues):
        ratings = rng.normal(0, league.spread, league.bots)
        ratings -= ratings.mean()
        for row in build_standings("simulated", entrants(league.bots), play(league, ratings, rng)).rows:
            if row.rating_low is not None:
                given += 1
                covered += row.rating_low <= ratings[row.entrant.id] <= row.rating_high
    return given / (leagues * league.bots), covered / max(given, 1)


CASES = [
    League(sets=10),
    League(sets=100),
    League(sets=10, held_by="seat"),
    League(sets=100, held_by="seat"),
    League(sets=10, shared=1),
    League(sets=100, shared=1),
    League(sets=10, shared=0),
    League(sets=3),
    League(sets=5),
    League(sets=10, spread=400),
    League(sets=100, spread=400),
    League(bots=2, table=2, sets=10),
    League(bots=20, sets=50),
    League(bots=100, sets=125),
    League(bots=20, sets=500),
]


def main(leagues=1000):
    print("| bots | sets | spread | shared luck | intervals given | cover the truth |\n" + "|---:" * 6 + "|")
    for league in CASES:
        # A large league has as many intervals as many small ones.
        given, covered = coverage(league, max(1, leagues * 4 // max(4, league.bots)))
        luck = f"{league.shared:.0%}, by {league.held_by}" if league.shared else "none"
        cells = [league.bots, league.sets, league.spread, luck, f"{given:.0%}", f"{covered:.1%}"]
        print("| " + " | ".join(map(str, cells)) + " |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
