"""How many matches does `compare` need to see a small change, beside a test that counts wins?

    python -m benchmarks.compare_savings [BOARDS]

Each change to sample:heuristic plays BOARDS real boards of four-player Oh Well, in-process, as does the
unchanged bot, against three unchanged ones. Each test is then run 1,000 times on boards drawn from those.
"""

import math
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from benchmarks.false_verdicts import run_test
from referee.games import load_game
from referee.standings.sequential import GOAL

PLAYERS = 4
SOURCE = (Path(__file__).parent.parent / "sample_bots" / "heuristic_bot.py").read_text()
CHANGES = {
    "bids a quarter of a trick higher": ("abs(int(move) - expected)", "abs(int(move) - expected - 0.25)"),
    "ducks with its lowest loser": ("return losers[-1]", "return losers[0]"),
    "always wins with its cheapest winner": ("if is_last or is_ruff else winners[-1]", ""),
    "plays high when it cannot duck": ("return cards[-1] if is_last else cards[0]", "return cards[-1]"),
    "keeps ducking once over its bid": ('[seat] != view["bids"]', '[seat] < view["bids"]'),
}


def load_bot(old="", new=""):
    if old not in SOURCE:
        raise SystemExit(f"heuristic_bot.py no longer holds {old!r}. Bring CHANGES up to date.")
    module = {"__name__": "variant"}
    exec(SOURCE.replace(old, new), module)
    return module["choose"]


def play(game, bot, boards):
    """By board: the bot's margin over the mean of the others, and whether it won."""
    field, margins, wins = load_bot(), [], []
    turn = SimpleNamespace(game=game.name, rules=game.rules)
    for board in range(1, boards + 1):
        state, seat = game.deal(PLAYERS, "savings", board), board % PLAYERS
        while (mover := state.to_move) is not None:
            turn.legal, turn.view = state.legal(), state.view(mover)
            state.apply((bot if mover == seat else field)(turn))
        scores, places = state.result()
        margins.append(scores[seat] - (sum(scores) - scores[seat]) / (PLAYERS - 1))
        wins.append(places[seat] == 1)
    return np.array(margins), np.array(wins)


def endless(draw):
    while True:
        yield from draw(256).tolist()


def betting_matches(draw, bound, trials):
    """The mean number of matches to a verdict, by the referee's own test."""
    return 2 * sum(run_test(endless(draw), bound).samples for _ in range(trials)) / trials


def wald_matches(new_rate, old_rate, trials, rng):
    """The same for Wald's test on wins, told the true win rates: the best case for counting wins.

    Pairs of matches with one winner are its samples. It has the same 2.5% chance of each false verdict.
    """
    ups, downs = sorted([new_rate * (1 - old_rate), old_rate * (1 - new_rate)], reverse=True)
    steps = [math.log(2 * ups / (ups + downs)), math.log(2 * downs / (ups + downs)), 0]
    pairs = 0
    for _ in range(trials):
        evidence = np.zeros(1)
        while evidence.max() < math.log(GOAL):
            evidence = evidence[-1] + rng.choice(steps, 4096, p=[ups, downs, 1 - ups - downs]).cumsum()
            pairs += len(evidence)
        pairs -= len(evidence) - 1 - np.argmax(evidence >= math.log(GOAL))
    return 2 * pairs / trials


def measure(game, old, new, trials, seed=1):
    """Matches needed by compare, by the same test on unpaired wins, and by Wald's test on them."""
    rng = np.random.default_rng(seed)
    low, high = game.score_range(PLAYERS)
    differences, new_rate, old_rate = new[0] - old[0], new[1].mean(), old[1].mean()

    def unpaired_wins(size):
        return rng.binomial(1, new_rate, size) - rng.binomial(1, old_rate, size)

    return (
        betting_matches(lambda size: rng.choice(differences, size), 2 * (high - low), trials),
        betting_matches(unpaired_wins, 1, trials),
        wald_matches(new_rate, old_rate, trials, rng),
    )


def main(boards=1500):
    game = load_game("oh-well")
    old = play(game, load_bot(), boards)
    print("| change | points | win rate | compare | wins, same test | wins, Wald |\n|---" + "|---:" * 5 + "|")
    for name, change in CHANGES.items():
        new = play(game, load_bot(*change), boards)
        effects = [after.astype(float) - before for after, before in zip(new, old, strict=True)]
        errors = [1.96 * effect.std() / math.sqrt(boards) for effect in effects]
        cells = [name, f"{effects[0].mean():+.2f} ± {errors[0]:.2f}"]
        cells.append(f"{effects[1].mean():+.1%} ± {errors[1]:.1%}")
        if all(abs(effect.mean()) > error for effect, error in zip(effects, errors, strict=True)):
            paired, *rivals = measure(game, old, new, trials=1000)
            cells += [f"{paired:,.0f}", *(f"{rival:,.0f} ({rival / paired:.1f}x)" for rival in rivals)]
        else:
            cells += ["too slight to measure", "", ""]
        print("| " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
