"""Where sittings are played: this machine's tables, or a cluster's."""

import contextlib
import signal
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Protocol, TypeVar

import trio

from referee.errors import BadInput, HostFault
from referee.records.entrant import Entrant
from referee.records.match import MatchRecord
from referee.records.settings import Settings
from referee.system.program import Program
from referee.system.resources import total_memory
from referee.tables import sitting as jobs
from referee.tables.orders import Deliver, Sitting, TableTime
from referee.tables.sample_player import is_quick_sample
from referee.tables.table_process import TableDied, TableProcess
from referee.tables.wire import BotFault
from referee.text import printable_lines

T = TypeVar("T")
# A table that dies this often with no match finished in between will not do better next time.
MAX_DEATHS = 8
MEMORY_SHARE_OF_WAITING_BOTS = 0.25


class Executor(Protocol):
    """Made for one run's settings and folder. It may be used from one trio run after another."""

    sitting_seconds: float  # how long a sitting should last, for the cost of sending it not to matter

    @property
    def tables(self) -> int:
        """How many sittings are worth having under way now."""

    async def try_bot(self, entrant: Entrant) -> str | None:
        """Build it and shake hands. None if that works, else a message that names the bot."""

    async def play(self, sitting: Sitting, deliver: Deliver) -> None:
        """No match is delivered twice. A bot that cannot start forfeits."""

    async def finish(self) -> None:
        """Let the waiting bots hear the end of their input, and exit."""

    def signal_tables(self, number: signal.Signals) -> None:
        """Pass on a stop or a continue, where that can be done."""

    def close(self) -> None: ...


class LocalExecutor:
    """`environment` is set for every bot, under its own variables."""

    sitting_seconds = 0.5

    def __init__(
        self, settings: Settings, folder: Path, tables: int, environment: Mapping[str, str] | None = None
    ) -> None:
        self.tables = tables
        self._settings = settings
        self._folder = folder
        self._environment = environment or {}
        self._memory = int(total_memory() * MEMORY_SHARE_OF_WAITING_BOTS / tables)
        self._programs: dict[Entrant, Program | BadInput] = {}
        self._open: list[TableProcess] = []
        self._idle: list[TableProcess] = []

    async def try_bot(self, entrant: Entrant) -> str | None:
        program = await self.program_of(entrant)
        if not isinstance(program, Program):
            return str(program)
        failure = await self._at_a_table(
            lambda table: table.run(jobs.shake_hands, self._settings, entrant.id, program)
        )
        if failure is None:
            return None
        detail, log = failure
        tail = printable_lines("\n".join(log.splitlines()[-15:]), "  ")
        return f"{entrant.name} did not start: it {detail}." + (
            f" Its stderr:\n{tail}" if log.strip() else ""
        )

    async def play(self, sitting: Sitting, deliver: Deliver) -> None:
        programs: dict[int, Program | BotFault | str] = {}
        for bot, entrant in sitting.entrants.items():
            if bot in sitting.field and is_quick_sample(entrant):
                programs[bot] = entrant.path
                continue
            program = await self.program_of(entrant)
            programs[bot] = (
                program if isinstance(program, Program) else BotFault("crash", "could not be built")
            )
        left = {fixture.number: fixture for fixture in sitting.fixtures}

        def tick_off(message: MatchRecord | TableTime) -> None:
            if isinstance(message, MatchRecord):
                del left[message.number]
            deliver(message)

        async def play_the_rest(table: TableProcess) -> None:
            rest = replace(sitting, entrants={}, fixtures=list(left.values()))
            await table.run(
                jobs.play_sitting, self._settings, programs, rest, self._memory, on_message=tick_off
            )

        await self._at_a_table(play_the_rest, progress=left.__len__)

    async def program_of(self, entrant: Entrant) -> Program | BadInput:
        """Its program, or the error of a build that failed through its own fault."""
        if entrant not in self._programs:
            built = await self._at_a_table(
                lambda table: table.run(jobs.build, entrant, self._folder, self._settings)
            )
            if isinstance(built, Program):
                own = dict(entrant.variables)
                shared = {name: value for name, value in self._environment.items() if name not in own}
                built = replace(built, env=built.env | shared)
            self._programs[entrant] = built
        return self._programs[entrant]

    async def finish(self) -> None:
        async def send_bots_away(table: TableProcess) -> None:
            with contextlib.suppress(TableDied):
                await table.run(jobs.send_bots_away)

        async with trio.open_nursery() as nursery:
            for table in self._idle:
                nursery.start_soon(send_bots_away, table)

    async def _at_a_table(
        self, work: Callable[[TableProcess], Awaitable[T]], progress: Callable[[], int] = lambda: 0
    ) -> T:
        """If the table is killed, give the work to a new one."""
        deaths = 0
        while deaths < MAX_DEATHS:
            if not self._idle:
                self._open.append(TableProcess())
                self._idle.append(self._open[-1])
            table, before = self._idle.pop(), progress()
            try:
                result = await work(table)
            except TableDied:
                deaths = deaths + 1 if progress() == before else 1
                self._open.remove(table)
                table.close()
            except BaseException:
                table.hang_up()  # not closed here, so that many tables can clear up side by side
                raise
            else:
                self._idle.append(table)
                return result
        raise HostFault(
            f"A table process died {MAX_DEATHS} times in a row. Look for what kills it, "
            "such as a lack of memory, or an error printed above."
        )

    def signal_tables(self, number: signal.Signals) -> None:
        for table in self._open:
            table.send_signal(number)

    def close(self) -> None:
        for table in self._open:
            table.hang_up()
        while self._open:
            self._open.pop().close()
        self._idle.clear()
