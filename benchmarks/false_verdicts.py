"""How often does `compare` call one of two equally strong bots better or worse?

    python -m benchmarks.false_verdicts [TRIALS [BOARDS]]

A trial stops at its verdict, or after BOARDS boards. First come made-up differences, then real bots.
"""

import functools
import itertools
import sys

import numpy as np

from benchmarks.boards import CHANGES, OH_WELL, by_deal, drawn_from, load_bot, play, run_test
from referee.stats.comparison import Comparison, DealScorer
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
    "steady gains, paid for by losing every deal of 1 match in 40": rare_lost_match,
}


def false_verdicts(draw, by, trials, boards, seed=1):
    rng, scorer = np.random.default_rng(seed), DealScorer(OH_WELL)
    shape, bound = ((boards, DEALS), DEAL_BOUND) if by == "deal" else ((boards, 1), MATCH_BOUND)

    def board(row):
        """OLD is level with the field in every deal of its own match, however soon NEW's ends."""
        return scorer.weigh(row.tolist(), [0] * DEALS) if by == "deal" else row.tolist()

    tests = (
        run_test(Comparison.of(OH_WELL, by).test, map(board, draw(rng, shape, bound))) for _ in range(trials)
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


def misses(draw, truth, trials, boards):
    """In how many trials the interval ever leaves out the true mean of the boards that `draw` gives."""

    def is_missed():
        test = Comparison.of(OH_WELL, "deal").test
        for board in itertools.islice(draw, boards):
            test.add(*board)
            if test.shows(ABOVE, truth) or test.shows(BELOW, truth):
                return True
        return False

    return sum(is_missed() for _ in range(trials))


def mean_of(pool):
    return round(np.mean([difference for difference, _ in pool]), 9)


def swapped(pool):
    return [(-difference, risks[::-1]) for difference, risks in pool]


def with_crashes(pool, rng):
    """NEW forfeits just often enough to cancel its lead."""
    lead = mean_of(pool)
    rate = lead / (lead + np.mean([risks[0] for _, risks in pool]))
    for difference, risks in drawn_from(pool, rng):
        yield (-risks[0], (risks[0], None)) if rng.random() < rate else (difference, risks)


def real_boards(boards, seed=1):
    """Each case's name, its endless boards, and their true mean."""
    rng = functools.partial(np.random.default_rng, seed)
    for name, bot in COPIES.items():
        pool = by_deal(play(OH_WELL, bot, boards, "new"), play(OH_WELL, bot, boards, "old"))
        # Either copy could have had either match, and with both orders the pool's mean is exactly 0.
        yield name, drawn_from(pool + swapped(pool), rng()), 0
    old = play(OH_WELL, load_bot(), boards)
    for name in list(CHANGES)[:2]:
        pool = by_deal(play(OH_WELL, load_bot(*CHANGES[name]), boards), old)
        yield f"{name}, against the original", drawn_from(pool, rng()), mean_of(pool)
        yield "the same, but crashes cancel the original's lead", with_crashes(swapped(pool), rng()), 0


def main(trials=500, boards=500):
    print(f"False verdicts in {trials:,}\n\n| differences | by deal | by match |\n|---|---:|---:|")
    for name, draw in {**SHAPES, **DEAL_SHAPES}.items():
        by_match = false_verdicts(draw, "match", trials, boards) if name in SHAPES else ""
        print(f"| {name} | {false_verdicts(draw, 'deal', trials, boards)} | {by_match} |", flush=True)
    print("\n| real bots, by deal | the interval ever left out the truth |\n|---|---:|")
    for name, draw, truth in real_boards(REAL_BOARDS):
        print(f"| {name} | {misses(draw, truth, trials, boards)} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
