"""A cluster as a `Executor`, on the client."""

import asyncio
import concurrent.futures
import contextlib
import importlib.util
import math
import signal
import threading
from collections.abc import Callable, Coroutine, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import trio

from referee.errors import BadInput
from referee.play.executor import Deliver, Executor
from referee.records.entrant import Entrant
from referee.records.match import Fixture, MatchRecord
from referee.records.settings import Settings

if TYPE_CHECKING:
    from referee.cluster.worker_pool import WorkerPool

T = TypeVar("T")
# A goodbye is only a courtesy: the scheduler also cancels the tasks of a client that just vanishes.
GOODBYE_SECONDS = 0.5


def connect(address: str, settings: Settings, folder: Path, jobs: int | None) -> Executor:
    """Returns once a worker is fit to play. `jobs` caps the tables in all."""
    if importlib.util.find_spec("distributed") is None:
        raise BadInput(
            "--cluster needs the extra `cluster`. In the referee's checkout, run: pip install '.[cluster]'"
        )
    from referee.cluster.worker_pool import WorkerPool

    return ClusterExecutor(WorkerPool(address, settings, folder), jobs)


class ClusterExecutor:
    def __init__(self, roster: "WorkerPool", jobs: int | None) -> None:
        self._roster = roster
        self._jobs = jobs
        self._loop = asyncio.new_event_loop()
        # Dask's background tasks complain when a connection ends; the roster says what matters.
        self._loop.set_exception_handler(lambda loop, context: None)
        threading.Thread(target=self._serve, name="cluster", daemon=True).start()
        try:
            opening = self._start(roster.open())
            while not concurrent.futures.wait([opening], 0.1).done:
                # A league connects from a thread, which Ctrl-C reaches only in this way.
                with contextlib.suppress(RuntimeError):  # this is no thread of trio's
                    trio.from_thread.check_cancelled()
            opening.result()
        except BaseException:
            self.close()
            raise

    @property
    def tables(self) -> int:
        return min(self._roster.tables, self._jobs or self._roster.tables)

    async def try_bot(self, entrant: Entrant) -> str | None:
        return await self._across(lambda relay: self._roster.try_bot(entrant), lambda record: None)

    async def play(self, entrants: Mapping[int, Entrant], fixtures: list[Fixture], deliver: Deliver) -> None:
        seated = [entrants[bot] for bot in dict.fromkeys(fixtures[0].seats)]
        await self._across(lambda relay: self._roster.play(seated, fixtures, relay), deliver)

    def signal_tables(self, number: signal.Signals) -> None:
        """Workers finish their sittings while the client is stopped, and the matches wait for it."""

    def close(self) -> None:
        with contextlib.suppress(TimeoutError):
            self._start(self._roster.close()).result(GOODBYE_SECONDS)
        self._loop.call_soon_threadsafe(self._loop.stop)

    def _serve(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop):  # which clears away what is left
            self._loop.run_forever()

    def _start(self, work: Coroutine[Any, Any, T]) -> concurrent.futures.Future[T]:
        return asyncio.run_coroutine_threadsafe(work, self._loop)

    async def _across(self, work: Callable[[Deliver], Coroutine[Any, Any, T]], deliver: Deliver) -> T:
        """Do `work` in the connection's thread. The matches that it relays are delivered in this one."""
        token = trio.lowlevel.current_trio_token()
        sender, receiver = trio.open_memory_channel[MatchRecord | None](math.inf)

        def relay(record: MatchRecord | None) -> None:
            with contextlib.suppress(trio.RunFinishedError):
                token.run_sync_soon(sender.send_nowait, record)

        outcome = self._start(work(relay))
        outcome.add_done_callback(lambda _: relay(None))
        try:
            while (record := await receiver.receive()) is not None:
                deliver(record)
            return outcome.result()
        finally:
            outcome.cancel()
