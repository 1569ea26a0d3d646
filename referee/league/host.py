"""Hosting a league: checking its entries and playing its matches, through any fault of the machine."""

import contextlib
import signal
import sys
from collections.abc import AsyncIterator, Callable, Iterator
from pathlib import Path
from typing import TypeVar

import trio

from referee.errors import BadInput, HostFault
from referee.league import database
from referee.league.checking import FAULTS, Backoff, Checker, describe_error
from referee.league.entries import Entry
from referee.league.matches import LeagueMatches
from referee.league.register import Register
from referee.records.match import MatchRecord
from referee.runs.driver import ExecutorOptions, open_executor
from referee.runs.loop import TICK_SECONDS, play_matches
from referee.store.folders import FolderInUse, locked
from referee.store.writer import StoreWriter
from referee.system.locks import LockHeld, file_lock
from referee.tables.executor import Executor
from referee.text import count, printable_lines

T = TypeVar("T")
MAX_FAULTS_IN_A_ROW = 3  # for `league play`; a server never gives up


def say_on_stderr(text: str) -> None:
    with contextlib.suppress(OSError):  # a server outlives its terminal
        print(printable_lines(text), file=sys.stderr, flush=True)


async def keep_hosting(
    folder: Path,
    where: ExecutorOptions,
    say: Callable[[str], None] = say_on_stderr,
    *,
    task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED,
) -> None:
    """Check entries and play matches until cancelled. `say` gets what the organiser should hear of.

    Use `nursery.start`: before it reports that it has started, it raises BadInput if another referee
    has the league, and HostFault if the sandbox cannot work. After that, it survives every fault.
    """
    async with open_host(Register(folder), where, say) as host:
        task_status.started()
        await host.play_for_ever()


@contextlib.contextmanager
def hosting(league: Register) -> Iterator[StoreWriter]:
    """Be the one process that stores this league's matches, or raise FolderInUse."""
    folder = league.folder
    league.catch_up()  # an older league is upgraded only while nobody hosts it
    with locked(folder), contextlib.ExitStack() as stack:
        try:  # over NFS, other machines see a lock on a file, but not one on a folder
            stack.enter_context(file_lock(folder / database.HOST_LOCK, wait=False))
        except LockHeld:
            raise FolderInUse(f"{folder} is in use by a referee on another machine. Stop that one.") from None
        league.catch_up()  # with a change of limits that began before the lock was taken
        league.remove_unfinished_uploads()
        store = stack.enter_context(StoreWriter(folder))
        _take_limits(league, store)
        yield store
        _take_limits(league, store)


def _take_limits(league: Register, store: StoreWriter) -> None:
    with database.transaction(league.folder) as db:
        database.update_limits(db, store)


@contextlib.asynccontextmanager
async def _in_thread(make: Callable[[], contextlib.AbstractContextManager[T]]) -> AsyncIterator[T]:
    stack = contextlib.ExitStack()
    try:
        yield await trio.to_thread.run_sync(lambda: stack.enter_context(make()))
    finally:
        with trio.CancelScope(shield=True):
            await trio.to_thread.run_sync(stack.close)


@contextlib.asynccontextmanager
async def open_host(
    league: Register, where: ExecutorOptions, say: Callable[[str], None]
) -> AsyncIterator["Host"]:
    async with _in_thread(lambda: hosting(league)) as store:
        matches = await trio.to_thread.run_sync(LeagueMatches, league, store)
        host = Host(league, matches, where, say)
        try:
            await trio.to_thread.run_sync(host.renew_executor)
            await matches.refresh()
            yield host
        finally:
            with trio.CancelScope(shield=True):
                await trio.to_thread.run_sync(host.close)


class Host:
    """Runs a league's checks and matches.

    After a fault it waits, makes its executor anew, and tries alone each bot that was at that table.
    So one bad entry holds up no other.
    """

    executor: Executor

    def __init__(
        self, league: Register, matches: LeagueMatches, where: ExecutorOptions, say: Callable[[str], None]
    ) -> None:
        self.store: StoreWriter = matches.store
        self.checker = Checker(league, say, where.jobs)
        self._league = league
        self._matches = matches
        self._where = where
        self._say = say
        self._last_said = ("", 0)  # and the last match at that time
        self._open_executor = contextlib.ExitStack()
        self._fault: str | None = None
        self._recovery = Backoff()

    def renew_executor(self) -> None:
        """With the league's present limits. No match may be under way."""
        self._open_executor.close()
        _take_limits(self._league, self.store)
        self.executor = self._open_executor.enter_context(
            open_executor(self.store.settings, self._league.folder, self._where)
        )

    def signal_tables(self, number: signal.Signals) -> None:
        self.executor.signal_tables(number)

    def close(self) -> None:
        self._open_executor.close()

    async def play_for_ever(self) -> None:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self.checker.keep_checking)
            while True:
                if await self._try_to_play(lambda record: None):
                    quota = count(self._matches.matchmaker.quota, "match")
                    if shortage := self._shortage():
                        self._say_once(f"Waiting for entries: {shortage}.")
                    else:
                        self._say_once(f"Idle until the next entry: every bot has played its {quota}.")
                await trio.sleep(TICK_SECONDS)

    async def prepare(self, more: int | None) -> int:
        """Check what is waiting. Returns about how many matches `play` will then play."""
        await self.checker.check_all(self._league.unchecked)
        await self._matches.refresh()
        if shortage := self._shortage():
            raise BadInput(
                f"Waiting for entries: {shortage}. To seat a bot of your own: "
                f"referee submit sample:heuristic --to {self._league.folder} --name house"
            )
        self._matches.left = more
        return more or self._matches.matchmaker.matches_needed(self._matches.field())

    async def play(self, on_match: Callable[[MatchRecord], None]) -> None:
        """Until there is nothing left to play."""
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self.checker.keep_checking)
            while not await self._try_to_play(on_match):
                if self._recovery.failures >= MAX_FAULTS_IN_A_ROW:
                    raise HostFault(self._fault)
                await trio.sleep(TICK_SECONDS)
            nursery.cancel_scope.cancel()
        await self.executor.finish()
        if (shortage := self._shortage()) and self._matches.left != 0:
            raise (HostFault if self._matches.benched else BadInput)(f"Play has stopped: {shortage}.")

    async def _try_to_play(self, on_match: Callable[[MatchRecord], None]) -> bool:
        """Play and store all that there is to play now. False after a fault."""
        if not self._recovery.is_due():
            return False
        last_before = self._matches.last_number
        try:
            if self._fault:
                await trio.to_thread.run_sync(self.store.commit)  # no more play until the disk takes it
                await trio.to_thread.run_sync(self.renew_executor)
            await self._play_under_present_limits(on_match)
            while self._matches.has_new_limits:
                await trio.to_thread.run_sync(self.renew_executor)
                await self._play_under_present_limits(on_match)
            self._fault, self._recovery = None, Backoff()
        except* FAULTS as faults:
            if self._matches.last_number > last_before:
                self._recovery = Backoff()
            self._recovery.fail()
            self._fault = describe_error(faults)
            self._say_once(f"Play is held up, and will be tried again. {self._fault}")
        return self._fault is None

    async def _play_under_present_limits(self, on_match: Callable[[MatchRecord], None]) -> None:
        await self._matches.refresh()
        await self._try_benched()
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._keep_trying_benched)
            await play_matches(self._matches, self.executor, self.store, on_match)
            nursery.cancel_scope.cancel()

    async def _keep_trying_benched(self) -> None:
        while True:
            await trio.sleep(TICK_SECONDS)
            await self._try_benched()

    async def _try_benched(self) -> None:
        async with trio.open_nursery() as nursery:
            turns = trio.CapacityLimiter(max(1, self.executor.tables))
            for bot, wait in self._matches.benched.items():
                if wait.is_due() and (entry := self._matches.in_play.get(bot)):
                    nursery.start_soon(self._try_alone, entry, wait, turns)

    async def _try_alone(self, entry: Entry, wait: Backoff, turns: trio.CapacityLimiter) -> None:
        """A bot that fails by its own fault is seated again, and forfeits. This looks for the host's."""
        try:
            async with turns:
                await self._matches.provide(entry)
                await self.executor.try_bot(entry.entrant())
            self._matches.benched.pop(entry.id, None)
        except* FAULTS as faults:
            if not wait.failures:
                self._say(f"{entry.team} sits out until this is fixed: {describe_error(faults)}")
            wait.fail()

    def _shortage(self) -> str | None:
        seats, ready = self.store.settings.players, len(self._matches.field())
        if ready >= seats:
            return None
        return f"a table seats {seats}, and the league has {count(ready, 'bot')} ready to play"

    def _say_once(self, text: str) -> None:
        """Not again, unless matches were played in between."""
        if (text, self._matches.last_number) != self._last_said:
            self._say(text)
        self._last_said = text, self._matches.last_number
