"""Accepting connections, so that an error on one ends that one alone.

Hypercorn's own `serve` runs them all in one nursery, where any exception ends the server. Its HTTP/2 code
raises on a bad HTTP2-Settings header, on a target that is not ASCII, and in 0.17 on any h2c upgrade.
"""

import logging
import socket
from collections.abc import Awaitable, Callable
from typing import Any

import trio
from hypercorn.app_wrappers import ASGIWrapper
from hypercorn.config import Config
from hypercorn.trio.tcp_server import TCPServer
from hypercorn.trio.worker_context import WorkerContext
from hypercorn.typing import ConnectionState

GRACE_SECONDS = 0.4  # for answers that are under way when the server stops

log = logging.getLogger(__name__)


async def serve_until(stopped: Callable[[], Awaitable[object]], app: Any, listener: socket.socket) -> None:
    config, context = Config(), WorkerContext(None)
    config.include_server_header = False
    config.errorlog = log

    async def serve_one(stream: Any) -> None:
        try:
            await TCPServer(ASGIWrapper(app), config, context, ConnectionState({}), stream).run()
        except* Exception:
            # Not a warning, or any visitor could fill the organiser's terminal.
            log.debug("A connection failed.", exc_info=True)

    async def accept(connections: trio.Nursery) -> None:
        listeners = [trio.SocketListener(trio.socket.from_stdlib_socket(listener))]
        await trio.serve_listeners(serve_one, listeners, handler_nursery=connections)

    async with trio.open_nursery() as connections:
        async with trio.open_nursery() as accepting:
            accepting.start_soon(accept, connections)
            await stopped()
            accepting.cancel_scope.cancel()
        await context.terminated.set()
        connections.cancel_scope.deadline = trio.current_time() + GRACE_SECONDS
