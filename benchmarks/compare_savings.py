"""How many matches does `compare` need to see a small change, beside a test that counts wins?

    python -m benchmarks.compare_savings [BOARDS [TRIALS]]

Each change to sample:heuristic plays BOARDS real boards of four-player Oh Well, in-process, as does the
unchanged bot, against three unchanged ones. Each test is then run TRIALS times on boards drawn from those.
"""

import math
import sys

import numpy as np

from benchmarks.boards import CHANGES, OH_WELL, by_deal, by_match, drawn_from, load_bot, play, run_test
from referee.stats.comparison import Comparison
from referee.stats.sequential import GOAL, BettingTest

MOST_BOARDS = 10_000  # in one trial of a slight change
SLIGHT_TRIALS = 10  # times fewer, as each takes long


def matches_needed(make_test, draw, trials, most=None):
    """The mean number of matches to a verdict, and the number of trials that had none by `most` boards."""
    tests = [run_test(make_test(), draw(), most) for _ in range(trials)]
    return 2 * np.mean([test.samples for test in tests]), sum(test.verdict == "undecided" for test in tests)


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


def wins_of(records):
    return np.array([record.places[record.board % OH_WELL.players] == 1 for record in records], int)


def with_error(values, spec):
    return f"{np.mean(values):+{spec}} ± {1.96 * np.std(values) / math.sqrt(len(values)):{spec}}"


def measure(new, old, trials):
    """A row's cells, and for a change whose win rate is known, the matches that each test needs."""
    rng = np.random.default_rng(1)
    boards = {"deal": by_deal(new, old), "match": by_match(new, old)}
    wins = wins_of(new) - wins_of(old)
    cells = [with_error([difference for difference, _ in boards["deal"]], ".2f"), with_error(wins, ".1%")]
    is_slight = abs(np.mean(boards["match"])) < 1
    needed = []
    for by, pool in boards.items():
        matches, undecided = matches_needed(
            lambda by=by: Comparison.of(OH_WELL, by).test,
            lambda pool=pool: drawn_from(pool, rng),
            trials // SLIGHT_TRIALS if is_slight else trials,
            MOST_BOARDS,
        )
        cells.append(f"{'over ' if undecided else ''}{matches:,.0f}")
        needed.append(matches)
    if is_slight:
        return [*cells, "", ""], None

    def unpaired_wins():
        pairs = zip(
            drawn_from(wins_of(new).tolist(), rng), drawn_from(wins_of(old).tolist(), rng), strict=True
        )
        return ([one - other] for one, other in pairs)

    rivals = [
        matches_needed(lambda: BettingTest(1), unpaired_wins, trials)[0],
        wald_matches(wins_of(new).mean(), wins_of(old).mean(), trials, rng),
    ]
    return cells + [f"{rival:,.0f} ({rival / needed[0]:.1f}x)" for rival in rivals], needed + rivals


def main(boards=3000, trials=400):
    old = play(OH_WELL, load_bot(), boards)
    print("| change | points | win rate | by deal | by match | wins, same test | wins, Wald |")
    print("|---" + "|---:" * 6 + "|")
    totals = np.zeros(4)
    for name, change in CHANGES.items():
        cells, needed = measure(play(OH_WELL, load_bot(*change), boards), old, trials)
        totals += needed or 0
        print("| " + " | ".join([name, *cells]) + " |", flush=True)
    ratios = ", ".join(f"{total / totals[0]:.1f}" for total in totals[1:])
    print(f"\nThe changes of over a point together; the last three columns over the first: {ratios}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
