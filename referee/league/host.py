"""Running a league: checking its entries, playing its matches and storing them, all at once.

Whatever touches the disk is done in a worker thread, so that tables are fed and signals obeyed meanwhile.
"""

import contextlib
import dataclasses
import sys
from collections import Counter, deque
from collections.abc import AsyncIterator, Callable
from pathlib import Path
from typing import TypeVar

import trio

from referee.errors import BadInput, HostFault
from referee.games import Luck
from referee.league import copies, store_sync
from referee.league.checking import Checker
from referee.league.entries import Entry
from referee.league.faults import FAULTS, Backoff, words_of
from referee.league.matchmaking import Matchmaker
from referee.league.registry import League
from referee.play.executor import Executor
from referee.records.match import Fixture, MatchRecord, seat_results
from referee.runs.run import ExecutorOptions, open_executor
from referee.store.writer import StoreWriter
from referee.text import count, printable_lines

T = TypeVar("T")
TICK_SECONDS = 0.25
MAX_FAULTS_IN_A_ROW = 3  # for `league play`; a server never gives up
_COMMIT_BATCH = 200  # fewer than the store commits by itself, so that a batch is stored whole or not at all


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
    has the league, and HostFault if the sandbox cannot work. After that, it outlasts every fault.
    """
    async with open_host(League(folder), where, say) as host:
        task_status.started()
        await host.play_for_ever()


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
    league: League, where: ExecutorOptions, say: Callable[[str], None]
) -> AsyncIterator["Host"]:
    async with _in_thread(lambda: store_sync.hosting(league)) as store:
        host = Host(league, store, where, say)
        try:
            await trio.to_thread.run_sync(host.open)
            yield host
        finally:
            with trio.CancelScope(shield=True):
                await trio.to_thread.run_sync(host.close)


class Host:
    def __init__(
        self, league: League, store: StoreWriter, where: ExecutorOptions, say: Callable[[str], None]
    ) -> None:
        self.store = store
        self.checker = Checker(league, store.settings, say, where.jobs)
        self.on_match: Callable[[MatchRecord], None] = lambda record: None  # once it is stored
        self._league = league
        self._where = where
        self._say = say
        self._last_said = ""
        self._matchmaker = Matchmaker(store.settings.players, league.limits.matches_a_bot)
        self._last_board = 0
        self._executor: Executor | None = None
        self._venue_stack = contextlib.ExitStack()
        self._in_play: dict[int, Entry] = {}
        self._provided: set[int] = set()
        self._left: int | None = None  # of the matches asked for, if a number was
        self._unstored: deque[MatchRecord] = deque()
        self._under_way = 0
        self._seated: Counter[int] = Counter()
        self._stirred = trio.Event()
        # After a fault no sitting starts until the executor is made anew, and those who sat at that table
        # are benched until each has started by itself. So one bad entry holds up no other.
        self._fault: str | None = None
        self._recovery = Backoff()
        self._benched: dict[int, Backoff] = {}

    def open(self) -> None:
        self._renew_venue()
        self._last_board = self._matchmaker.recall(self.store.seat_results())
        self._follow()

    def close(self) -> None:
        with self._venue_stack:
            self._commit()

    @property
    def executor(self) -> Executor:
        assert self._executor is not None
        return self._executor

    def _renew_venue(self) -> None:
        self._venue_stack.close()
        self._executor = self._venue_stack.enter_context(
            open_executor(self.store.settings, self._league.folder, self._where)
        )

    def _follow(self) -> None:
        self._in_play = {entry.id: entry for entry in store_sync.follow(self._league, self.store)}

    def _commit(self) -> list[MatchRecord]:
        """Matches are numbered as they are stored, so a kill leaves gaps among the boards alone."""
        stored = []
        while self._unstored:
            first = self.store.last_number() + 1
            batch = [
                dataclasses.replace(self._unstored[index], number=first + index)
                for index in range(min(len(self._unstored), _COMMIT_BATCH))
            ]
            for record in batch:
                self.store.add(record)
            self.store.commit()
            for _ in batch:
                self._unstored.popleft()
            stored += batch
        return stored

    def _note(self, text: str) -> None:
        if text != self._last_said:
            self._say(text)
        self._last_said = text

    def _shortage(self) -> str | None:
        seats, ready = self.store.settings.players, len(self._field())
        if ready >= seats:
            return None
        return f"a table seats {seats}, and the league has {count(ready, 'bot')} ready to play"

    def _field(self) -> list[int]:
        return [bot for bot in self._in_play if bot not in self._benched]

    async def play_for_ever(self) -> None:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self.checker.keep_checking)
            while True:
                await self._tick(nursery)
                if self._under_way or self._fault:
                    self._last_said = self._last_said if self._fault else ""
                elif shortage := self._shortage():
                    self._note(f"Waiting for entries: {shortage}.")
                else:
                    quota = count(self._league.limits.matches_a_bot, "match")
                    self._note(f"Idle until the next entry: every bot has played its {quota}.")
                await self._pause()

    async def prepare(self, more: int | None) -> int:
        """Check what is waiting. Gives about how many matches `play` will then play."""
        await self.checker.check_all(await trio.to_thread.run_sync(self._league.unchecked))
        await trio.to_thread.run_sync(self._follow)
        if shortage := self._shortage():
            raise BadInput(
                f"Waiting for entries: {shortage}. To seat a bot of your own: "
                f"referee submit sample:heuristic --to {self._league.folder} --name house"
            )
        self._left = more
        return more or self._matchmaker.owed(self._field())

    async def play(self) -> None:
        """Until there is nothing left to play."""
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self.checker.keep_checking)
            while True:
                await self._tick(nursery)
                if self._fault and self._recovery.failures >= MAX_FAULTS_IN_A_ROW:
                    raise HostFault(self._fault)
                if not (self._under_way or self._fault or self._unstored):
                    break
                await self._pause()
            nursery.cancel_scope.cancel()
        if (shortage := self._shortage()) and self._left != 0:
            raise (HostFault if self._benched else BadInput)(f"Play has stopped: {shortage}.")

    async def _pause(self) -> None:
        with trio.move_on_after(TICK_SECONDS):
            await self._stirred.wait()
        self._stirred = trio.Event()

    async def _tick(self, nursery: trio.Nursery) -> None:
        try:
            for record in await trio.to_thread.run_sync(self._commit):
                self.on_match(record)
            await trio.to_thread.run_sync(self._follow)
            if self._fault:
                if self._under_way or not self._recovery.is_due():
                    return
                self._fault = None
                await trio.to_thread.run_sync(self._renew_venue)
            self._benched = {bot: wait for bot, wait in self._benched.items() if bot in self._in_play}
            await self._fill_tables(nursery)
        except* FAULTS as faults:
            self._suffer(faults)

    def _suffer(self, error: BaseException) -> None:
        if self._fault is None or self._recovery.is_due():
            self._recovery.fail()
        self._fault = words_of(error)
        self._note(f"Play is held up, and will be tried again. {self._fault}")

    async def _fill_tables(self, nursery: trio.Nursery) -> None:
        due = [bot for bot, wait in self._benched.items() if wait.is_due()]
        while self._under_way < max(1, self.executor.tables) and not self._fault:
            if due:
                self._benched[due[-1]].hold()
                self._under_way += 1
                nursery.start_soon(self._examine, self._in_play[due.pop()])
                continue
            sitting = self._matchmaker.next_sitting(self._field(), self._left, +self._seated)
            if sitting is None:
                return
            bots, length = sitting
            self._seated.update(bots)
            self._under_way += 1
            self._left = None if self._left is None else self._left - length
            nursery.start_soon(self._sit, [self._in_play[bot] for bot in bots], length)

    async def _sit(self, entries: list[Entry], length: int) -> None:
        entrants = {entry.id: entry.entrant() for entry in entries}
        bots, unplayed, began = list(entrants), length, trio.current_time()

        def deliver(record: MatchRecord) -> None:
            nonlocal unplayed
            unplayed -= 1
            self._unstored.append(record)
            self._matchmaker.note_thinking(seat_results(record))

        try:
            for entry in entries:
                if entry.id not in self._provided:
                    await trio.to_thread.run_sync(copies.provide, self._league, entry, self._league.folder)
                    self._provided.add(entry.id)
            # On the disk before any bot sees a card, so that no restart deals these boards again.
            boards = await trio.to_thread.run_sync(self._league.take_boards, length, self._last_board)
            fixtures = [
                Fixture(board, board, tuple(Luck(self.store.settings.seed, board).shuffled(bots, "seats")))
                for board in boards
            ]
            await self.executor.play(entrants, fixtures, deliver)
            self._matchmaker.note_pace(bots, (trio.current_time() - began) / length)
            if not self._fault:
                self._recovery = Backoff()
        except* FAULTS as faults:
            self._matchmaker.book(bots, -unplayed)
            self._left = None if self._left is None else self._left + unplayed
            self._benched |= {bot: Backoff() for bot in bots if bot not in self._benched}
            self._suffer(faults)
        self._seated.subtract(bots)
        self._under_way -= 1
        self._stirred.set()

    async def _examine(self, entry: Entry) -> None:
        """A bot that fails by its own fault is seated again, and forfeits. This looks for the host's."""
        try:
            await trio.to_thread.run_sync(copies.provide, self._league, entry, self._league.folder)
            await self.executor.try_bot(entry.entrant())
            self._benched.pop(entry.id, None)
        except* FAULTS as faults:
            if wait := self._benched.get(entry.id):
                if not wait.failures:
                    self._say(f"{entry.team} sits out until this is mended: {words_of(faults)}")
                wait.fail()
        self._under_way -= 1
        self._stirred.set()
