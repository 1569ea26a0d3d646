import itertools
from collections import Counter
from random import Random

import pytest

from referee.league.matchmaking import Matchmaker
from referee.records.match import SeatResult


def play_out(maker, field, left=None):
    """The sittings until it idles, with bots so quick that sittings are as long as they get."""
    maker.note_pace(field, 0.001)
    sittings = []
    while sitting := maker.next_sitting(field, left):
        assert len(set(sitting[0])) == len(sitting[0])
        sittings.append(sitting)
        left = None if left is None else left - sitting[1]
    return sittings


@pytest.mark.parametrize("quota", [1, 7, 60, 200])
@pytest.mark.parametrize(("bots", "players"), [(2, 2), (4, 4), (5, 4), (7, 3), (9, 7), (30, 4)])
def test_every_bot_gets_its_quota_and_then_play_idles(bots, players, quota):
    maker = Matchmaker(players, quota, Random(1))
    play_out(maker, range(bots))
    assert set(maker.matches.values()) <= {quota, quota + 1} and len(maker.matches) == bots


@pytest.mark.parametrize("more", [1, 10, 333])
def test_a_number_of_matches_is_exact_and_evenly_shared(more):
    maker = Matchmaker(4, 200, Random(1))
    assert sum(length for _, length in play_out(maker, range(6), more)) == more
    shares = [maker.matches[bot] for bot in range(6)]
    assert max(shares) - min(shares) <= 1


def test_too_few_bots_wait():
    assert Matchmaker(4, 200).next_sitting(range(3)) is None


def test_a_newcomer_is_in_every_match_until_it_has_caught_up_and_meets_everyone():
    maker = Matchmaker(4, 200, Random(1))
    play_out(maker, range(10))
    sittings = play_out(maker, range(11))
    assert all(10 in bots for bots, _ in sittings) and maker.matches[10] == 200
    assert {bot for bots, _ in sittings for bot in bots} == set(range(11))


def test_a_tableful_of_newcomers_does_not_keep_to_itself():
    maker = Matchmaker(4, 200, Random(1))
    play_out(maker, range(8))
    met = Counter()
    for bots, length in play_out(maker, range(12)):
        for newcomer, other in itertools.permutations(bots, 2):
            met[newcomer, other < 8] += length
    assert all(met[newcomer, True] > 200 for newcomer in range(8, 12))


def test_slow_and_unknown_bots_get_short_sittings():
    maker = Matchmaker(3, 200, Random(1))
    assert maker.next_sitting(range(3))[1] == 1
    maker.note_pace(range(3), 0.001)
    assert maker.next_sitting(range(3))[1] > 10
    maker.note_pace([2], 60)
    assert maker.next_sitting(range(3))[1] == 1


def test_a_slow_bot_takes_a_second_table_only_when_nobody_else_needs_one():
    maker, slow = Matchmaker(3, 20, Random(1)), 4
    maker.book(range(4), 19)
    maker.note_thinking([SeatResult(1, 1, slow, 1, 0, 150, 140_000_000, 990_000, 0)])
    seated, _ = maker.next_sitting(range(5))
    assert slow in seated
    assert slow not in maker.next_sitting(range(5), seated=seated)[0]
    assert slow in maker.next_sitting(range(5), seated=seated)[0]
