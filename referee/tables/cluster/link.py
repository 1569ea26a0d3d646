"""The client's connection to a Dask scheduler: an order goes out as a task, its news comes back as events.

A task's result would arrive only when its sitting ends, and be lost with its worker. Events arrive
as the matches finish, and before the scheduler says that the task is over.
"""

import asyncio
import contextlib
import functools
import io
import logging
import math
import pkgutil
import secrets
import ssl
import threading
import warnings
from collections.abc import Callable, Collection, Mapping
from typing import Any

import distributed
import trio
from distributed.comm.addressing import get_address_host_port
from distributed.utils import LoopRunner
from distributed.versions import VersionMismatchWarning

from referee import __version__
from referee.errors import BadInput, HostFault
from referee.records.settings import Settings
from referee.tables.cluster import orders
from referee.tables.orders import Deliver
from referee.text import printable

CONNECT_SECONDS = 5
SILENCE_SECONDS = 60
POLL_SECONDS = 0.5
# A goodbye is only a courtesy: the scheduler also cancels the tasks of a client that just vanishes.
GOODBYE_SECONDS = 0.5


def _by_value() -> tuple[Callable[..., Any], Callable[..., Any]]:
    """Dask sends an inner function whole. So the scheduler, which loads every task, needs no referee."""

    async def probe(*arguments: object) -> Any:
        return await pkgutil.resolve_name("referee.tables.cluster.worker:probe")(*arguments)

    def carry_out(*arguments: object) -> None:
        pkgutil.resolve_name("referee.tables.cluster.worker:carry_out")(*arguments)

    return probe, carry_out


_probe, _carry_out = _by_value()


class Link:
    """`threads` and `findings` are kept up to date by threads of its own."""

    def __init__(self, address: str, settings: Settings) -> None:
        _require_address(address)
        # Dask logs tracebacks for failures that we explain, and compares packages that we do not use.
        for name in ("distributed", "distributed.client", "tornado", "asyncio"):
            logging.getLogger(name).setLevel(logging.CRITICAL + 1)
        warnings.filterwarnings("ignore", category=VersionMismatchWarning)
        self.threads: dict[str, int] = {}  # of each worker that is present
        self.findings: dict[str, orders.Machine | str] = {}  # a worker's machine, or why it is unfit
        self.is_lost = False
        self._settings = settings
        self._closed = threading.Event()
        self._listeners: dict[str, Callable[[object], None]] = {}
        self._client = _connect(address)
        self._stream = self._client.scheduler_comm
        # The scheduler forgets this topic's events some time after the client has left.
        self._topic = self._client.id
        self._client.subscribe_topic(self._topic, self._hear)
        self._list_workers()
        _in_background(self._keep_listing_workers)

    def close(self) -> None:
        self._closed.set()
        _in_background(self._client.close).join(GOODBYE_SECONDS)

    def _keep_listing_workers(self) -> None:
        while not (self._closed.wait(POLL_SECONDS) or self.is_lost):
            self._list_workers()

    def _list_workers(self) -> None:
        # Counting tries, not reading the time, keeps a Ctrl-Z of the client out of it.
        for _ in range(SILENCE_SECONDS // 2):
            # Dask would reconnect, but to a scheduler that has dropped our tasks and our topic.
            if self._client.scheduler_comm is not self._stream or self._stream.closed():
                break
            with contextlib.suppress(Exception):
                known, self.threads = self.threads, self._client.nthreads(callback_timeout=2)
                for worker in self.threads.keys() - known.keys():
                    self.findings.pop(worker, None)  # it may have been restarted
                    _in_background(self._probe, worker)
                return
        self.is_lost = True

    def _probe(self, worker: str) -> None:
        while worker in self.threads and not (self._closed.is_set() or self.is_lost):
            try:
                found = self._client.run(_probe, __version__, orders.encode(self._settings), workers=[worker])
                self.findings[worker] = found[worker]
            except (ImportError, AttributeError) as error:
                self.findings[worker] = (
                    f"It cannot load the referee ({type(error).__name__}: {error}). "
                    f"Install referee {__version__} there, then restart it."
                )
            except Exception:  # it is leaving, or does not answer yet
                self._closed.wait(POLL_SECONDS)
                continue
            return

    def upload(self, worker: str, data: bytes) -> Any:
        """A future for `ask`, or None if the worker has gone. Other workers fetch from those that hold it."""
        with contextlib.suppress(Exception):
            return self._client.scatter([data], workers=[worker], hash=False, direct=False, timeout=5)[0]

    async def ask(
        self, workers: Collection[str], order: orders.Order, files: Mapping[int, Any], deliver: Deliver
    ) -> orders.Answer | None:
        """Have one of these workers carry out an order. None if it was lost on the way.

        Dask runs it again when its worker dies, and `deliver` may then get a match twice.
        """
        key, token = f"referee-sitting-{secrets.token_hex(16)}", trio.lowlevel.current_trio_token()
        sender, receiver = trio.open_memory_channel[Any](math.inf)

        def relay(message: object) -> None:
            with contextlib.suppress(trio.RunFinishedError):
                token.run_sync_soon(sender.send_nowait, message)

        # Dask prints a task's arguments in logs and dumps. A BytesIO prints nothing of the seed inside.
        envelope = io.BytesIO(orders.encode((self._topic, key, order)))
        with contextlib.ExitStack() as stack:
            self._listeners[key] = relay
            stack.callback(self._listeners.pop, key)
            try:
                task = self._client.submit(_carry_out, envelope, files, key=key, workers=list(workers))
            except Exception:  # the client is closing, or the files went with their worker
                return None
            stack.callback(task.release)  # if it still runs, the worker sees that nobody wants it, and stops
            is_over = False
            while True:
                with trio.move_on_after(POLL_SECONDS):
                    message = await receiver.receive()
                    if isinstance(message, orders.Answer):
                        return message
                    deliver(message)
                    continue
                if is_over:  # and its last events have had time to come
                    return None
                # Dask would hold a task for workers that have gone, in case they came back.
                is_over = task.done() or self.is_lost or self.threads.keys().isdisjoint(workers)

    def _hear(self, event: tuple[float, Any]) -> None:
        match event[1]:  # the scheduler keeps its own notes on this client under the same topic
            case [str(key), bytes(news)] if listener := self._listeners.get(key):
                for message in orders.decode(news):
                    listener(message)


def _in_background(work: Callable[..., object], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=work, args=arguments, name="cluster", daemon=True)
    thread.start()
    return thread


class _Client(distributed.Client):
    def __del__(self) -> None:
        """Dask's would start to close a half-closed client, on a loop that has gone, and warn of that."""


def _connect(address: str) -> Any:
    try:
        security = distributed.Security()  # type: ignore[no-untyped-call]
        security.get_connection_args("client")  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise BadInput(
            f"Dask's configuration cannot be used: {error}. Check the files under distributed.comm.tls."
        ) from None
    outcome: list[Any] = []

    def connect() -> None:
        options = {"timeout": CONNECT_SECONDS, "name": "referee", "security": security, "loop": _dask_loop()}
        try:
            outcome.append(_Client(address, set_as_default=False, **options))  # type: ignore[no-untyped-call]
        except Exception as error:
            outcome.append(error)

    # Dask's own time limit misses a peer that takes the connection and then says nothing.
    _in_background(connect).join(CONNECT_SECONDS + 1)
    client = outcome[0] if outcome else TimeoutError()
    if isinstance(client, Exception):
        raise HostFault(_unreachable(address, client))
    return client


@functools.cache
def _dask_loop() -> Any:
    """One for all clients, or each failed try of a league would leave a thread behind."""
    runner = LoopRunner()
    runner.start()  # type: ignore[no-untyped-call]
    return runner.loop


def _require_address(address: str) -> None:
    try:
        host, port = get_address_host_port(address)
    except (ValueError, NotImplementedError):
        host, port = "", 0
    if not host or not 0 < port < 65536:
        raise BadInput(
            f"--cluster {printable(address)!r} is not a scheduler's address. "
            "Write tcp://HOST:PORT or tls://HOST:PORT, as `dask scheduler` prints it."
        )


def _unreachable(address: str, error: BaseException) -> str:
    cause = error
    while cause.__cause__ and not isinstance(cause, ssl.SSLError):
        cause = cause.__cause__
    detail = "it did not answer" if isinstance(cause, TimeoutError | asyncio.CancelledError) else cause
    cure = (
        "that distributed.comm.tls in Dask's configuration names its authority and this client's certificate"
        if address.startswith("tls://")
        else "that it does not require tls://"
    )
    return (
        f"Cannot reach a Dask scheduler at {printable(address)}: {printable(str(detail), 300).rstrip('.')}. "
        f"Check that `dask scheduler` runs there, and {cure}."
    )
