"""Where sittings are played: this machine's tables, or a cluster's."""

import functools
import signal
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Protocol

import trio

from referee.build.prepare import BuildError, prepare
from referee.errors import HostFault
from referee.play.orders import Done, HandshakeOrder, PlayOrder
from referee.play.table_process import Table, TableDied
from referee.players.fault import BotFault
from referee.records.entrant import Entrant
from referee.records.match import Fixture, MatchRecord
from referee.records.settings import Settings
from referee.system.program import Program
from referee.text import printable_lines

Deliver = Callable[[MatchRecord], None]
# A table that dies this often with no match finished in between will not do better next time.
MAX_DEATHS = 8


class Executor(Protocol):
    """Made for one run's settings and folder. It may be used from one trio run after another."""

    @property
    def tables(self) -> int:
        """How many sittings are worth having under way now."""

    async def try_bot(self, entrant: Entrant) -> str | None:
        """Build it and shake hands. None if that works, else a message that names the bot."""

    async def play(self, entrants: Mapping[int, Entrant], fixtures: list[Fixture], deliver: Deliver) -> None:
        """One sitting. Each match is delivered exactly once. A bot that cannot start forfeits."""

    def signal_tables(self, number: signal.Signals) -> None:
        """Pass on a stop or a continue, where that can be done."""

    def close(self) -> None: ...


class LocalExecutor:
    def __init__(self, settings: Settings, folder: Path, jobs: int) -> None:
        self.tables = jobs
        self._settings = settings
        self._folder = folder
        self._programs: dict[Entrant, Program | BuildError] = {}
        self._open: list[Table] = []
        self._idle: list[Table] = []

    async def try_bot(self, entrant: Entrant) -> str | None:
        program = await self.program_of(entrant)
        if isinstance(program, BuildError):
            return str(program)
        done = await self._at_a_table(lambda: HandshakeOrder(self._settings, program), lambda record: None)
        if done.failure is None:
            return None
        detail, log = done.failure
        tail = printable_lines("\n".join(log.splitlines()[-15:]), "  ")
        return f"{entrant.name} did not start: it {detail}." + (
            f" Its stderr:\n{tail}" if log.strip() else ""
        )

    async def play(self, entrants: Mapping[int, Entrant], fixtures: list[Fixture], deliver: Deliver) -> None:
        programs: dict[int, Program | BotFault] = {}
        for bot in fixtures[0].seats:
            program = await self.program_of(entrants[bot])
            programs[bot] = (
                BotFault("crash", "could not be built") if isinstance(program, BuildError) else program
            )
        left = {fixture.number: fixture for fixture in fixtures}

        def tick_off(record: MatchRecord) -> None:
            del left[record.number]
            deliver(record)

        await self._at_a_table(lambda: PlayOrder(self._settings, programs, list(left.values())), tick_off)

    async def program_of(self, entrant: Entrant) -> Program | BuildError:
        if entrant not in self._programs:
            build = functools.partial(
                prepare, entrant, self._folder, python=self._settings.python, sandbox=self._settings.sandbox
            )
            try:
                self._programs[entrant] = await trio.to_thread.run_sync(build, abandon_on_cancel=True)
            except BuildError as error:
                self._programs[entrant] = error
        return self._programs[entrant]

    async def _at_a_table(self, order: Callable[[], PlayOrder | HandshakeOrder], deliver: Deliver) -> Done:
        """If the table is killed, give what is left of the order to a new one."""
        deaths = 0

        def note_progress(record: MatchRecord) -> None:
            nonlocal deaths
            deaths = 0
            deliver(record)

        while deaths < MAX_DEATHS:
            if not self._idle:
                self._open.append(Table())
                self._idle.append(self._open[-1])
            table = self._idle.pop()
            try:
                done = await table.carry_out(order(), note_progress)
            except TableDied:
                deaths += 1
                self._open.remove(table)
                table.close()
            except BaseException:
                table.hang_up()  # not closed here, so that many tables can clear up side by side
                raise
            else:
                self._idle.append(table)
                return done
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
