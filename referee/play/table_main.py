"""The inside of a table process: it takes orders until its parent goes, then clears away its bots."""

import contextlib
import gc
import os
import signal
from collections.abc import Callable

import trio

from referee.errors import HostFault, RefereeError
from referee.play.orders import Done, HandshakeOrder, Inbox, PlayOrder, frame
from referee.play.sitting import play_sitting, shake_hands
from referee.system import process_tree


async def _carry_out(order: object, send: Callable[[object], None]) -> None:
    try:
        if isinstance(order, HandshakeOrder):
            send(Done(await shake_hands(order.settings, order.program)))
        else:
            assert isinstance(order, PlayOrder)
            await play_sitting(order.settings, order.programs, order.fixtures, send)
            send(Done())
    except* (RefereeError, OSError) as group:
        error: BaseException = group
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, OSError):
            error = HostFault(f"This machine failed a table: {error}. No bot forfeits for it.")
        send(error)


async def _serve(orders: Inbox, send: Callable[[object], None]) -> None:
    async with trio.open_nursery() as nursery:

        async def stop_when_told() -> None:
            with trio.open_signal_receiver(signal.SIGTERM, signal.SIGINT, signal.SIGHUP) as signals:
                await anext(signals)
                nursery.cancel_scope.cancel()

        nursery.start_soon(stop_when_told)
        # Reading goes on during play, as the end of this pipe is how we learn that the parent died.
        with contextlib.suppress(EOFError):
            while True:
                nursery.start_soon(_carry_out, await orders.receive(), send)
        nursery.cancel_scope.cancel()


def main() -> None:
    process_tree.adopt_orphans()
    # A parent that is killed after Ctrl-Z would otherwise leave us stopped for good.
    process_tree.signal_on_parent_death(signal.SIGCONT)
    results = os.dup(1)
    os.dup2(2, 1)  # a third-party game may print

    def send(message: object) -> None:
        data = frame(message)
        with contextlib.suppress(BrokenPipeError):  # the parent has gone, which `_serve` will see
            while data:
                data = data[os.write(results, data) :]

    # Events are many and short-lived, so collections are frequent: spare them the modules.
    gc.freeze()
    trio.run(_serve, Inbox(0), send)
    os._exit(0)  # the parent is waiting, and there is nothing left to tidy
