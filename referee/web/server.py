"""Listening, and running the web server in a thread beside a league's play."""

import contextlib
import errno
import gc
import logging
import os
import resource
import signal
import socket
import sys
import threading
from collections.abc import Awaitable, Callable, Iterator
from pathlib import Path
from typing import Any

import trio
from hypercorn.app_wrappers import ASGIWrapper
from hypercorn.config import Config
from hypercorn.trio.tcp_server import TCPServer
from hypercorn.trio.worker_context import WorkerContext
from hypercorn.typing import ConnectionState

from referee.errors import BadInput
from referee.league.database import is_league
from referee.league.host import keep_hosting
from referee.league.service import League
from referee.runs.driver import ExecutorOptions
from referee.store.folders import network_warning
from referee.web.access import is_loopback
from referee.web.app import make_app
from referee.web.live import LiveStandings
from referee.web.pages import Site

BACKLOG = 1024
GRACE_SECONDS = 0.4  # for answers that are under way when the server stops
ENOUGH_DESCRIPTORS = 8192
STALLED_READER_MS = 30_000
# A thread that wants Python's lock waits this long for a busy one, after each system call.
# At the usual 5 ms, one replay in the making would slow every answer severalfold.
SWITCH_SECONDS = 0.0005
COLLECT_AFTER_OBJECTS = 20_000  # a replay makes about this many, and frees them without the collector

log = logging.getLogger("referee.league")


def listen(host: str, port: int) -> socket.socket:
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        family, *_, address = min(found, key=lambda choice: choice[0] != socket.AF_INET)
        listener = socket.create_server(address, family=family, backlog=BACKLOG)
    except (socket.gaierror, UnicodeError):
        raise BadInput(f"--host {host} is not an address. Try 127.0.0.1, or 0.0.0.0 for all.") from None
    except OSError as error:
        causes = {
            errno.EADDRINUSE: f"Port {port} is in use. Pass another with --port, or 0 for any free one.",
            errno.EACCES: f"Port {port} needs privileges. Pass one above 1023 with --port.",
            errno.EADDRNOTAVAIL: f"--host {host} is not this machine. Try 127.0.0.1, or 0.0.0.0 for all.",
        }
        if error.errno in causes:
            raise BadInput(causes[error.errno]) from None
        raise
    if hasattr(socket, "TCP_USER_TIMEOUT"):  # Hypercorn would wait for ever on a reader who stops reading
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, STALLED_READER_MS)
    return listener


def address_of(listener: socket.socket) -> str:
    host, port, *_ = listener.getsockname()
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"


async def serve_until(stopped: Callable[[], Awaitable[object]], app: Any, listener: socket.socket) -> None:
    """Accept connections, so that an error on one ends that one alone.

    Hypercorn's own `serve` runs them all in one nursery, where any exception ends the server. Its HTTP/2 code
    raises on a bad HTTP2-Settings header, on a target that is not ASCII, and in 0.17 on any h2c upgrade.
    """
    config, context = Config(), WorkerContext(None)
    config.include_server_header = False
    config.errorlog = logging.getLogger(__name__)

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


def _raise_open_file_limit() -> None:
    """Each reader holds a descriptor, and the tables count against the same limit."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = ENOUGH_DESCRIPTORS if hard == resource.RLIM_INFINITY else min(hard, ENOUGH_DESCRIPTORS)
    if 0 <= soft < wanted:
        with contextlib.suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


@contextlib.contextmanager
def serving(folder: Path, listener: socket.socket, *, public: bool) -> Iterator[None]:
    """Serve in a thread until the block ends. If the server fails, the process gets a SIGTERM.

    With a loop of its own, no page or upload waits for a commit, and no match for a page. It also lets
    us stop on time: Hypercorn's writes to a stalled reader cannot be cancelled, but can be left behind.
    """
    _raise_open_file_limit()
    sys.setswitchinterval(SWITCH_SECONDS)
    gc.set_threshold(COLLECT_AFTER_OBJECTS)
    site = Site(folder)
    league = League(folder) if site.kind.takes_entries else None
    live = LiveStandings(site, league)
    private = not public and is_loopback(listener.getsockname()[0])
    app = make_app(live, league, trusts_this_machine=private)
    stopping = threading.Event()
    failures: list[BaseException] = []

    async def stopped() -> None:
        await trio.to_thread.run_sync(stopping.wait, abandon_on_cancel=True)

    async def serve_until_stopped() -> None:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(live.keep_fresh)
            await serve_until(stopped, app, listener)
            nursery.cancel_scope.cancel()

    def run() -> None:
        try:
            trio.run(serve_until_stopped)
        except BaseException as error:
            if not stopping.is_set():
                failures.append(error)
                os.kill(os.getpid(), signal.SIGTERM)

    thread = threading.Thread(target=run, name="web server", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join(GRACE_SECONDS + 0.1)
        if failures:
            raise failures[0]


def serve_folder(
    folder: Path, host: str, port: int, jobs: int | None, *, public: bool, on_ready: Callable[[str], None]
) -> None:
    """Serve, and play a league, until Ctrl-C or SIGTERM. `on_ready` is given the pages' address."""

    async def host_the_league(address: str, nursery: trio.Nursery) -> None:
        if is_league(folder):
            if warning := network_warning(folder):
                log.warning(warning)
            await nursery.start(keep_hosting, folder, ExecutorOptions(jobs), log.info)
        on_ready(address)

    async def host_until_signalled(address: str) -> None:
        with trio.open_signal_receiver(signal.SIGINT, signal.SIGTERM) as signals:
            async with trio.open_nursery() as nursery:
                nursery.start_soon(host_the_league, address, nursery)
                await anext(signals)
                nursery.cancel_scope.cancel()

    with listen(host, port) as listener:
        address = address_of(listener)
        with serving(folder, listener, public=public):
            trio.run(host_until_signalled, address)
