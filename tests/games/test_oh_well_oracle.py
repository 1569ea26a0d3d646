"""Under three house rules, Oh Well is OpenSpiel's oh_hell, which others wrote."""

import random

import pytest

from referee.games import load_game
from tests.support import unavailable


@pytest.mark.parametrize("deals", [32, pytest.param(400, marks=pytest.mark.slow)])
@pytest.mark.parametrize("players", range(3, 8))
def test_agrees_with_openspiel_on_each_mover_legal_set_and_score(players, deals):
    try:
        import pyspiel
    except ImportError:
        unavailable("needs the Python package open-spiel")
    chance = random.Random(players)
    sizes = range(1, 52 // players)
    for board in range(deals):
        size = sizes[board % len(sizes)]
        ours = load_game("oh-well", must_trump=False, hook=True, hand_sizes=[size]).deal(
            players, "oracle", board
        )
        theirs = pyspiel.load_game(
            "oh_hell", {"players": players, "num_tricks_fixed": size}
        ).new_initial_state()
        deal = ours.events[0]
        theirs.apply_action(size)
        theirs.apply_action(deal["dealer"])
        for index in range(size):
            for seat in range(players):
                theirs.apply_action(action(deal["hands"][seat][index]))
        theirs.apply_action(action(deal["trump_card"]))

        while ours.to_move is not None:
            assert theirs.current_player() == ours.to_move
            assert theirs.legal_actions() == sorted(map(action, ours.legal()))
            move = chance.choice(ours.legal())
            ours.apply(move)
            theirs.apply_action(action(move))
        assert theirs.is_terminal()
        assert theirs.returns() == ours.result().scores


def action(move):
    return 52 + int(move) if move.isdigit() else "23456789TJQKA".index(move[0]) * 4 + "CDSH".index(move[1])
