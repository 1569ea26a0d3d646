"""A table process, from the outside.

Only a table process builds or runs a bot. It clears its bots away when its parent goes, even by
SIGKILL, and having one for each table keeps one table's load off another's clock.
"""

import contextlib
import os
import signal
import subprocess
import sys
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

import trio

from referee.errors import HostFault
from referee.tables.channel import Done, Inbox, frame
from referee.tables.table_launch import MARK, launch

T = TypeVar("T")
# A job is a module's own async function. It is called in the table process, with the `Table` first.
Job = Callable[..., Awaitable[T]]
OnMessage = Callable[[Any], object]


class TableDied(HostFault):
    """Its process was killed. What it had not delivered can be played again."""

    def __init__(self) -> None:
        super().__init__("A table process was killed. Look for what kills it, such as a lack of memory.")


class TableProcess:
    """It does one job at a time, and is bound to no one trio run. After any error from `run`, close it.

    With `terminal`, its jobs share this process's stdin and stdout.
    """

    def __init__(self, *, terminal: bool = False) -> None:
        self._popen, self._jobs, self._results, self._mark = launch(terminal=terminal)
        self._inbox = Inbox(self._results.fileno())

    async def run(self, job: Job[T], *arguments: object, on_message: OnMessage = lambda message: None) -> T:
        """Give the job's result, or raise its RefereeError. `on_message` gets what it passes to `send`."""
        data = frame((job, arguments))
        try:
            while data:
                await trio.lowlevel.wait_writable(self._jobs)
                data = data[os.write(self._jobs.fileno(), data) :]
        except BrokenPipeError:
            raise TableDied from None
        while True:
            try:
                message = await self._inbox.receive()
            except EOFError:
                raise TableDied from None
            if isinstance(message, Done):
                result: T = message.result
                return result
            if isinstance(message, Exception):
                raise message
            on_message(message)

    def send_signal(self, number: signal.Signals) -> None:
        self._popen.send_signal(number)

    def hang_up(self) -> None:
        """Tell it to go, without waiting."""
        self._jobs.close()
        self._results.close()
        self.send_signal(signal.SIGCONT)

    def close(self) -> None:
        self.hang_up()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._popen.wait(2)
        if self._popen.returncode != 0:
            from referee.system.process_tree import kill_marked

            self._popen.kill()
            self._popen.wait()
            kill_marked(MARK, self._mark)


async def run_in_spare_table(spare: list[TableProcess] | None, job: Job[T], *arguments: object) -> T:
    """Do one job at one of these tables, or at a new one that then joins them. With None, it is closed."""
    table = spare.pop() if spare else TableProcess()
    try:
        result = await table.run(job, *arguments)
        if spare is not None:
            spare.append(table)
        return result
    finally:
        if table not in (spare or ()):
            with trio.CancelScope(shield=True):
                await trio.to_thread.run_sync(table.close)


async def obey_signals(
    signal_tables: Callable[[signal.Signals], None],
    scope: trio.CancelScope,
    task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED,
) -> None:
    """Cancel `scope` at Ctrl-C or SIGTERM, and pass Ctrl-Z on to the tables, which the terminal misses."""
    with trio.open_signal_receiver(signal.SIGINT, signal.SIGTERM, signal.SIGTSTP) as signals:
        task_status.started()
        async for number in signals:
            if number == signal.SIGTSTP:
                signal_tables(signal.SIGSTOP)
                os.kill(os.getpid(), signal.SIGSTOP)
                signal_tables(signal.SIGCONT)
            else:
                scope.cancel()


def run_for_command(
    job: Job[T], *arguments: object, on_message: OnMessage = lambda message: None, terminal: bool = False
) -> T:
    """Do one job at a new table, for a command that does nothing else. It obeys Ctrl-C and Ctrl-Z."""

    def pass_on(number: signal.Signals) -> None:
        if terminal and number == signal.SIGCONT:
            _wait_for_foreground()
        table.send_signal(number)

    async def run() -> T:
        async with trio.open_nursery() as nursery:
            await nursery.start(obey_signals, pass_on, nursery.cancel_scope)
            result = await table.run(job, *arguments, on_message=on_message)
            nursery.cancel_scope.cancel()
            return result
        raise KeyboardInterrupt

    if terminal:
        _wait_for_foreground()
        sys.stdout.flush()
    with contextlib.closing(TableProcess(terminal=terminal)) as table:
        return trio.run(run)


def _wait_for_foreground() -> None:
    """Job control does not reach a table process, which would take what is typed at the shell."""
    with contextlib.suppress(OSError):
        while os.tcgetpgrp(0) != os.getpgrp():
            os.kill(os.getpid(), signal.SIGSTOP)
