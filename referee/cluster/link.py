"""The client's connection to a Dask scheduler: an order goes out as a task, its news comes back as events.

A task's result would arrive only when its sitting ends, and be lost with its worker. Events arrive
as the matches finish, and before the scheduler says that the task is over.
"""

import asyncio
import contextlib
import io
import logging
import secrets
import ssl
import warnings
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Self

import distributed
from distributed.comm.addressing import get_address_host_port
from distributed.versions import VersionMismatchWarning

from referee.cluster.orders import decode, encode
from referee.errors import BadInput, HostFault
from referee.text import printable

CONNECT_SECONDS = 5
SILENCE_SECONDS = 60
# Tasks are `eval` of these, not our functions: the scheduler unpickles every task, and should not
# need the referee, and a worker that lacks it should be able to say so.
_ASK_VERSION = "__import__('referee').__version__"
_CARRY_OUT = "__import__('importlib').import_module('referee.cluster.worker').carry_out(order, files)"


class WorkerLost(Exception):
    """It went, or its task did. What it had not delivered can be played again."""


class TaskFailed(Exception):
    """The worker could not run our code at all."""


class _Client(distributed.Client):
    def __del__(self) -> None:
        """Dask's would start to close a half-closed client, on a loop that has gone, and warn of that."""


class Link:
    def __init__(self, address: str, client: Any) -> None:
        self.address = address
        self._client = client
        self._stream = client.scheduler_comm
        self._listeners: dict[str, Callable[[object], None]] = {}
        # The scheduler forgets this topic's events some time after the client has left.
        client.subscribe_topic(client.id, self._hear)

    @classmethod
    async def open(cls, address: str) -> Self:
        _require_address(address)
        # Dask logs tracebacks for failures that we explain, and compares packages that we do not use.
        for name in ("distributed", "tornado"):
            logging.getLogger(name).setLevel(logging.CRITICAL + 1)
        warnings.filterwarnings("ignore", category=VersionMismatchWarning)
        try:
            client = _Client(  # type: ignore[no-untyped-call]
                address, asynchronous=True, set_as_default=False, timeout=CONNECT_SECONDS, name="referee"
            )
        except (OSError, ValueError) as error:
            raise BadInput(
                f"Dask's configuration cannot be used: {error}. Check the files under distributed.comm.tls."
            ) from None
        try:
            async with asyncio.timeout(CONNECT_SECONDS + 1):
                await client
        except Exception as error:
            raise HostFault(_unreachable(address, error)) from None
        return cls(address, client)

    async def close(self) -> None:
        with contextlib.suppress(Exception):
            await self._client.close()

    async def workers(self) -> dict[str, int] | None:
        """Each worker's address and threads, or None if the scheduler is lost."""
        asking = asyncio.ensure_future(self._client.nthreads())
        try:
            # Counting naps, not reading the time, keeps a Ctrl-Z of the client out of it.
            for _ in range(SILENCE_SECONDS * 4):
                await asyncio.wait([asking], timeout=0.25)
                # Dask would reconnect, but to a scheduler that has dropped our tasks and our topic.
                if self._client.scheduler_comm is not self._stream or self._stream.closed():
                    return None
                if asking.done():
                    return None if asking.exception() else dict(asking.result())
            return None
        finally:
            asking.cancel()

    async def version_on(self, worker: str) -> str:
        with self._task(worker, _new_key("version"), _ASK_VERSION, {}, urgent=True) as task:
            await _finish(task)
            return str(await task)

    async def upload(self, worker: str, data: bytes) -> object:
        """A handle for `ask`. Other workers fetch the data from those that hold it."""
        try:
            [handle] = await self._client.scatter([data], workers=[worker], hash=False, direct=False)
        except Exception as error:
            raise WorkerLost from error
        return handle

    def still_holds(self, handle: object) -> bool:
        """An upload is lost with the last worker that had it."""
        return isinstance(handle, distributed.Future) and handle.status == "finished"

    async def ask(
        self, worker: str, order: object, files: Mapping[int, object], hear: Callable[[object], None]
    ) -> None:
        """Have the worker carry out an order. Dask may run it twice, and `hear` then hears twice."""
        kind = type(order).__name__.lower()
        key = _new_key(kind)
        # Dask prints a task's arguments in logs and dumps. A BytesIO prints nothing of the seed inside.
        names = {"order": io.BytesIO(encode((self._client.id, key, order))), "files": dict(files)}
        self._listeners[key] = hear
        try:
            with self._task(worker, key, _CARRY_OUT, names, urgent=kind == "probe") as task:
                await _finish(task)
        finally:
            del self._listeners[key]

    @contextlib.contextmanager
    def _task(
        self, worker: str, key: str, code: str, names: dict[str, Any], *, urgent: bool
    ) -> Iterator[Any]:
        try:
            task = self._client.submit(eval, code, names, key=key, workers=[worker], priority=int(urgent))
        except Exception as error:  # the client is closing, or the files went with another worker
            raise WorkerLost from error
        try:
            yield task
        finally:
            task.release()  # if it still runs, the worker sees that nobody wants it, and stops

    def _hear(self, event: tuple[float, Any]) -> None:
        match event[1]:  # the scheduler keeps its own notes on this client under the same topic
            case [str(key), bytes(news)] if key in self._listeners:
                for message in decode(news):
                    self._listeners[key](message)


def _new_key(kind: str) -> str:
    return f"referee-{kind}-{secrets.token_hex(16)}"


async def _finish(task: Any) -> None:
    error = await task.exception()
    if task.status == "finished":
        return
    if task.status != "error" or isinstance(error, distributed.KilledWorker):
        raise WorkerLost
    raise TaskFailed(f"{type(error).__name__}: {error}")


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
