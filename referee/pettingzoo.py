"""A game as a PettingZoo environment, for reinforcement learning. It needs the extra `learn`.

from referee.pettingzoo import env

table = env("oh-well", players=4, target=50)
table.reset(seed=1)
"""

import operator
import secrets
from typing import Any

from referee.errors import BadInput
from referee.games import DEFAULT_GAME, Encoder, Game, IllegalMove, State, load_game

try:
    import numpy as np
    from gymnasium import spaces
    from pettingzoo import AECEnv
    from pettingzoo.utils.wrappers import OrderEnforcingWrapper
except ImportError as error:
    raise ImportError(
        f"referee.pettingzoo needs {error.name}. In the referee's folder, run: pip install '.[learn]'"
    ) from error

__all__ = ["CardTable", "env"]


def env(game: str = DEFAULT_GAME, players: int = 4, render_mode: str | None = None, **rules: object) -> Any:
    """An AEC environment for this game and these house rules. An episode is one match."""
    return OrderEnforcingWrapper(CardTable(load_game(game, **rules), players, render_mode))


class CardTable(AECEnv):  # type: ignore[misc]
    """The agent `player_N` has seat N. An action is an index into `moves`."""

    match: State  # the true state, with every hand: not for a learner's eyes

    def __init__(self, game: Game, players: int, render_mode: str | None = None) -> None:
        super().__init__()
        game.check_players(players)
        self.metadata = {"name": game.name, "render_modes": ["ansi", "human"], "is_parallelizable": False}
        if render_mode not in (None, "ansi", "human"):
            raise BadInput(f"There is no render_mode {render_mode!r}. Use 'ansi', 'human' or None.")
        self.game, self.render_mode = game, render_mode
        self.possible_agents = [f"player_{seat}" for seat in range(players)]
        self._seats = {agent: seat for seat, agent in enumerate(self.possible_agents)}
        encoder = self._new_encoder(0)
        self.moves, self.blocks = list(encoder.moves), encoder.blocks
        self.actions = {move: action for action, move in enumerate(self.moves)}
        self.action_spaces = {agent: spaces.Discrete(len(self.moves)) for agent in self._seats}
        self.observation_spaces = {
            agent: spaces.Dict(
                observation=spaces.Box(0, 1, (encoder.size,), np.float32),
                action_mask=spaces.Box(0, 1, (len(self.moves),), np.int8),
            )
            for agent in self._seats
        }
        self._seed, self._board = secrets.token_hex(16), 0

    def _new_encoder(self, seat: int) -> Encoder:
        encoder = self.game.encoder(len(self._seats), seat)
        if encoder is None:
            raise BadInput(f"{self.game.name} has no numeric observations. Give it a Game.encoder.")
        return encoder

    def observation_space(self, agent: str) -> Any:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Any:
        return self.action_spaces[agent]

    def reset(self, seed: int | str | None = None, options: dict[str, Any] | None = None) -> None:
        """Deal board 1 of this seed, as a run would. Without a seed, deal the next board."""
        if seed is not None:
            self._seed, self._board = str(seed), 0
        self._board += 1
        self.agents = self.possible_agents.copy()
        self.match = self.game.deal(len(self.agents), self._seed, self._board)
        self._encoders = [self._new_encoder(seat) for seat in range(len(self.agents))]
        self._told = [0] * len(self.agents)
        self._paid = [0] * len(self.agents)
        self._parts_paid = self._events_shown = 0
        self.rewards = dict.fromkeys(self.agents, 0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos: dict[str, dict[str, Any]] = {agent: {} for agent in self.agents}
        self.agent_selection = self.agents[self.match.to_move or 0]

    def observe(self, agent: str) -> dict[str, Any]:
        seat, match = self._seats[agent], self.match
        encoder = self._encoders[seat]
        encoder.observe(match.seen_by(seat, self._told[seat]))
        self._told[seat] = len(match.events)
        mask = np.zeros(len(self.moves), np.int8)
        if match.to_move == seat:
            mask[[self.actions[move] for move in match.legal()]] = 1
        return {"observation": np.array(encoder.encode(match.view(seat)), np.float32), "action_mask": mask}

    def step(self, action: int | None) -> None:
        agent, match = self.agent_selection, self.match
        if self.terminations[agent] or self.truncations[agent]:
            self._was_dead_step(action)
            return
        if action is None or not 0 <= operator.index(action) < len(self.moves):
            raise IllegalMove(f"{agent} chose action {action}. Choose one whose action_mask is 1.")
        match.apply(self.moves[action])
        self._cumulative_rewards[agent] = 0
        rewards = [self.game.sign * points for points in self._new_points()]
        self.rewards = dict(zip(self.agents, rewards, strict=True))
        self._accumulate_rewards()
        if match.to_move is None:
            self.terminations = dict.fromkeys(self.agents, True)
        self.agent_selection = self.agents[match.to_move or 0]
        if self.render_mode == "human":
            self.render()

    def _new_points(self) -> list[int]:
        """By seat: a part's points as it ends, and at the end whatever is left of the score."""
        if self.match.to_move is None:
            return list(map(operator.sub, self.match.result().scores, self._paid))
        points = [0] * len(self._paid)
        for part in self.match.parts()[self._parts_paid :]:
            points = list(map(operator.add, points, part.points))
            self._paid = list(map(operator.add, self._paid, part.points))
            self._parts_paid += 1
        return points

    def render(self) -> str | None:
        """The match with all hands open: "ansi" returns all of it, and "human" prints what is new."""
        events, names = self.match.events, self.possible_agents
        if self.render_mode == "ansi":
            return "\n".join(self.game.narrate(events, names))
        if self.render_mode == "human":
            for line in self.game.narrate(events[self._events_shown :], names):
                print(line)
            self._events_shown = len(events)
        return None

    def close(self) -> None:
        """There is nothing to release."""
