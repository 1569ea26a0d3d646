"""The inside of a table process: it does jobs until its parent goes, then clears away its bots."""

import contextlib
import gc
import os
import signal
import sys
from collections.abc import Awaitable, Callable
from typing import Any

import trio

import referee.tables.sitting  # noqa: F401 (now, while the parent is loading too)
from referee.errors import HostFault, RefereeError, errors_in
from referee.games.faults import blaming_games
from referee.system import process_tree
from referee.system.streams import open_standard_streams
from referee.tables.channel import Done, Inbox, frame
from referee.tables.table import Table


async def _do(table: Table, job: Callable[..., Awaitable[object]], arguments: tuple[object, ...]) -> None:
    result = await job(table, *arguments)
    table.pool.stop_playing()
    sys.stdout.flush()
    table.send(Done(result))


async def _serve(jobs: Inbox, send: Callable[[object], None]) -> None:
    async with contextlib.AsyncExitStack() as at_the_end, trio.open_nursery() as nursery:

        async def stop_when_told() -> None:
            with trio.open_signal_receiver(signal.SIGTERM, signal.SIGINT, signal.SIGHUP) as signals:
                await anext(signals)
                nursery.cancel_scope.cancel()

        table = Table(send, nursery)
        at_the_end.callback(table.pool.stop_all)  # which keeps what they wrote, and removes their copies
        nursery.start_soon(stop_when_told)
        nursery.start_soon(table.keep_watch)
        # Reading goes on during a job, as the end of this pipe is how we learn that the parent died.
        with contextlib.suppress(EOFError):
            while True:
                order: Any = await jobs.receive()
                nursery.start_soon(_do, table, *order)
        nursery.cancel_scope.cancel()


def _for_the_parent(error: BaseException) -> BaseException:
    if isinstance(error, OSError):
        return HostFault(f"This machine failed a table: {error}. No bot forfeits for it.")
    return error


def main(jobs: int, results: int) -> None:
    process_tree.adopt_orphans()
    # A parent that is killed after Ctrl-Z would otherwise leave us stopped for good.
    process_tree.signal_on_parent_death(signal.SIGCONT)
    open_standard_streams()

    def send(message: object) -> None:
        data = frame(message)
        with contextlib.suppress(BrokenPipeError):  # the parent has gone, which `_serve` will see
            while data:
                data = data[os.write(results, data) :]

    # Events are many and short-lived, so collections are frequent: spare them the modules.
    gc.freeze()
    try:
        trio.run(_serve, Inbox(jobs), send)
    except* Exception as group:
        errors = [_for_the_parent(blaming_games(error)) for error in errors_in(group)]
        if not all(isinstance(error, RefereeError) for error in errors):
            raise
        send(errors[0] if len(errors) == 1 else BaseExceptionGroup("at a table", errors))
    finally:
        process_tree.clear_orphans()
    with contextlib.suppress(OSError):
        sys.stdout.flush()
    os._exit(0)  # the parent is waiting, and there is nothing left to tidy
