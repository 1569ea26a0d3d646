import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import compare_savings
from benchmarks.false_verdicts import BOUND, SHAPES, false_verdicts, run_test
from referee.games import load_game
from referee.render.verdict import keeping_sign
from referee.standings.sequential import PURSES, BettingTest


def test_the_gambler_starts_with_one():
    assert sum(PURSES) == pytest.approx(1)


@pytest.mark.parametrize("shape", SHAPES)
def test_equal_bots_rarely_get_a_verdict(shape):
    assert false_verdicts(SHAPES[shape], trials=100, boards=200) <= 6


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


def test_a_verdict_is_final():
    with pytest.raises(ValueError, match="over"):
        run_test([1] * 99, bound=1).add(-1)


@given(st.lists(st.integers(-4, 12), min_size=1, max_size=60), st.sampled_from([1, -1]), st.integers(1, 4))
def test_the_verdict_and_the_printed_figures_agree(differences, side, repeats):
    test = run_test([side * difference for difference in differences] * repeats, bound=10)
    low, high = map(keeping_sign, test.interval())
    assert low <= keeping_sign(test.mean) <= high
    assert test.verdict == ("better" if low > 0 else "worse" if high < 0 else "undecided")
    assert low != 0 != high


def test_a_small_real_change_takes_a_fifth_of_the_matches_that_counting_wins_does():
    game, change = load_game("oh-well"), compare_savings.CHANGES["ducks with its lowest loser"]
    old, new = (compare_savings.play(game, compare_savings.load_bot(*edit), 120) for edit in ((), change))
    rng = np.random.default_rng(1)
    needed = np.median(
        [run_test(rng.choice(new[0] - old[0], 5000).tolist(), BOUND).samples for _ in range(21)]
    )
    wins = (
        (rng.choice(new[1], 5 * int(needed)) * 1 - rng.choice(old[1], 5 * int(needed))) for _ in range(21)
    )
    assert needed < 1000
    assert sum(run_test(differences.tolist(), 1).verdict != "undecided" for differences in wins) <= 10
