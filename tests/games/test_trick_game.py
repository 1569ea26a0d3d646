"""What a trick-taking game gets from its base classes."""

import pytest

from referee.games import Rule, whole_number
from referee.games.tricks import TrickGame, TrickState


class RaceState(TrickState):
    def hand_size(self):
        return 1

    def points(self):
        return [1, 0]


class Race(TrickGame):
    name = title = "race"
    min_players = max_players = 2
    house_rules = tuple(Rule(name, "5", name, whole_number(1, 9)) for name in ("deals", "target"))
    state = RaceState


@pytest.mark.parametrize(("deals", "target"), [(2, 9), (9, 2)])
def test_the_rules_deals_and_target_each_end_a_match(deals, target):
    game = Race({"deals": deals, "target": target})
    state = game.deal(players=2, seed="a", board=1)
    while state.to_move is not None:
        state.apply(state.legal()[0])
    assert list(state.result().scores) == [2, 0]
    assert game.match_phrase() == f"played to {target} points, over at most {deals} deals"
