import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks import boards
from benchmarks.false_verdicts import DEAL_SHAPES, SHAPES, false_verdicts
from benchmarks.false_verdicts import MATCH_BOUND as BOUND
from referee.runs.compare.text import keeping_sign
from referee.stats.comparison import Comparison
from referee.stats.sequential import ABOVE, BELOW, BettingTest, ForfeitTest


def run_test(differences, bound):
    return boards.run_test(BettingTest(bound), ([difference] for difference in differences))


@pytest.mark.parametrize("test", [BettingTest, ForfeitTest])
def test_the_gambler_starts_with_at_most_one(test):
    assert 0.89 < sum(test.purses) < 1 + 1e-9


@pytest.mark.parametrize(
    ("shape", "by"),
    [(shape, "match") for shape in SHAPES] + [(shape, "deal") for shape in SHAPES | DEAL_SHAPES],
)
def test_equal_bots_rarely_get_a_verdict(shape, by):
    assert false_verdicts((SHAPES | DEAL_SHAPES)[shape], by, trials=40, boards=60) <= 4


@pytest.mark.parametrize("side", [ABOVE, BELOW])
@pytest.mark.parametrize(("lead", "cost"), [(3, 120), (1, 120), (3, 240)])
def test_a_verdict_waits_until_a_forfeit_rate_that_would_cancel_the_lead_is_ruled_out(lead, cost, side):
    """Only the leader's risk counts."""
    test = boards.run_test(ForfeitTest(37), [(side * lead, (cost, 1000)[::side])] * 2000)
    assert test.shows(side, 0)
    assert 0.018 < (1 - lead / (lead + cost)) ** test.samples < 0.025


def test_crashes_that_cancel_a_lead_rarely_give_a_verdict_though_some_cost_little():
    rng = np.random.default_rng(1)

    def board():
        cost = rng.choice([60, 180])
        return (-cost, (cost, None)) if rng.random() < 0.1 else (120 / 9, (cost, 120))

    tests = [boards.run_test(ForfeitTest(37), (board() for _ in range(100))) for _ in range(400)]
    assert sum(test.verdict == "better" for test in tests) <= 14


def test_forfeits_that_cost_more_than_an_average_board_count_in_full():
    test = ForfeitTest(37)
    for board in ([(5, (100, 100))] * 49 + [(-245, (245, None))]) * 40:
        test.add(*board)
        assert test.verdict == "undecided"


@pytest.mark.parametrize(("difference", "expected"), [(1, "better"), (-1, "worse")])
def test_even_the_clearest_case_needs_odds_of_40_to_1(difference, expected):
    test = run_test([difference] * 99, bound=1)
    assert test.verdict == expected
    assert 40 <= 2**test.samples <= 128


def test_steady_small_gains_prove_nothing_while_one_disaster_could_undo_them():
    assert run_test([1] * BOUND, BOUND).verdict == "undecided"
    assert run_test([1] * 10 * BOUND, BOUND).verdict == "better"


def test_a_real_difference_is_found_and_its_interval_holds_the_truth():
    rng = np.random.default_rng(1)
    tests = [run_test(rng.normal(-8, 20, 1000).round().tolist(), BOUND) for _ in range(30)]
    assert {test.verdict for test in tests} == {"worse"}
    assert all(low < -8 < high < 0 for low, high in map(BettingTest.interval, tests))


def test_a_loss_beyond_the_bound_counts_in_full():
    differences = [1] * 5 + [-1000] + [1] * 900
    test = run_test(differences, bound=1)
    assert (test.verdict, test.bound) == ("undecided", 1000)
    assert test.mean == pytest.approx(np.mean(differences))
    assert test.interval() == pytest.approx(run_test(differences, bound=1000).interval())


@pytest.mark.parametrize("kind", [BettingTest, ForfeitTest])
def test_a_mean_is_ruled_out_just_when_it_is_outside_the_interval(kind):
    test = kind(10)
    for difference in np.random.default_rng(1).integers(-4, 10, 80).tolist():
        test.add(difference, (4, 12))
    low, high = test.interval()
    assert test.shows(ABOVE, low - 0.001) and not test.shows(ABOVE, low + 0.001)
    assert test.shows(BELOW, high + 0.001) and not test.shows(BELOW, high - 0.001)


@settings(max_examples=30, deadline=None)
@given(st.lists(st.integers(-4, 12), min_size=1, max_size=60), st.sampled_from([1, -1]), st.integers(1, 4))
def test_the_verdict_and_the_printed_figures_agree(differences, side, repeats):
    test = run_test([side * difference for difference in differences] * repeats, bound=10)
    low, high = map(keeping_sign, test.interval())
    assert low <= keeping_sign(test.mean) <= high
    assert test.verdict == ("better" if low > 0 else "worse" if high < 0 else "undecided")
    assert low != 0 != high


@pytest.mark.slow
def test_judging_a_real_change_by_deal_takes_far_fewer_boards():
    change = boards.CHANGES["ducks with its lowest loser"]
    old, new = (boards.play(boards.OH_WELL, boards.load_bot(*edit), 120) for edit in ((), change))
    rng = np.random.default_rng(1)

    def needed(by, pool):
        tests = (Comparison.of(boards.OH_WELL, by).test for _ in range(21))
        return np.median(
            [boards.run_test(test, boards.drawn_from(pool, rng), 3000).samples for test in tests]
        )

    assert 1.5 * needed("deal", boards.by_deal(new, old)) < needed("match", boards.by_match(new, old))
