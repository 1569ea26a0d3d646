import itertools
from collections import Counter
from random import Random

import pytest

from referee.league.matchmaking import Matchmaker


def play_out(maker, field, left=None):
    """The line-ups until it idles."""
    played = []
    while line_ups := maker.line_ups(field, 10, None if left is None else left - len(played)):
        for bots in line_ups:
            assert len(set(bots)) == len(bots)
            maker.book(bots, 1)
        played += line_ups
    return played


@pytest.mark.parametrize("quota", [1, 7, 60, 200])
@pytest.mark.parametrize(("bots", "players"), [(2, 2), (4, 4), (5, 4), (7, 3), (9, 7), (30, 4)])
def test_every_bot_gets_its_quota_and_then_play_idles(bots, players, quota):
    maker = Matchmaker(players, quota, Random(1))
    play_out(maker, range(bots))
    assert set(maker.matches.values()) <= {quota, quota + 1} and len(maker.matches) == bots


@pytest.mark.parametrize("more", [1, 10, 333])
def test_a_number_of_matches_is_exact_and_evenly_shared(more):
    maker = Matchmaker(4, 200, Random(1))
    assert len(play_out(maker, range(6), more)) == more
    shares = [maker.matches[bot] for bot in range(6)]
    assert max(shares) - min(shares) <= 1


def test_too_few_bots_wait():
    assert Matchmaker(4, 200).line_ups(range(3), 10) == []


def test_a_newcomer_is_in_every_match_until_it_has_caught_up_and_meets_everyone():
    maker = Matchmaker(4, 200, Random(1))
    play_out(maker, range(10))
    line_ups = play_out(maker, range(11))
    assert all(10 in bots for bots in line_ups) and maker.matches[10] == 200
    assert {bot for bots in line_ups for bot in bots} == set(range(11))


def test_a_tableful_of_newcomers_does_not_keep_to_itself():
    maker = Matchmaker(4, 200, Random(1))
    play_out(maker, range(8))
    met = Counter()
    for bots in play_out(maker, range(12)):
        for newcomer, other in itertools.permutations(bots, 2):
            met[newcomer, other < 8] += 1
    assert all(met[newcomer, True] > 200 for newcomer in range(8, 12))


def test_a_bot_is_slow_beside_the_others_and_not_by_any_fixed_time():
    maker = Matchmaker(4, 200)
    maker.note_table_time(dict.fromkeys(range(8), 60.0), 0)
    assert maker.slow_bots(range(8), 0) == set()
    maker.note_table_time({7: 600.0}, 0)
    assert maker.slow_bots(range(8), 0) == {7}


def test_one_quick_match_does_not_clear_a_slow_bot():
    maker = Matchmaker(4, 200)
    maker.note_table_time({**dict.fromkeys(range(8), 0.01), 7: 9.0}, 0)
    verdicts = []
    for _ in range(10):
        maker.note_table_time({7: 0.01}, 0)
        verdicts.append(7 in maker.slow_bots(range(8), 0))
    assert verdicts[:3] == [True] * 3 and not verdicts[-1]


def test_a_short_delay_is_soon_forgiven_and_a_long_one_is_not():
    maker = Matchmaker(4, 200)
    maker.note_table_time({**dict.fromkeys(range(8), 0.01), 6: 0.3, 7: 9.0}, 0)
    assert (maker.slow_bots(range(8), 1), maker.slow_bots(range(8), 600)) == ({6, 7}, {7})
