"""Play Python bots against each other in this process, with no clock and no store.

from referee.games import load_game
from referee.selfplay import play, sample_bot

state = play(load_game("oh-well"), [my_bot, sample_bot("heuristic"), sample_bot("random")], seed="x")
print(state.result())
"""

import functools
import runpy
from collections.abc import Callable, Sequence
from typing import Any

import msgpack

from referee.bot import Bot, End, Start, Turn, _spelt_out
from referee.bundled import bundled
from referee.errors import BadInput, suggest
from referee.games import Game, IllegalMove, Luck, State
from referee.records import messages
from referee.records.settings import Settings

__all__ = ["play", "sample_bot"]

AnyBot = Bot | Callable[[Turn], Any]
_KNOWN_GAMES = {"heuristic": ["oh-well", "smartmatch", "hearts"], "montecarlo": ["oh-well", "smartmatch"]}


def play(game: Game, bots: Sequence[AnyBot], seed: str | int = 0, board: int = 1) -> State:
    """Play the match that `referee run` plays with this seed, board and seating, and return its end.

    Bots are told the default limits, which are not enforced. Nobody forfeits: an illegal move raises
    IllegalMove, and a bot's own exception reaches the caller.
    """
    _check(bots)
    state = game.deal(len(bots), seed, board)
    settings, luck = Settings(game.name, game.rules, len(bots), str(seed)), Luck(str(seed), board)
    pack, unpack = msgpack.Packer().pack, msgpack.unpackb

    def sent(message: messages.Message) -> Any:
        """The bot's own copy, which it may keep and change."""
        return unpack(pack(message))

    starts = [Start(sent(messages.hello(settings)), messages.start(luck, seat)) for seat in range(len(bots))]
    listeners = {seat: bot for seat, bot in enumerate(bots) if isinstance(bot, Bot)}
    choosers = [bot.move if isinstance(bot, Bot) else bot for bot in bots]
    for place, listener in listeners.items():
        listener.start(starts[place])
    told, time_ms = [0] * len(bots), settings.limits.move_ms
    while (seat := state.to_move) is not None:
        events, legal = state.seen_by(seat, told[seat]), state.legal()
        told[seat] += len(events)
        turn = Turn(starts[seat], sent(messages.turn(0, time_ms, events, state.view(seat), legal)))
        reply = choosers[seat](turn)
        move = reply if type(reply) is str else _spelt_out(reply)["move"]
        if move not in legal:
            raise IllegalMove(f"The bot in seat {seat} {state.explain(move)}.")
        state.apply(move)
    for place, listener in listeners.items():
        listener.end(End(sent(messages.end(state.seen_by(place, told[place]), *state.result()))))
    return state


def _check(bots: Sequence[AnyBot]) -> None:
    for seat, bot in enumerate(bots):
        if isinstance(bot, type):
            raise TypeError(f"play() takes instances: write {bot.__name__}() for seat {seat}")
        if not isinstance(bot, Bot) and not callable(bot):
            raise TypeError(
                f"seat {seat} has {bot!r}; give a function, a Bot, or a sample such as sample_bot('random')"
            )
        if isinstance(bot, Bot) and any(bot is other for other in bots[:seat]):
            raise ValueError(
                f"one {type(bot).__name__} is in two seats, which would share its memory; make one per seat"
            )


def sample_bot(name: str) -> AnyBot:
    """A new bot that plays as `sample:NAME` does."""
    source = _sample_source(name.removeprefix("sample:"))
    for value in source.values():
        if isinstance(value, type) and issubclass(value, Bot) and value is not Bot:
            return value()
    choose: AnyBot = source["choose"]
    return choose


def sample_lacks(name: str, game: Game, players: int) -> str | None:
    """Why a sample cannot really play this game, worded to follow its name. None if it can."""
    if name == "search":
        return None if game.tracker(players, 0) else f"cannot search at {game.name}, which has no tracker"
    return None if game.name in _KNOWN_GAMES.get(name, [game.name]) else f"does not know {game.name}"


@functools.cache
def _sample_source(name: str) -> dict[str, Any]:
    paths = {path.name.removesuffix("_bot.py"): path for path in bundled("sample_bots").glob("*_bot.py")}
    if name not in paths:
        raise BadInput(f"There is no sample bot {name!r}. {suggest(name, sorted(paths))}")
    return runpy.run_path(str(paths[name]))
