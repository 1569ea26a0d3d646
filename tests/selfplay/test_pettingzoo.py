import json
import shutil
import subprocess
import sys
import warnings
from random import Random

import numpy as np
import pytest

from referee.games import IllegalMove, load_game
from referee.pettingzoo import env
from tests.games.support import turns
from tests.support import ROOT, referee

TABLES = [
    ("oh-well", 4, {"target": 15}),
    ("oh-well", 7, {"hand_sizes": [2, 7], "hook": True}),
    ("smartmatch", 2, {"deck": "simple"}),
    ("smartmatch", 5, {}),
    ("hearts", 4, {"target": 27}),
]
every_table = pytest.mark.parametrize(("name", "players", "rules"), TABLES)


@every_table
def test_pettingzoos_own_tests_pass(name, players, rules):
    with warnings.catch_warnings():
        # They warn of the dict that holds the mask in any game but PettingZoo's own.
        warnings.filterwarnings("ignore", "Observation (is not a NumPy array|space for each agent probably)")
        warnings.filterwarnings("ignore", category=DeprecationWarning)
        from pettingzoo.test import api_test, seed_test

        api_test(env(name, players, **rules), num_cycles=30)
        seed_test(lambda: env(name, players, **rules), num_cycles=30)


@every_table
def test_masks_are_the_legal_moves_and_rewards_are_each_deals_points(name, players, rules):
    table, state = env(name, players, "ansi", **rules), load_game(name, **rules).deal(players, 5, board=2)
    table.reset(seed=5)
    table.reset()
    paid = []
    for move in turns(state):
        assert table.agent_selection == f"player_{state.to_move}"
        mask = table.last()[0]["action_mask"]
        assert sorted(table.moves[action] for action in np.flatnonzero(mask)) == sorted(state.legal())
        assert not table.observe(f"player_{(state.to_move + 1) % players}")["action_mask"].any()
        table.step(table.actions[move])
        points = [table.game.sign * reward for reward in table.rewards.values()]
        paid += [points] if any(points) else []
    assert paid == ([part.points for part in state.parts()] or [state.result().scores])
    assert all(table.terminations.values()) and "player_1" in table.render()


@every_table
def test_an_observation_is_the_same_whatever_the_hidden_cards_are(name, players, rules):
    table, game, seen = env(name, players, **rules), load_game(name, **rules), []
    table.reset(seed=1)
    state, tracker, told = game.deal(players, 1), game.tracker(players, 0), 0
    for move in turns(state):
        if state.to_move == 0:
            tracker.observe(state.seen_by(0, told))
            told, other, encoder = len(state.events), tracker.sample(Random(1)), game.encoder(players, 0)
            encoder.observe(other.seen_by(0))
            numbers = table.observe("player_0")["observation"]
            assert np.allclose(numbers, encoder.encode(other.view(0)))
            assert numbers[table.blocks["hand"]].sum() == len(state.view(0)["hand"])
            seen.append(numbers.tobytes())
        table.step(table.actions[move])
    assert len(set(seen)) == len(seen)


@pytest.mark.parametrize("action", [None, -1, 999, 0])
def test_an_illegal_action_is_refused_and_changes_nothing(action):
    table = env("oh-well")
    table.reset(seed=1)
    with pytest.raises(IllegalMove):
        table.step(action)
    assert len(table.match.events) == 1


@pytest.mark.slow
def test_the_example_trains_a_bot_that_beats_itself_untrained():
    shutil.copytree(ROOT / "examples" / "bidder", "bidder")
    subprocess.run([sys.executable, "bidder/train.py", "4000"], check=True, capture_output=True)
    flags = ["--seed", "x", "--format", "json", "--max-matches", 400]
    verdict = json.loads(referee("compare", "bidder", "bidder,UNTRAINED=1", *flags).stdout)
    assert verdict["verdict"] == "better"
