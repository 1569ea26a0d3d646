"""Sending one bot the same bytes that a seat was sent, with no clock."""

import codecs
import contextlib
import dataclasses
import functools
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

import msgpack
import trio

from referee.bots.build.prepare import prepare_for
from referee.bots.snapshots import origin_of
from referee.bots.spec import resolve_bots
from referee.bots.stored import pack, require_unchanged, runs_in_place, unpack
from referee.bots.syntax import with_variables
from referee.errors import BadInput
from referee.records.entrant import Entrant
from referee.records.match import MatchRecord
from referee.records.messages import Message
from referee.records.replay import Replay, transcript
from referee.records.settings import Limits, Settings
from referee.system.program import Program
from referee.tables import wire
from referee.tables.bot_process import BotProcess
from referee.tables.exchange import Exchange
from referee.tables.player import Player
from referee.tables.table import Table
from referee.tables.wire import BotFault

MAX_INPUT_BYTES = 256 * 1024 * 1024
SECONDS_TO_EXIT = 2.0
BREAKPOINT_HOOK = "referee.breakpoint_hook.prompt"


@dataclass(frozen=True)
class Input:
    """One message to a seat."""

    data: bytes
    at: int | None = None  # of a turn in a stored match: an index into its moves
    recorded: str | None = None  # what the seat answered, if it did and we know

    @property
    def message(self) -> Message:
        message: Message = msgpack.unpackb(self.data)
        return message


def seat_inputs(settings: Settings, record: MatchRecord, seat: int) -> Iterator[Input]:
    for message, at in transcript(settings, record, seat):
        was_its_own = at is not None and record.micros[at] is not None
        yield Input(msgpack.packb(message), at, record.moves[at] if at is not None and was_its_own else None)


def seat_bytes(settings: Settings, record: MatchRecord, seat: int) -> bytes:
    """All that the seat was sent: hello, then this match up to its end or the seat's forfeit."""
    return b"".join(sent.data for sent in seat_inputs(settings, record, seat))


def read_inputs(data: bytes) -> list[Input]:
    """Split the output of `seat_bytes` into messages. Raise ValueError for any other data."""
    if len(data) > MAX_INPUT_BYTES:
        raise ValueError("it is too large")
    measurer = msgpack.Unpacker(max_buffer_size=MAX_INPUT_BYTES)
    measurer.feed(data)
    inputs: list[Input] = []
    while (start := measurer.tell()) < len(data) or not inputs:
        try:
            measurer.skip()
            sent = Input(data[start : measurer.tell()])
            is_sound = _is_sound(sent.message, is_first=not inputs)
        except (ValueError, TypeError, msgpack.UnpackException):
            is_sound = False
        if not is_sound:
            raise ValueError(
                f"message {len(inputs) + 1} is cut off or damaged"
                if inputs
                else "it does not begin with a hello"
            )
        inputs.append(sent)
    return inputs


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
    [entrant] = resolve_bots([spec], scratch, portable=settings.sandbox, trust=settings.trust)
    return entrant, prepare_for(entrant, scratch, settings)


def recorded_program(entrant: Entrant, run: Path, scratch: Path, settings: Settings) -> tuple[str, Program]:
    """A stored run's bot, and a remark on which version that is, if there could be doubt."""
    origin = origin_of(run, entrant.sha256 + entrant.spec)
    place = entrant.path if runs_in_place(entrant) else None if entrant.commit else origin.file
    if place and os.path.exists(place):  # an author who edits a lone file wants to see it play
        with contextlib.chdir(place if entrant.kind == "command" else "."):
            bot = entrant.spec if entrant.kind == "command" else str(place)
            now, program = program_for(with_variables(bot, dict(entrant.variables)), scratch, settings)
        with contextlib.suppress(BadInput):
            if runs_in_place(entrant):
                require_unchanged(entrant, run)
            if runs_in_place(entrant) or now.sha256 == entrant.sha256:
                return "", program
        old = f" The version that played is in {run / 'bots' / entrant.sha256}" * (entrant.kind != "command")
        return f"It has changed since the run, and this is the new version.{old}", program
    if entrant.kind == "command":
        raise BadInput(f"{entrant.name} was at {entrant.path}, which is gone. Name it with --bot.")
    if runs_in_place(entrant) or not os.access(run, os.W_OK):
        entrant, run = unpack(pack(entrant, run), entrant, scratch), scratch
    remark = "This is the run's copy of it. To try it as it is now, name it with --bot."
    return remark * (entrant.kind != "sample"), prepare_for(entrant, run, settings)


class Observer(Protocol):
    has_prompted: bool  # a debugger has shown its prompt since the last message

    def sent(self, sent: Input) -> None: ...
    def logged(self, text: str) -> None: ...
    def is_overdue(self, limit_ms: int) -> None: ...
    def answered(self, move: str | None, note: str | None, micros: int) -> None:
        """`move` is None for a `ready`."""


@dataclass(frozen=True)
class Ending:
    kind: Literal["finished", "differs", "illegal", "fault"]
    sent: Input  # the last one sent
    moves: int  # answered before it stopped
    move: str | None = None  # its answer to that
    detail: str = ""  # of an illegal move or a fault, worded to follow "It"


async def feed(
    table: Table,
    program: Program,
    settings: Settings,
    inputs: Sequence[Input],
    observer: Observer,
    on_difference: Callable[[Input, str], None] | None = None,
) -> Ending:
    """Send the inputs until the bot fails or, without `on_difference`, makes another move than recorded.

    Only the confinement and the memory limit of `settings` apply.
    """
    unclocked = Limits(move_ms=None, start_ms=None, memory_mb=settings.limits.memory_mb)
    listener = _Listener(program, dataclasses.replace(settings, limits=unclocked), observer)
    table.pool.playing.append(listener)
    try:
        return await listener.hear(inputs, settings.limits.start_ms, on_difference)
    finally:
        table.pool.stop_playing()


class _EchoingProcess(BotProcess):
    """Its stderr is passed on whole as it comes, where a run keeps only the tail."""

    def __init__(self, program: Program, settings: Settings, observer: Observer) -> None:
        debugging = {"PYTHONBREAKPOINT": os.environ.get("PYTHONBREAKPOINT") or BREAKPOINT_HOOK}
        # A stranger's bot must not read what is typed.
        keyboard = [] if settings.sandbox else [os.dup(0)]
        if keyboard:
            debugging["REFEREE_KEYBOARD"] = str(keyboard[0])
        super().__init__(dataclasses.replace(program, env=debugging | program.env), settings, keyboard)
        self._observer = observer
        self._decode = codecs.getincrementaldecoder("utf-8")(errors="replace").decode

    def drain_stderr(self) -> None:
        if self.stderr_open:
            with contextlib.suppress(BlockingIOError):
                data = os.read(self.stderr, 1024 * 1024)
                self.stderr_open = bool(data)
                self._observer.logged(self._decode(data))


class _Listener(Player):
    """A Player that is watched and stopped like any other, but is sent ready-made bytes."""

    def __init__(self, program: Program, settings: Settings, observer: Observer) -> None:
        super().__init__(program, settings)
        self._start_process = functools.partial(_EchoingProcess, program, settings, observer)
        self._observer = observer

    async def hear(
        self,
        inputs: Sequence[Input],
        start_ms: int | None,
        on_difference: Callable[[Input, str], None] | None,
    ) -> Ending:
        moves, move, sent = 0, None, inputs[0]
        try:
            self.process = self._start_process()
            await self.process.wait_for_sandbox()
            self._exchange = Exchange(self.process, 1000)
            for sent in inputs:
                move = await self._give(sent, start_ms)
                if move is None:
                    continue
                if move not in sent.message["legal"]:
                    return Ending("illegal", sent, moves, move, f'played "{move[:60]}", not one of "legal"')
                if sent.recorded not in (None, move):
                    if on_difference is None:
                        return Ending("differs", sent, moves, move)
                    on_difference(sent, move)
                moves += 1
        except BotFault as fault:
            return Ending("fault", sent, moves, detail=fault.detail)
        # It may have something to log about the result.
        with trio.move_on_after(SECONDS_TO_EXIT):
            await self.leave()
        while self._observer.has_prompted and not await self.process.exits_within(1):
            pass  # a breakpoint in its last lines takes as long as the person needs
        return Ending("finished", sent, moves, move)

    async def _give(self, sent: Input, start_ms: int | None) -> str | None:
        message = sent.message
        self._observer.sent(sent)
        if message["type"] not in ("hello", "start", "turn"):
            self._exchange.tell(sent.data)
            return None
        is_turn = message["type"] == "turn"
        reply = self._exchange.ask(sent.data)
        if reply is None:
            reply = await self._wait(message.get("time_ms") if is_turn else start_ms)
        move = note = None
        if is_turn:
            move, note = wire.read_move(reply, message["id"])
        else:
            wire.read_ready(reply)
        self._observer.answered(move, note, self._exchange.micros)
        return move

    async def _wait(self, limit_ms: object) -> Message:
        """With no clock, a reply that was never flushed would be waited for without a word."""

        async def remark_when_overdue() -> None:
            if type(limit_ms) is int and limit_ms >= 0:
                await trio.sleep(limit_ms / 1000)
                self._observer.is_overdue(limit_ms)

        async with trio.open_nursery() as nursery:
            nursery.start_soon(remark_when_overdue)
            outcome: Message | BotFault
            try:
                outcome = await self._exchange.wait(None)
            except BotFault as fault:
                outcome = fault  # raised here, it would come out wrapped in a group
            nursery.cancel_scope.cancel()
        if isinstance(outcome, BotFault):
            raise outcome
        return outcome
