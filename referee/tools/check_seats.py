"""The seats at a table of `referee check`: the bot under test, and opponents that need no process."""

import math
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from random import Random
from time import monotonic
from typing import Any, TypeVar

import trio

from referee.games import Event, View
from referee.records.messages import Message
from referee.records.settings import Settings
from referee.system.program import Program
from referee.tables.player import Player
from referee.tables.sample_player import InstantPlayer
from referee.tables.wire import BotFault

T = TypeVar("T")
# However slow it is, a bot gets past a match's opening move, which is often of its own kind (a bid).
FEWEST_MOVES = 2
# Every type that the protocol allows, in more than one width.
_VALUES: list[object] = [None, True, -1, -200, 70_000, -(2**31), "ё" * 20, "x" * 300, [], {}]
NOVELTY = {"added_later": {"values": _VALUES}}
NOVEL_MESSAGE = {"type": "added-later", **NOVELTY}


@dataclass
class Peaks:
    """The slowest move and the most memory, over all of a bot's processes. None until measured."""

    move_micros: int | None = None
    memory_bytes: int | None = None

    def note_move(self, micros: int) -> None:
        self.move_micros = max(self.move_micros or 0, micros)


class CheckedPlayer(Player):
    """The bot under test. After `stop_at` it gets no more turns, and the other events come with `end`."""

    def __init__(self, program: Program, settings: Settings, peaks: Peaks, patience: float) -> None:
        super().__init__(program, settings)
        self.settings = settings
        self.stop_at = math.inf
        self.moves = 0  # in this match, as are the next two
        self.was_cut_short = False
        self._unheard: list[Event] = []
        self._last_words = ""
        self._peaks = peaks
        self._patience = patience

    async def _patiently(self, limit_ms: int | None, wait: Callable[[], Awaitable[T]]) -> T:
        """Wait for a reply, but not for ever, even if there is no time limit."""
        with trio.move_on_after(self._patience if limit_ms is None else math.inf):
            return await wait()
        raise BotFault(
            "timeout",
            f"did not answer in {self._patience:g} s, the longest that a check waits with no time limit. "
            "Flush stdout after each reply; if it was only thinking, raise --play-time",
        )

    async def get_ready(self, message: Message) -> None:
        get_ready = super().get_ready
        await self._patiently(self.settings.limits.start_ms, lambda: get_ready(message))

    async def begin(self, start: Message) -> None:
        """Start a match. A check reports a bot that exited between matches, where a run restarts it."""
        self.moves, self.was_cut_short, self._unheard = 0, False, []
        process = self.process
        await super().begin(start)
        if process is not None and self.process is not process:
            raise process.overran or BotFault(
                "crash", 'exited between matches; keep reading after "end", as "start" opens the next'
            )

    def ask(self, events: list[Event], view: View, legal: list[str]) -> str | None:
        if self.moves >= FEWEST_MOVES and monotonic() > self.stop_at:
            self.was_cut_short, self.note = True, None
            self._unheard += events
            return legal[0]
        self.moves += 1
        move = super().ask(events, view, legal)
        if move is not None:
            self._peaks.note_move(self.micros)
        return move

    async def wait_for_move(self) -> str:
        try:
            move = await self._patiently(self.settings.limits.move_ms, super().wait_for_move)
        except BotFault as fault:
            if fault.charged_ms is not None:
                self._peaks.note_move(round(fault.charged_ms * 1000))
            raise
        self._peaks.note_move(self.micros)
        return move

    def tell(self, message: Message) -> None:
        super().tell({**message, "events": self._unheard + message["events"]})

    def measure_memory(self) -> BotFault | None:
        """A quick match can end before the first regular look at its memory."""
        if self.process is None:
            return None
        self.process.probe()
        if self.process.peak_memory:
            self._peaks.memory_bytes = max(self._peaks.memory_bytes or 0, self.process.peak_memory)
        return self.process.overran

    def stop(self) -> tuple[int | None, str]:
        self.measure_memory()
        status, log = super().stop()
        self._last_words += log  # `begin` drops the log of a process that it replaces
        return status, self._last_words


class PlayerSentUnknownKeys(CheckedPlayer):
    """Is sent what a later release might send: more keys in every map, and new events and messages."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._pack_plainly, self.pack = self.pack, self._pack_with_novelty

    def _pack_with_novelty(self, message: Message) -> bytes:
        novel = _with_novelty(message)
        if "events" in novel:
            novel["events"] = [NOVEL_MESSAGE, *map(_with_novelty, novel["events"]), NOVEL_MESSAGE]
        before = b"" if message["type"] == "hello" else self._pack_plainly(NOVEL_MESSAGE)
        return before + self._pack_plainly(novel)


def _with_novelty(fields: dict[str, Any]) -> dict[str, Any]:
    inner = {key: NOVELTY | fields[key] for key in ("view", "rules", "limits") if key in fields}
    return NOVELTY | fields | inner


class Opponent(InstantPlayer):
    """Plays at random, which reaches rare positions. It may forfeit, as real opponents do."""

    def __init__(self, *, forfeits: bool = False) -> None:
        self._moves_left = 1 if forfeits else math.inf
        self._chance = Random(0)

    async def begin(self, start: Message) -> None:
        self._chance.seed(start["seed"])

    def ask(self, events: list[Event], view: View, legal: list[str]) -> str | None:
        if not self._moves_left:
            raise BotFault("crash", "left the table")
        self._moves_left -= 1
        return self._chance.choice(legal)
