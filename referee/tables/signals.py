"""Ctrl-C, SIGTERM and Ctrl-Z, for a process that has table processes."""

import os
import signal
from collections.abc import Callable

import trio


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
