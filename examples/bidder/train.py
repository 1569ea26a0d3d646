"""Learn bot.py's bids by self-play: python train.py [DEALS]

The weights turn a hand into an aim, and bids near the aim are the most likely. After each batch of deals,
the weights move toward the bids that earned more than the average (REINFORCE).
"""

import json
import sys
from random import Random

import numpy as np
from bot import UNTRAINED, WEIGHTS, features

from referee.pettingzoo import env

BATCH = 50  # deals
SPREAD = 0.7  # tricks: how far from its aim it explores
STEP = 0.03


def play_deal(table, weights, random):
    """For each seat: its reward, and the change of the weights that would make its bid more likely."""
    table.reset()
    slopes = {}
    for agent in table.agent_iter(table.num_agents):
        seen = table.observe(agent)
        held = np.array(features(seen["observation"], table.blocks))
        actions = np.flatnonzero(seen["action_mask"])
        bids = np.array([int(table.moves[action]) for action in actions])
        chances = np.exp(-((bids - weights @ held) ** 2) / (2 * SPREAD**2))
        chances /= chances.sum()
        (chosen,) = random.choices(range(len(bids)), chances)
        slopes[agent] = (bids[chosen] - chances @ bids) * held
        table.step(actions[chosen])
    while table.match.to_move is not None:
        table.step(table.actions[table.match.quick_move(random)])
    return [(table.rewards[agent], slope) for agent, slope in slopes.items()]


def train(deals):
    table, random = env("oh-well", players=4, hand_sizes=[13]), Random(1)
    table.reset(seed=1)
    weights, batches = np.array(UNTRAINED), max(1, deals // BATCH)
    for batch in range(batches):
        results = [result for _ in range(BATCH) for result in play_deal(table, weights, random)]
        rewards, slopes = map(np.array, zip(*results, strict=True))
        weights += STEP * (1 - batch / batches) * (rewards - rewards.mean()) @ slopes / len(rewards)
        if batch % 100 == 0:
            print(f"{batch * BATCH:>6,} deals: {rewards.mean():.1f} points per deal")
    return weights.round(3).tolist()


if __name__ == "__main__":
    WEIGHTS.write_text(json.dumps(train(int(sys.argv[1]) if sys.argv[1:] else 30_000)))
    print(f"Wrote {WEIGHTS}")
