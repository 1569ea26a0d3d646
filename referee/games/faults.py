"""Telling a game's own bugs from ours, and noticing that a game has changed."""

import functools
import hashlib
import json
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import TypedDict

from referee.errors import BadInput, RefereeError
from referee.games.interface import Game, State
from referee.games.luck import Luck
from referee.games.registry import BUILT_IN, plug_ins
from referee.text import printable

MOST_DECISIONS = 200_000  # in one match
FINGERPRINT_DECISIONS = 3000


class BrokenRule(Exception):
    """A game broke one of the rules in docs/games.md. The text says how."""


class GameBug(BadInput):
    """One line that names the game, and what it did or where it raised."""


class GameChanged(BadInput):
    """The installed game is not the one that played a stored run."""


class Edition(TypedDict):
    version: str  # of the game's package
    fingerprint: str
    players: int  # at the fingerprint's table


def game_bug(name: str, error: BaseException) -> GameBug:
    return GameBug(f"The game {name} has a bug: {describe_fault(error)}. See: referee games --check {name}")


def blaming_games(error: BaseException) -> BaseException:
    """A GameBug if this unexpected error arose in an outside game's code. Otherwise the error itself."""
    if isinstance(error, Exception) and not isinstance(error, RefereeError):
        for frame, _ in traceback.walk_tb(error.__traceback__):
            # A method that the game inherits from us can fail on what its own methods returned.
            heir = type(frame.f_locals.get("self")).__module__
            if name := _game_of(frame.f_globals.get("__name__", "")) or _game_of(heir):
                return game_bug(name, error)
    return error


@functools.cache
def _game_of(module: str) -> str | None:
    packages = {point.module.partition(".")[0]: name for name, point in plug_ins().items()}
    return packages.get(module.partition(".")[0])


def describe_fault(error: BaseException) -> str:
    if isinstance(error, BrokenRule):
        return printable(str(error), 300)
    steps = list(traceback.walk_tb(error.__traceback__))
    frame, line = ([step for step in steps if _game_of(step[0].f_globals.get("__name__", ""))] or steps)[-1]
    place = f"{frame.f_code.co_name} ({Path(frame.f_code.co_filename).name}, line {line})"
    return printable(f"{place} raised {type(error).__name__}: {error}", 300)


def check_sendable(value: object, name: str) -> None:
    """Raise BrokenRule, naming the key, unless the wire can carry `value`."""
    if isinstance(value, dict):
        for key, item in value.items():
            if not isinstance(key, str):
                raise BrokenRule(f"{name} has the key {key!r}, which is not a string")
            check_sendable(item, f"{name}[{key!r}]")
    elif isinstance(value, list | tuple):
        for index, item in enumerate(value):
            check_sendable(item, f"{name}[{index}]")
    elif isinstance(value, int) and not -(2**31) <= value < 2**31:
        raise BrokenRule(f"{name} is {value}, which needs more than 32 bits")
    elif not isinstance(value, str | int | None):
        raise BrokenRule(f"{name} is a {type(value).__name__}, which cannot be sent to a bot")


def check_turn(state: State, seat: int, start: int = 0) -> None:
    """Raise BrokenRule unless the view, the events from `start` and the legal moves can be sent."""
    check_sendable(state.view(seat), "view")
    for event in state.seen_by(seat, start):
        if not isinstance(event, dict) or not isinstance(event.get("type"), str):
            raise BrokenRule(f"the event {event!r} has no type")
        check_sendable(event, f"the {event['type']} event")
    if seat == state.to_move and not (state.legal() and all(type(move) is str for move in state.legal())):
        raise BrokenRule(f"legal() gave {state.legal()!r} before the end, and must give one or more strings")


def random_moves(state: State, luck: Luck, stand_ins: int = 0) -> Iterator[tuple[int, str]]:
    """Play to the end, giving each seat and move before it is made. The first seats are stand-ins."""
    for step in range(MOST_DECISIONS):
        seat = state.to_move
        if seat is None:
            return
        if seat not in range(state.players):
            raise BrokenRule(f"to_move is {seat!r}, which is no seat")
        if not (legal := state.legal()):
            check_turn(state, seat)
        move = legal[0 if seat < stand_ins else luck.below(len(legal), str(step))]
        yield seat, move
        state.apply(move)
    raise BrokenRule(f"a match did not end in {MOST_DECISIONS:,} decisions")


def edition(game: Game, players: int) -> Edition | None:
    """What to store of an outside game. A built-in game never changes."""
    return None if game.name in BUILT_IN else _edition(type(game), json.dumps(game.rules), players)


@functools.cache
def _edition(kind: type[Game], rules: str, players: int) -> Edition:
    point = plug_ins().get(kind.name)
    version = point.dist.version if point and point.dist else "unknown"
    return Edition(
        version=version, fingerprint=fingerprint(kind(json.loads(rules)), players), players=players
    )


def require_edition(game: Game, stored: Edition) -> None:
    """Raise GameChanged if the game plays differently now. A new version that plays alike is welcome."""
    now = edition(game, stored["players"]) or stored
    if now["fingerprint"] != stored["fingerprint"]:
        installed = (
            "the installed copy" if now["version"] == stored["version"] else f"version {now['version']}"
        )
        versions = printable(f"version {stored['version']}, and {installed}")
        raise GameChanged(
            f"The game {game.name} has changed: these matches were played with {versions} plays differently. "
            "Install the earlier one, or start a new run or league."
        )


def fingerprint(game: Game, players: int) -> str:
    """A hash of the movers, legal moves and results of some fixed matches. Stored runs depend on it."""
    digest, decisions, board = hashlib.sha256(), 0, 0
    try:
        while decisions + board < FINGERPRINT_DECISIONS:
            board += 1
            state = game.deal(players, "fingerprint", board)
            for seat, _ in random_moves(state, Luck("fingerprint moves", board)):
                digest.update(f"{seat} {' '.join(state.legal())}\n".encode())
                decisions += 1
            digest.update(str([[*map(int, figures)] for figures in state.result()]).encode())
    except Exception as error:
        raise game_bug(game.name, error) from error
    return digest.hexdigest()[:16]
