"""Write a bot in Python.

    from referee.bot import run
    run(lambda turn: turn.random.choice(turn.legal))

This module runs on the bot's own Python, and every bot process pays for its import. So it needs
msgpack and no more, and keeps to syntax that older Pythons read.
"""

from __future__ import annotations

import os
import sys
from random import Random

import msgpack

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

    Reply = str | int | tuple[str | int, object]

__all__ = ["Bot", "End", "Start", "Turn", "run"]


class Start:
    """What a bot knows as a match begins. `random` is seeded afresh for each match."""

    def __init__(self, hello: dict[str, Any], start: dict[str, Any]) -> None:
        self.game: str = hello["game"]
        self.players: int = hello["players"]
        self.rules: dict[str, Any] = hello["rules"]
        self.limits: dict[str, Any] = hello["limits"]
        self.seat: int = start["seat"]
        self.seed: int = start["seed"]
        self.random = Random(self.seed)


class Turn:
    """One decision: pick one of `legal`. `events` is what this seat has seen since it was last asked."""

    __slots__ = ("events", "game", "legal", "random", "rules", "time_ms", "view")

    def __init__(self, match: Start, message: dict[str, Any]) -> None:
        self.legal: list[str] = message["legal"]
        self.view: dict[str, Any] = message["view"]
        self.events: list[dict[str, Any]] = message["events"]
        self.time_ms: int | None = message["time_ms"]
        self.game = match.game
        self.rules = match.rules
        self.random = match.random


class End:
    """How a match ended: the last events, and the scores and places by seat."""

    def __init__(self, message: dict[str, Any]) -> None:
        self.events: list[dict[str, Any]] = message["events"]
        self.scores: list[int] = message["scores"]
        self.places: list[int] = message["places"]


class Bot:
    """A bot with memory. One instance plays several matches, so reset it in `start`."""

    def start(self, match: Start) -> None:
        """Called before each match."""

    def move(self, turn: Turn) -> Reply:
        """Return one of `turn.legal`, or `(move, note)` to leave a note in the replay."""
        raise NotImplementedError("a Bot needs a move(self, turn) method")

    def end(self, result: End) -> None:
        """Called after each match."""


def run(bot: Bot | Callable[[Turn], Reply]) -> None:
    """Play until the referee ends the input. From here on, all that is printed goes to stderr."""
    if isinstance(bot, type):
        raise TypeError(f"run() takes an instance: run({bot.__name__}())")
    if os.isatty(0):
        sys.exit(f"This is a bot, which the referee starts. Try: referee check {sys.argv[0]}")
    listener, choose = (bot, bot.move) if isinstance(bot, Bot) else (Bot(), bot)
    wire = _claim_stdout()
    if "REFEREE_KEYBOARD" in os.environ:  # under `referee debug`, for any debugger that reads sys.stdin
        sys.stdin = os.fdopen(int(os.environ["REFEREE_KEYBOARD"]), closefd=False)
    reply: dict[str, Any]
    pack = msgpack.Packer().pack
    for message in _messages():
        kind = message.get("type")
        if kind == "hello":
            hello, reply = message, {"type": "ready"}
        elif kind == "start":
            match, reply = Start(hello, message), {"type": "ready"}
            listener.start(match)
        elif kind == "turn":
            reply = {"type": "move", "id": message["id"], "move": choose(Turn(match, message))}
            if type(reply["move"]) is not str:
                reply.update(_spelt_out(reply["move"]))
        else:
            if kind == "end":
                listener.end(End(message))
            continue
        os.write(wire, pack(reply))  # a pipe takes a write of under 4 KiB whole


def _spelt_out(choice: Reply) -> dict[str, Any]:
    move, note = choice if isinstance(choice, tuple) else (choice, None)
    # numpy's integers have __index__, and msgpack cannot write them.
    if not isinstance(move, str) and not hasattr(move, "__index__"):
        raise TypeError(f"the bot returned {choice!r}; return one of turn.legal, or (move, note)")
    reply = {"move": str(move)}
    if note is not None:
        reply["note"] = str(note)[:200]  # all that the referee keeps
    return reply


def _messages() -> Iterator[dict[str, Any]]:
    # An Unpacker given sys.stdin.buffer would wait for more after a whole, short message.
    unpacker = msgpack.Unpacker()
    while data := os.read(0, 65536):
        unpacker.feed(data)
        yield from unpacker


_wire: int | None = None


def _claim_stdout() -> int:
    """Keep the real stdout for the referee, and send descriptor 1 to stderr, for C libraries too."""
    global _wire
    if _wire is None:
        _wire = os.dup(1)
        os.dup2(2, 1)
        sys.stdout.flush()
        sys.stdout = sys.stderr
    return _wire


# A bot may print while it loads, long before it calls run(). The referee sets this variable for
# the bots that it starts; a test or a notebook that imports a bot keeps its stdout.
if os.environ.pop("REFEREE_BOT", None):
    _claim_stdout()
