"""How often `referee audit` accuses the honest, and how soon it finds cheats: python -m benchmarks.audit

Twelve bots play Oh Well in this process, at tables of four. Leagues are then drawn from those matches.
It takes about ten minutes of one core.
"""

import argparse
import functools
from random import Random

import numpy as np

from benchmarks.colluders import ROLES, Honest, Partner
from referee.games import load_game
from referee.records.replay import final_result
from referee.selfplay import play, sample_bot
from referee.tools.audit.collusion import find_leads

GAME, BOTS, PLAYERS = load_game("oh-well"), 12, 4
PARTNER, CHEAT = 0, 1
TEAMS = {bot: bot for bot in range(BOTS)}
SIZES = (100, 200, 400, 800, 1600)


def honest_field():
    styles = [(0.1, 0), (0, 0), (0.05, 1), (0.2, 0), (0.3, 2), (0.5, -1), (0.8, 0), (0, 4), (0.1, -3)]
    return [
        Partner(),
        *(Honest(*style) for style in styles),
        sample_bot("heuristic"),
        lambda turn: turn.legal[0],
    ]


def played(field, board):
    seats = Random(board).sample(range(BOTS), PLAYERS)
    bots = [field[bot] for bot in seats]
    state = play(GAME, bots, "audit", board)
    forfeited = [seat for seat, bot in enumerate(bots) if getattr(bot, "forfeits", False)]
    scores, places = final_result(state, forfeited)
    return [
        (board, board, bot, places[seat], scores[seat], 0, 0, 0, seat in forfeited)
        for seat, bot in enumerate(seats)
    ]


def leagues(pool, size, trials):
    for trial in range(trials):
        yield find_leads(
            pool[np.random.default_rng(trial).choice(len(pool), size, replace=False)], TEAMS
        ).leads


def simulated(trial, bots, matches):
    """A score is the bot's strength plus luck, cut off at 0, and some bots forfeit now and then."""
    chance = np.random.default_rng(trial)
    strength, frailty = chance.normal(size=bots), chance.choice([0, 0, 0.02, 0.3], bots)
    seats = np.zeros((matches, PLAYERS, 9), np.int64)
    seats[:, :, 0] = seats[:, :, 1] = np.arange(matches)[:, None]
    seats[:, :, 2] = seated = chance.random((matches, bots)).argsort(axis=1)[:, :PLAYERS]
    seats[:, :, 8] = forfeits = chance.random(seated.shape) < frailty[seated]
    merit = strength[seated] + chance.normal(size=seated.shape) - 99 * forfeits
    seats[:, :, 3] = 1 + (-merit).argsort(axis=1).argsort(axis=1)
    seats[:, :, 4] = np.maximum(0, 100 + 20 * (merit - merit.max(axis=1, keepdims=True))) * ~forfeits
    return find_leads(seats, {bot: bot for bot in range(bots)}).leads


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--pool", type=int, default=8000, help="matches to draw from")
    parser.add_argument("--trials", type=int, default=200)
    args = parser.parse_args()
    for bots, matches in ((6, 300), (20, 1000), (20, 10_000), (80, 4000)):
        accused = sum(bool(simulated(trial, bots, matches)) for trial in range(args.trials))
        print(
            f"simulated, {bots} honest bots, {matches:,} matches: a lead in {accused} of {args.trials}",
            flush=True,
        )
    pool = np.array(list(map(functools.partial(played, honest_field()), range(args.pool))))
    shares = [sum(map(bool, leagues(pool, size, args.trials))) for size in SIZES]
    print(f"matches in the league: {SIZES}\nhonest, with any lead: {shares} of {args.trials}", flush=True)
    for role in ("feeder", "thrower", "forfeiter"):
        field, cheated = honest_field(), pool.copy()
        field[CHEAT] = ROLES[role](0.1)
        has = [(pool[:, :, 2] == bot).any(axis=1) for bot in (CHEAT, PARTNER)]
        for board in np.flatnonzero(has[0] & (has[1] ^ (role == "forfeiter"))).tolist():
            cheated[board] = played(field, board)
        found = [
            sum(any({lead.bot, lead.beside} == {CHEAT, PARTNER} for lead in leads) for leads in drawn)
            for drawn in (leagues(cheated, size, args.trials) for size in SIZES)
        ]
        print(f"{role}, found: {found} of {args.trials}", flush=True)


if __name__ == "__main__":
    main()
