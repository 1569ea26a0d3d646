"""Feeding one bot the very bytes that a seat was sent, with no clock."""

import codecs
import contextlib
import dataclasses
import functools
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

import msgpack
import trio

from referee.errors import BadInput
from referee.play.sitting import watched
from referee.players import wire
from referee.players.building import prepare
from referee.players.exchange import Exchange
from referee.players.fault import Fault
from referee.players.naming import enlist
from referee.players.player import Player
from referee.players.process import BotProcess
from referee.players.program import Program
from referee.players.snapshots import saved_file
from referee.records.entrant import Entrant
from referee.records.match import MatchRecord
from referee.records.messages import Message
from referee.records.replay import Replay, transcript
from referee.records.settings import Limits, Settings

MAX_INPUT_BYTES = 256 * 1024 * 1024
SECONDS_TO_EXIT = 2.0


@dataclass(frozen=True)
class Cue:
    """One message to a seat."""

    data: bytes
    at: int | None = None  # of a turn in a stored match: an index into its moves
    recorded: str | None = None  # what the seat answered, if it did and we know

    @property
    def message(self) -> Message:
        message: Message = msgpack.unpackb(self.data)
        return message


def seat_cues(settings: Settings, record: MatchRecord, seat: int) -> Iterator[Cue]:
    for message, at in transcript(settings, record, seat):
        was_its_own = at is not None and record.micros[at] is not None
        yield Cue(msgpack.packb(message), at, record.moves[at] if at is not None and was_its_own else None)


def seat_bytes(settings: Settings, record: MatchRecord, seat: int) -> bytes:
    """Its process's hello, then this match up to the end or its forfeit. Nothing that it could not see."""
    return b"".join(cue.data for cue in seat_cues(settings, record, seat))


def read_cues(data: bytes) -> list[Cue]:
    """What `seat_bytes` gave. ValueError says why it is not that."""
    if len(data) > MAX_INPUT_BYTES:
        raise ValueError("it is too large")
    measurer = msgpack.Unpacker(max_buffer_size=MAX_INPUT_BYTES)
    measurer.feed(data)
    cues: list[Cue] = []
    while (start := measurer.tell()) < len(data) or not cues:
        try:
            measurer.skip()
            cue = Cue(data[start : measurer.tell()])
            is_sound = _is_sound(cue.message, is_first=not cues)
        except (ValueError, TypeError, msgpack.UnpackException):
            is_sound = False
        if not is_sound:
            raise ValueError(
                f"message {len(cues) + 1} is cut off or damaged" if cues else "it does not begin with a hello"
            )
        cues.append(cue)
    return cues


def _is_sound(message: object, *, is_first: bool) -> bool:
    if not isinstance(message, dict) or not isinstance(kind := message.get("type"), str):
        return False
    if kind == "turn" and not (type(message.get("id")) is int and isinstance(message.get("legal"), list)):
        return False
    return kind == "hello" or not is_first


def explain_illegal(settings: Settings, record: MatchRecord, at: int, move: str) -> str:
    replay = Replay(settings, record)
    return next(replay.state.explain(move) for index in replay.steps() if index == at)


def program_for(spec: str, scratch: Path, settings: Settings) -> tuple[Entrant, Program]:
    [entrant] = enlist([spec], scratch, portable=settings.sandbox)
    return entrant, prepare(entrant, scratch, python=settings.python, sandbox=settings.sandbox)


def recorded_program(entrant: Entrant, run: Path, scratch: Path, settings: Settings) -> tuple[str, Program]:
    """A stored run's bot, and a remark on which version that is, if there could be doubt."""
    if entrant.kind == "folder":
        remark = "This is the run's copy of it. To try it as it is now, name its folder with --bot."
        if os.access(run, os.W_OK):
            return remark, prepare(entrant, run, python=settings.python, sandbox=settings.sandbox)
        return remark, program_for(str(run / entrant.path), scratch, settings)[1]
    saved = saved_file(run, entrant.sha256, Path(entrant.path).name)
    if entrant.kind != "sample" and not os.path.exists(entrant.path):
        if entrant.kind == "command" or not saved.is_file():
            raise BadInput(f"{entrant.name} was at {entrant.path}, which is gone. Name it with --bot.")
        remark = f"{entrant.path} is gone, so this is the run's copy, without what lay beside it."
        return remark, program_for(str(saved), scratch, settings)[1]
    with contextlib.chdir(entrant.path if entrant.kind == "command" else "."):
        now, program = program_for(
            entrant.path if entrant.kind == "file" else entrant.spec, scratch, settings
        )
    if now.sha256 == entrant.sha256:
        return "", program
    old = f" The version that played is {saved}" if entrant.kind == "file" and saved.is_file() else ""
    return f"It has changed since the run, and this is the new version.{old}", program


class Onlooker(Protocol):
    def sent(self, cue: Cue) -> None: ...
    def logged(self, text: str) -> None: ...
    def is_overdue(self, limit_ms: int) -> None: ...
    def answered(self, move: str | None, note: str | None, micros: int) -> None:
        """`move` is None for a `ready`."""


@dataclass(frozen=True)
class Ending:
    kind: Literal["finished", "differs", "illegal", "fault"]
    cue: Cue  # the last one sent
    moves: int  # answered before it stopped
    move: str | None = None  # its answer to that cue
    detail: str = ""  # of an illegal move or a fault, worded to follow "It"


def feed(program: Program, settings: Settings, cues: Sequence[Cue], onlooker: Onlooker) -> Ending:
    """Until the cues run out or the bot parts from them. `settings` lend their sandbox and memory limit."""
    unclocked = Limits(move_ms=None, start_ms=None, memory_mb=settings.limits.memory_mb)
    listener = _Listener(program, dataclasses.replace(settings, limits=unclocked), onlooker)
    return trio.run(listener.hear, cues, settings.limits.start_ms)


class _EchoingProcess(BotProcess):
    """Its stderr is passed on whole as it comes, where a run keeps only the tail."""

    def __init__(self, program: Program, settings: Settings, onlooker: Onlooker) -> None:
        super().__init__(program, settings)
        self._onlooker = onlooker
        self._decode = codecs.getincrementaldecoder("utf-8")(errors="replace").decode

    def drain_stderr(self) -> None:
        if self.stderr_open:
            with contextlib.suppress(BlockingIOError):
                data = os.read(self.stderr, 1024 * 1024)
                self.stderr_open = bool(data)
                self._onlooker.logged(self._decode(data))


class _Listener(Player):
    """A Player in how it is watched and dismissed, that is sent ready-made bytes."""

    def __init__(self, program: Program, settings: Settings, onlooker: Onlooker) -> None:
        super().__init__(program, settings)
        self._start_process = functools.partial(_EchoingProcess, program, settings, onlooker)
        self._onlooker = onlooker

    async def hear(self, cues: Sequence[Cue], start_ms: int | None) -> Ending:
        moves, move, cue = 0, None, cues[0]
        async with watched([self]):
            try:
                self.process = self._start_process()
                self._exchange = Exchange(self.process, 1000)
                for cue in cues:
                    move = await self._give(cue, start_ms)
                    if move is None:
                        continue
                    if move not in cue.message["legal"]:
                        return Ending(
                            "illegal", cue, moves, move, f'played "{move[:60]}", not one of "legal"'
                        )
                    if cue.recorded not in (None, move):
                        return Ending("differs", cue, moves, move)
                    moves += 1
            except Fault as fault:
                return Ending("fault", cue, moves, detail=fault.detail)
            # It may have something to log about the result.
            with trio.move_on_after(SECONDS_TO_EXIT):
                await self.leave()
        return Ending("finished", cue, moves, move)

    async def _give(self, cue: Cue, start_ms: int | None) -> str | None:
        message = cue.message
        self._onlooker.sent(cue)
        if message["type"] not in ("hello", "start", "turn"):
            self._exchange.tell(cue.data)
            return None
        is_turn = message["type"] == "turn"
        reply = self._exchange.ask(cue.data)
        if reply is None:
            reply = await self._wait(message.get("time_ms") if is_turn else start_ms)
        move = note = None
        if is_turn:
            move, note = wire.read_move(reply, message["id"])
        else:
            wire.read_ready(reply)
        self._onlooker.answered(move, note, self._exchange.micros)
        return move

    async def _wait(self, limit_ms: object) -> Message:
        """With no clock, a reply that was never flushed would be waited for without a word."""

        async def remark_when_overdue() -> None:
            if type(limit_ms) is int and limit_ms >= 0:
                await trio.sleep(limit_ms / 1000)
                self._onlooker.is_overdue(limit_ms)

        async with trio.open_nursery() as nursery:
            nursery.start_soon(remark_when_overdue)
            outcome: Message | Fault
            try:
                outcome = await self._exchange.wait(None)
            except Fault as fault:
                outcome = fault  # raised here, it would come out wrapped in a group
            nursery.cancel_scope.cancel()
        if isinstance(outcome, Fault):
            raise outcome
        return outcome
