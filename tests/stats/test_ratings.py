import itertools
import math
import random
import tracemalloc

import choix
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from benchmarks import simulated_leagues
from benchmarks.simulated_leagues import League, coverage, play
from referee.records.match import SeatResult
from referee.stats.ranking import build_standings
from referee.stats.ratings import ELO, PRIOR_PRECISION, t_quantile
from tests.stats.results import entrants, in_order, render, results, standings


def by_name(table):
    return {row.entrant.name: row for row in table.rows}


def simulate(league, ratings=None, seed=1):
    rng = np.random.default_rng(seed)
    ratings = rng.normal(0, league.spread, league.bots) if ratings is None else np.array(ratings)
    return simulated_leagues.entrants(league.bots), list(play(league, ratings, rng))


def test_ratings_agree_with_choix_on_an_uneven_schedule_with_ties():
    chance, matches, comparisons = random.Random(1), [], []
    for _ in range(150):
        bots = chance.sample([*range(4)] if chance.random() < 0.6 else [*range(8)], 3)
        merits = {bot: round(chance.gauss(bot / 3, 1)) for bot in bots}
        matches.append({bot: 1 + sum(other > merits[bot] for other in merits.values()) for bot in bots})
        for one, other in itertools.permutations(bots, 2):
            # choix knows no ties, so count everything twice: a tie is then one win each.
            comparisons += [(one, other)] * ((merits[one] > merits[other]) + (merits[one] >= merits[other]))
    rows = by_name(standings("abcdefgh", matches))
    ours = [rows[name].rating for name in "abcdefgh"]
    assert ours == pytest.approx(
        ELO * choix.opt_pairwise(8, comparisons, PRIOR_PRECISION, tol=1e-9), abs=0.01
    )
    assert ours == pytest.approx(ELO * choix.ilsr_pairwise(8, comparisons), abs=5)  # with no prior at all


def test_400_points_are_ten_to_one_odds():
    winner, loser = standings("ab", [in_order(0, 1)] * 10_000 + [in_order(1, 0)] * 1000).rows
    assert (winner.rating, loser.rating) == pytest.approx((200, -200), abs=0.1)


@pytest.mark.parametrize("freedom", [1.9, 2, 2.1, 2.7, 3, 4.5, 9, 12, 24, 99, 250])
def test_students_t_agrees_with_scipy(freedom):
    assert t_quantile(freedom) == pytest.approx(stats.t.ppf(0.975, freedom), rel=0.006)


@pytest.mark.parametrize(
    ("league", "leagues"),
    [
        (League(sets=10), 250),
        (League(sets=10, held_by="seat"), 250),
        (League(sets=100), 250),
    ],
)
def test_intervals_cover_the_truth(league, leagues):
    given, covered = coverage(league, leagues)
    assert given == 1
    assert 0.93 <= covered <= 0.98


def test_a_set_is_one_sample():
    matches = [in_order(0, 1)] * 30 + [in_order(1, 0)] * 20
    fourfold = [match for match in matches for _ in range(4)]
    once, in_sets, apart = (
        table.rows[0].rating_high - table.rows[0].rating
        for table in (standings("ab", matches), standings("ab", fourfold, 4), standings("ab", fourfold))
    )
    assert in_sets == pytest.approx(once, rel=0.03)
    assert apart == pytest.approx(once / 2, rel=0.1)


@pytest.mark.parametrize("sets", [1, 2])
def test_there_is_no_interval_before_three_sets(sets):
    table = standings("abc", [in_order(0, 1, 2), in_order(1, 0, 2), in_order(0, 2, 1)] * sets, 3)
    assert [(row.rating_low, row.rating_high) for row in table.rows] == [(None, None)] * 3
    assert [gap.margin for gap in table.unseparated] == [None, None]


def test_a_clean_sweep_is_finite_with_a_wide_interval():
    table = standings("abc", [in_order(0, 1, 2), in_order(0, 2, 1)] * 30, 3)
    best = table.rows[0]
    assert 0 < best.rating_low < best.rating - 100 < best.rating < 1000
    assert [gap.separated for gap in table.gaps] == [True, False]


def test_a_short_clean_sweep_separates_nobody():
    assert not standings("ab", [in_order(0, 1)] * 5).gaps[0].separated


def test_all_ties_share_a_rank_and_still_have_some_doubt():
    table = standings("abc", [{0: 1, 1: 1, 2: 1}] * 30, 3)
    assert [(row.rank, row.rating, row.wins) for row in table.rows] == [(1, 0, 30)] * 3
    assert all(row.rating_high > 1 for row in table.rows)
    assert [gap.more_matches for gap in table.unseparated] == [None, None]


def test_equal_records_share_a_rank():
    table = standings("abcd", [in_order(3, 1, 2, 0), in_order(3, 2, 1, 0)] * 5)
    assert [(row.rank, row.entrant.name) for row in table.rows] == [(1, "d"), (2, "b"), (2, "c"), (4, "a")]


def test_an_easy_schedule_does_not_flatter():
    def record(one, other, wins, losses):
        return [in_order(one, other)] * wins + [in_order(other, one)] * losses

    table = standings(["strong", "bully", "weak"], record(0, 1, 20, 10) + record(1, 2, 180, 20))
    assert [row.entrant.name for row in table.rows] == ["strong", "bully", "weak"]
    assert table.rows[0].mean_place > table.rows[1].mean_place


def test_the_order_of_matches_and_of_bots_changes_no_rating():
    chance = random.Random(2)
    matches = [in_order(*chance.sample(range(5), 3)) for _ in range(50)]
    mirrored = [{4 - bot: place for bot, place in match.items()} for match in reversed(matches)]
    one, other = standings("abcde", matches), standings("edcba", mirrored)
    assert [(row.entrant.name, row.rank, row.rating) for row in one.rows] == [
        (row.entrant.name, row.rank, row.rating) for row in other.rows
    ]


def test_a_newcomer_has_a_wide_interval_in_an_old_league():
    chance = random.Random(3)
    matches = [in_order(*chance.sample(range(3), 3)) for _ in range(2000)]
    rows = by_name(standings("abcd", [*matches, in_order(3, 0, 1), in_order(0, 3, 1)]))
    assert rows["d"].rating_low is None
    rows = by_name(standings("abcd", matches + [in_order(3, 0, 1), in_order(0, 1, 3)] * 2))
    assert rows["d"].rating_high - rows["d"].rating_low > 600


def test_the_matches_said_to_separate_two_bots_about_do():
    pattern = [in_order(0, 1)] * 11 + [in_order(1, 0)] * 9
    more = standings("ab", pattern).gaps[0].more_matches
    assert not standings("ab", pattern * math.floor(0.7 * (20 + more) / 20)).gaps[0].separated
    assert standings("ab", pattern * math.ceil((20 + more) / 20)).gaps[0].separated


def test_groups_that_never_met_are_not_compared():
    chance = random.Random(4)
    groups = ([0, 1, 2], [3, 4])
    table = standings("abcde", [in_order(*chance.sample(g, len(g))) for g in groups for _ in range(100)])
    assert {row.entrant.name for row in table.rows if row.rating_low is None} == {"d", "e"}
    for gap in table.gaps:
        assert gap.linked == ((gap.upper.entrant.id < 3) == (gap.lower.entrant.id < 3))
        assert gap.linked or not gap.separated
    assert "no chain of opponents links them" in render(table, "table")


def test_an_excluded_bot_leaves_the_others_their_results():
    table = standings("abc", [in_order(2, 0, 1)] * 3 + [in_order(1, 2, 0)], exclude=[2])
    assert [(row.entrant.name, row.matches, row.wins) for row in table.rows] == [("a", 4, 0), ("b", 4, 1)]
    assert table.meetings(0, 1) == (3, 0, 1)
    assert table.rows[0].rating == standings("ab", [in_order(0, 1)] * 3 + [in_order(1, 0)]).rows[0].rating


def test_a_bot_that_has_met_nobody_comes_last_without_a_rating():
    table = standings("abcde", [in_order(2, 3), in_order(1, 4)], exclude=[4])
    assert [(row.rank, row.entrant.name, row.rating is None, row.mean_place) for row in table.rows] == [
        (1, "c", False, 1),
        (2, "d", False, 2),
        (3, "a", True, None),
        (3, "b", True, 1),
    ]


def test_sums_are_exact_across_chunks_and_gaps():
    seats = [(7, 1, 104, 10, 2000, 700, 0), (3, 2, 50, 20, 1000, 90, 0), (90, 3, 0, 0, 0, 0, 2)]
    bots = [entrant for entrant in entrants(map(str, range(100))) if entrant.id in (3, 7, 90)]
    table = build_standings("game", bots, ((3 * match, match, *s) for match in range(3000) for s in seats))
    first, _, last = table.rows
    assert (table.matches, table.decisions, table.meetings(0, 2)) == (3000, 90_000, (3000, 0, 0))
    assert (first.wins, first.mean_score, first.mean_move_ms, first.slowest_move_ms) == (3000, 104, 0.2, 0.7)
    assert (last.forfeits["illegal"], sum(last.forfeits.values()), last.mean_move_ms) == (3000, 3000, None)


@pytest.mark.slow
def test_300_bots_with_few_sets_each_and_200_retired():
    bots, seats = simulate(League(bots=500, sets=500, spread=200))
    table = build_standings("game", bots, seats, exclude=range(300, 500))
    assert len(table.rows) == 300
    assert sum(row.rating or 0 for row in table.rows) == pytest.approx(0, abs=1e-3)
    assert sum(row.rating_low is not None for row in table.rows) > 150
    assert len(render(table, "table").splitlines()) < 320


def test_memory_does_not_grow_with_matches():
    def peak(matches):
        seats = (
            SeatResult(m, m // 4, b, 1 + (b + m) % 4, 0, 0, 0, 0, 0) for m in range(matches) for b in range(4)
        )
        tracemalloc.start()
        try:
            build_standings("game", entrants("abcd"), seats)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(5000) < peak(1500) + 100_000


@settings(max_examples=50)
@given(
    st.lists(st.dictionaries(st.integers(0, 5), st.integers(1, 3), min_size=1), max_size=12),
    st.integers(1, 3),
)
def test_any_results_give_a_finite_ordered_table(matches, set_size):
    table = build_standings("game", entrants("abcdef"), results(matches, set_size))
    ratings = [row.rating for row in table.rows if row.rating is not None]
    assert sum(ratings) == pytest.approx(0, abs=1e-6)
    assert all(upper > lower - 1e-3 for upper, lower in itertools.pairwise(ratings))
    assert all(row.rating_low < row.rating < row.rating_high for row in table.rows if row.rating_low)
    assert render(table, "json")  # which refuses NaN and infinity
