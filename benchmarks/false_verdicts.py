"""How often does `compare` call one of two equally strong bots better or worse?

    python -m benchmarks.false_verdicts [TRIALS [BOARDS]]

A trial stops at its verdict, or after BOARDS boards. First come made-up differences, then real bots.
"""

import sys

import numpy as np

from benchmarks.boards import CHANGES, OH_WELL, by_deal, drawn_from, load_bot, play, run_test
from referee.stats.comparison import Comparison
from referee.stats.sequential import ABOVE, BELOW

MATCH_BOUND, DEAL_BOUND = 244, 112 / 3  # four-player Oh Well to 100 points
DEALS = 8
REAL_BOARDS = 1000


def rare_loss(size, one_in, noise=0):
    """Small gains, paid for exactly by a rare loss."""

    def draw(rng, shape, bound):
        gains = size / (one_in - 1) + rng.uniform(-noise, noise, shape)
        return bound * np.where(rng.random(shape) < 1 / one_in, -size, gains)

    return draw


def bell(rng, shape, bound):
    return rng.normal(0, bound / 12, shape).round()


# Each draws differences whose true mean is 0: a row for each board, and a column for each bet on it.
SHAPES = {
    "bell-shaped": bell,
    "the same, but 0 nine times in ten": lambda rng, shape, _: (
        bell(rng, shape, _) * (rng.random(shape) < 0.1)
    ),
    "the bound, either way": lambda rng, shape, bound: rng.choice([-bound, bound], shape),
    "a loss of half the bound once in 50, with noise": rare_loss(0.5, 50, noise=0.12),
    "a loss of the bound once in 20": rare_loss(1, 20),
    "a loss of the bound once in 200": rare_loss(1, 200),
}


def early_gains(rng, shape, bound):
    return bell(rng, shape, bound) + np.repeat([5, -5], DEALS // 2)


def ends_when_ahead(rng, shape, bound):
    rows = rng.choice([-10, 10], shape)
    return [row[: 1 + np.argmax([*(row.cumsum()[:-1] > 0), True])] for row in rows]


def all_deals_alike(rng, shape, bound):
    return np.repeat(rng.choice([-14, 0, 14], (shape[0], 1), p=[0.05, 0.9, 0.05]), DEALS, axis=1)


def rare_lost_match(rng, shape, bound):
    return np.repeat(np.where(rng.random((shape[0], 1)) < 1 / 40, -14, 14 / 39), DEALS, axis=1)


DEAL_SHAPES = {
    "gains in the first four deals, and loses as much in the last four": early_gains,
    "the match ends as soon as NEW is ahead": ends_when_ahead,
    "all deals of a board alike, either way": all_deals_alike,
}
# What judging by deal does not promise to get right, as the deals are neither independent nor even.
OUTSIDE_THE_PROMISE = {"steady gains, paid for by losing every deal of 1 match in 40": rare_lost_match}


def false_verdicts(draw, by, trials, boards, seed=1):
    rng = np.random.default_rng(seed)
    shape, bound = ((boards, DEALS), DEAL_BOUND) if by == "deal" else ((boards, 1), MATCH_BOUND)
    tests = (
        run_test(Comparison.of(OH_WELL, by).test, (row.tolist() for row in draw(rng, shape, bound)))
        for _ in range(trials)
    )
    return sum(test.verdict != "undecided" for test in tests)


def careless(turn, usual=load_bot()):  # noqa: B008
    return turn.random.choice(turn.legal) if turn.random.random() < 0.05 else usual(turn)


def moody(turn, usual=load_bot()):  # noqa: B008
    if not hasattr(turn, "plays_at_random"):
        turn.plays_at_random = turn.random.random() < 0.2
    return turn.random.choice(turn.legal) if turn.plays_at_random else usual(turn)


def fragile(turn, usual=load_bot()):  # noqa: B008
    return None if turn.random.random() < 0.0005 else usual(turn)


COPIES = {
    "two copies that make 1 move in 20 at random": careless,
    "two copies that play 1 match in 5 at random": moody,
    "two copies that forfeit 1 match in 20": fragile,
}


def misses(pool, trials, boards, seed=1):
    """In how many trials the interval ever leaves out the mean of the pool that the boards come from."""
    rng = np.random.default_rng(seed)
    per_deal = sum(map(sum, pool)) / sum(map(len, pool))

    def is_missed():
        test, source = Comparison.of(OH_WELL, "deal").test, drawn_from(pool, rng)
        for _ in range(boards):
            test.add(*next(source))
            truth = round(per_deal, 12) * test.bets / test.samples
            if test.shows(ABOVE, truth) or test.shows(BELOW, truth):
                return True
        return False

    return sum(is_missed() for _ in range(trials))


def real_pools(boards):
    for name, bot in COPIES.items():
        pool = by_deal(play(OH_WELL, bot, boards, "new"), play(OH_WELL, bot, boards, "old"))
        # Either copy could have had either match, and with both orders the pool's mean is exactly 0.
        yield name, pool + [[-difference for difference in board] for board in pool]
    old = play(OH_WELL, load_bot(), boards)
    for name in list(CHANGES)[:2]:
        yield f"{name}, against the original", by_deal(play(OH_WELL, load_bot(*CHANGES[name]), boards), old)


def main(trials=500, boards=500):
    print(f"False verdicts in {trials:,}\n\n| differences | by deal | by match |\n|---|---:|---:|")
    for name, draw in {**SHAPES, **DEAL_SHAPES, **OUTSIDE_THE_PROMISE}.items():
        by_match = false_verdicts(draw, "match", trials, boards) if name in SHAPES else ""
        print(f"| {name} | {false_verdicts(draw, 'deal', trials, boards)} | {by_match} |", flush=True)
    print("\n| real bots, by deal | the interval ever left out the truth |\n|---|---:|")
    for name, pool in real_pools(REAL_BOARDS):
        print(f"| {name} | {misses(pool, trials, boards)} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
