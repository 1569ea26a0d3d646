"""A table's bot processes. Between its matches a process waits here, paused, so that it need not start again.

A process never sees a board twice, or it could remember the cards. So a bot that plays every rotation
of a board has a process for each.
"""

import itertools
import resource
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from time import monotonic

import trio

from referee.records.settings import Settings
from referee.system import cpu_affinity
from referee.system.program import Program
from referee.tables.bot_process import MEBIBYTE
from referee.tables.player import Player
from referee.tables.wire import BotFault

MAX_WAITING = 256
MAX_LEAVING = 32
MAX_TESTED_WAITING = 2
MAX_MATCHES_PER_PROCESS = 1024
MAX_IDLE_SECONDS = 60.0
_FILES_PER_PROCESS = 4
_FILES_KEPT_FREE = 256  # for the bots that play or leave, and for starting sandboxes


@dataclass(eq=False)
class _Member:
    bot: int
    player: Player
    settings: Settings
    boards: set[int] = field(default_factory=set)
    first_memory: int = 0  # in bytes, after its first match
    memory: int = 0  # as counted against the pool, while it waits
    used_at: float = 0.0


class BotPool:
    def __init__(self, nursery: trio.Nursery) -> None:
        self.memory_budget = 0  # bytes, for those that wait
        # A job may also put players of its own here, to have them watched until it ends.
        self.playing: list[Player] = []
        self._nursery = nursery
        self._seated: list[_Member] = []
        self._waiting: dict[_Member, None] = {}  # the least recently used first
        self._waiting_by_bot: defaultdict[int, list[_Member]] = defaultdict(list)
        self._waiting_memory = 0
        self._leaving: dict[Player, trio.CancelScope] = {}
        self._probed_at = monotonic()
        self._next_to_probe = 0
        self._moves = 0
        files, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
        room = MAX_WAITING if files < 0 else (files - _FILES_KEPT_FREE) // _FILES_PER_PROCESS
        self._max_waiting = min(MAX_WAITING, room)

    def take(self, bot: int, program: Program | BotFault, settings: Settings, board: int | None) -> Player:
        """A player for this bot that has not seen this board. Its process may be yet to start."""
        fresh = (member for member in reversed(self._waiting_by_bot[bot]) if board not in member.boards)
        if member := next(fresh, None):
            self._stop_waiting(member)
            assert member.player.process
            cpu_affinity.include(member.player.process.pid)
        else:
            member = _Member(bot, Player(program, settings), settings)
        if board is not None:
            member.boards.add(board)
        self._seated.append(member)
        self.playing.append(member.player)
        return member.player

    def put_back(self) -> None:
        """All that were taken wait for their next match, as far as there is room."""
        seated, self._seated, self.playing = self._seated, [], []
        for member in seated:
            self._moves += member.player.take_move_count()
            if member.player.process:
                self._start_waiting(member)
        # Never fewer than two tables of bots, or a comparison would start them all for every match.
        fewest = 2 * len(seated) if self._max_waiting >= 2 * len(seated) else len(seated)
        while len(self._waiting) > fewest and (
            len(self._waiting) > self._max_waiting or self._waiting_memory > self.memory_budget
        ):
            self._send_away(next(iter(self._waiting)))

    def keep_field(self, field: Collection[int]) -> None:
        """Of the waiting bots outside it, keep only the few that played last."""
        tested = dict.fromkeys(member.bot for member in reversed(self._waiting) if member.bot not in field)
        for bot in list(tested)[MAX_TESTED_WAITING:]:
            for member in list(self._waiting_by_bot[bot]):
                self._send_away(member)

    def stop_playing(self) -> None:
        """Kill those that were not put back."""
        self._seated.clear()
        while self.playing:
            self.playing.pop().stop()

    async def empty(self) -> None:
        """End every bot's input, and wait until each has exited or run out of time to."""
        for member in list(self._waiting):
            self._send_away(member, may_be_hurried=False)
        while self._leaving:
            await trio.sleep(0.002)

    def stop_all(self) -> None:
        for player in self._players():
            player.stop()

    def pids(self) -> set[int]:
        return {player.process.pid for player in self._players() if player.process}

    def _players(self) -> list[Player]:
        return [*self.playing, *self._leaving, *(member.player for member in self._waiting)]

    def count_moves(self) -> int:
        """Since this was last called."""
        moves, self._moves = self._moves, 0
        return moves + sum(player.take_move_count() for player in self.playing)

    def probe(self) -> None:
        """Measure all that have run since the last call, and one of the others, in turn."""
        since, self._probed_at = self._probed_at, monotonic()
        for player in (*self.playing, *self._leaving):
            if player.process:
                player.process.probe()
        waiting = list(self._waiting)
        self._next_to_probe = (self._next_to_probe + 1) % max(1, len(waiting))
        recent = itertools.takewhile(lambda member: member.used_at >= since, reversed(waiting))
        for member in {*recent, *waiting[self._next_to_probe :][:1]}:
            process = member.player.process
            assert process
            process.probe()
            process.pauser.pause()  # again, for any child that has left its group
            self._waiting_memory += process.memory - member.memory
            member.memory = process.memory
        for member in itertools.takewhile(lambda member: member.used_at < since - MAX_IDLE_SECONDS, waiting):
            self._send_away(member)

    def _start_waiting(self, member: _Member) -> None:
        process, settings = member.player.process, member.settings
        assert process
        process.pauser.pause()
        if len(member.boards) <= 1:
            process.probe()
            member.first_memory = process.memory
        member.memory, member.used_at = process.memory, monotonic()
        self._waiting[member] = None
        self._waiting_memory += member.memory
        same_bot = self._waiting_by_bot[member.bot]
        same_bot.append(member)
        # A slow leak should not cost a match, so a process is replaced halfway to its limit.
        limit = settings.limits.memory_mb
        is_leaking = limit is not None and member.memory > (member.first_memory + limit * MEBIBYTE) / 2
        if (is_leaking and not process.overran) or len(member.boards) >= MAX_MATCHES_PER_PROCESS:
            self._send_away(member)
        elif len(same_bot) > 2 * settings.players:
            self._send_away(same_bot[0])

    def _stop_waiting(self, member: _Member) -> None:
        del self._waiting[member]
        self._waiting_by_bot[member.bot].remove(member)
        self._waiting_memory -= member.memory

    def _send_away(self, member: _Member, *, may_be_hurried: bool = True) -> None:
        """It leaves while play goes on, so a slow exit holds up no table."""

        async def leave(player: Player, scope: trio.CancelScope) -> None:
            with scope:
                await player.leave()
            player.stop()
            del self._leaving[player]

        self._stop_waiting(member)
        if may_be_hurried and len(self._leaving) >= MAX_LEAVING:
            next(iter(self._leaving.values())).cancel()
        self._leaving[member.player] = scope = trio.CancelScope()
        self._nursery.start_soon(leave, member.player, scope)
