"""How often does `compare` call one of two equally strong bots better or worse?

python -m benchmarks.false_verdicts [TRIALS [BOARDS]]
"""

import sys

import numpy as np

from referee.standings.sequential import BettingTest

BOUND = 244  # four-player Oh Well to 100 points


def rare_loss(size, one_in, noise=0):
    """Small gains, paid for exactly by a rare loss."""

    def draw(rng, boards):
        gains = size / (one_in - 1) + rng.uniform(-noise, noise, boards)
        return np.where(rng.random(boards) < 1 / one_in, -size, gains)

    return draw


# Each draws differences whose true mean is 0.
SHAPES = {
    "bell-shaped, deviation 20": lambda rng, boards: rng.normal(0, 20, boards).round(),
    "the same on 9 boards in 10": lambda rng, boards: rng.normal(0, 20, boards) * (rng.random(boards) < 0.1),
    "the bound, either way": lambda rng, boards: rng.choice([-BOUND, BOUND], boards),
    "a loss of 120 on 1 board in 50, with noise": rare_loss(120, 50, noise=30),
    "a loss of 244 on 1 board in 20": rare_loss(BOUND, 20),
    "a loss of 244 on 1 board in 200": rare_loss(BOUND, 200),
}


def run_test(differences, bound):
    test = BettingTest(bound)
    for difference in differences:
        test.add(difference)
        if test.verdict != "undecided":
            break
    return test


def false_verdicts(draw, trials, boards, seed=1):
    rng = np.random.default_rng(seed)
    return sum(run_test(draw(rng, boards).tolist(), BOUND).verdict != "undecided" for _ in range(trials))


def main(trials=1000, boards=1000):
    print(f"| differences | false verdicts in {trials:,} |\n|---|---:|")
    for name, draw in SHAPES.items():
        print(f"| {name} | {false_verdicts(draw, trials, boards)} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
