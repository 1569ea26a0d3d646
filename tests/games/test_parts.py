"""The hook for a game that scores in independent parts."""

import pytest

from referee.games import load_game
from tests.games.support import Stacked, finished, play, turns


def leads(points):
    return [own - (sum(points) - own) / (len(points) - 1) for own in points]


@pytest.mark.parametrize("players", [3, 4, 7])
@pytest.mark.parametrize("rules", [{"target": 40}, {"hand_sizes": [1, 7, 2]}])
def test_parts_begin_where_deals_do_keep_to_their_range_and_add_up(players, rules):
    game = load_game("oh-well", **rules)
    state, first_moves = game.deal(players, "parts"), {}
    for index, _ in enumerate(turns(state)):
        deal = state.view(0)["deal"]
        first_moves.setdefault(deal, index)
        assert len(state.parts()) == deal - 1
    assert [part.first_move for part in state.parts()] == list(first_moves.values())
    by_seat = zip(*(part.points for part in state.parts()), strict=True)
    assert list(map(sum, by_seat)) == state.result().scores
    low, high = game.part_lead_range(players)
    assert all(low <= lead <= high for part in state.parts() for lead in leads(part.points))


def test_both_ends_of_the_range_can_happen():
    game = load_game("oh-well", hand_sizes=[1])
    best, worst = (
        play(game.start(3, Stacked(["AS", "2S", "3S"], "4S")), f"{bids} AS 2S 3S").parts()[0].points
        for bids in ("1 1 1", "1 1 0")
    )
    assert (leads(worst)[1], leads(best)[0]) == game.part_lead_range(3)


def test_a_game_without_parts_has_none():
    game = load_game("smartmatch")
    assert game.part_lead_range(4) is None
    assert not finished(game.deal(4)).parts()
