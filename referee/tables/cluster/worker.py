"""What a Dask worker does: it plays a sitting at an ordinary table, and sends back each match."""

import asyncio
import contextlib
import io
import os
import socket
import sys
import tempfile
import threading
import traceback
from collections.abc import AsyncIterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import trio
from distributed import get_worker

import referee
from referee.bots.build import cache
from referee.bots.snapshots import record_places, versions_of
from referee.bots.stored import unpack
from referee.errors import BadInput, RefereeError
from referee.records.entrant import Entrant
from referee.system.confinement import check_machine
from referee.system.files import atomic_write
from referee.system.program import TEMPORARY, remove_all_but_written
from referee.system.resources import allowed_cores, available_cores, claim_core
from referee.tables.cluster import orders
from referee.tables.executor import LocalExecutor
from referee.tables.orders import Deliver

# Quick matches travel several to an event, which spares the scheduler.
NEWS_EVERY_SECONDS = 0.1
# A client may vanish without a word, so what is kept for its run goes by itself.
IDLE_SECONDS = 10.0


async def probe(version: str, packed_settings: bytes) -> orders.Machine | str:
    """This machine, or why it cannot host such a run."""
    if version != referee.__version__:
        return f"It has referee {referee.__version__}, and this is {version}. Install that, then restart it."
    settings = orders.decode(packed_settings)
    try:
        await asyncio.to_thread(settings.unchanged_game)
        warning = await asyncio.to_thread(check_machine, settings)
    except (RefereeError, OSError) as error:
        return str(error)
    return orders.Machine(socket.gethostname(), _cores(), warning)


def carry_out(envelope: io.BytesIO, files: Mapping[int, bytes]) -> None:
    """The task. `files` is what `pack` made, by bot."""
    # Dask's tuning of its own allocator has taken effect by now, and would only slow the bots.
    os.environ.pop("MALLOC_TRIM_THRESHOLD_", None)
    topic, key, order = orders.decode(envelope.getvalue())
    worker: Any = get_worker()
    news: list[object] = []

    def send_news() -> None:
        if news:
            worker.log_event(topic, [key, orders.encode(news)])
            news.clear()

    async def work(scope: trio.CancelScope) -> None:
        try:
            async with _one_core(), _warm_table(order, Path(worker.local_directory)) as table:
                news.append(await table.carry_out(order, files, worker.address, news.append))
        except (RefereeError, OSError) as error:
            news.append(orders.Unfit(worker.address, str(error)))
        except Exception:
            news.append(orders.Unfit(worker.address, f"The referee failed there:\n{traceback.format_exc()}"))
        scope.cancel()

    async def work_while_wanted() -> None:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(work, nursery.cancel_scope)
            while _is_wanted(worker, key):
                await trio.sleep(NEWS_EVERY_SECONDS)
                send_news()
            nursery.cancel_scope.cancel()

    trio.run(work_while_wanted)
    send_news()


def _is_wanted(worker: Any, key: str) -> bool:
    """Dask cannot stop a running task. It marks it when its client cancels it, or dies."""
    task = worker.state.tasks.get(key)
    closing = worker.status.name in ("closing", "closed", "failed")
    return task is not None and task.state != "cancelled" and not closing


def _cores() -> tuple[int, ...]:
    """By number, so that workers pinned to different cores do not wait for each other."""
    return tuple(allowed_cores()[: available_cores()])


@contextlib.asynccontextmanager
async def _one_core() -> AsyncIterator[None]:
    """One table per core, however many threads, workers and clients share this machine."""
    while sys.platform == "linux":
        for core in _cores():
            if claim := claim_core(core, "table"):
                with claim:
                    yield
                return
        await trio.sleep(0.01)
    yield


class _WarmTable:
    """A table, its waiting bots and a folder for their files, kept from one sitting of a run to the next."""

    def __init__(self, order: orders.Order, scratch: Path) -> None:
        self._folder = Path(tempfile.mkdtemp(prefix=TEMPORARY, dir=scratch))
        record_places(self._folder, "the client", order.hidden)
        self._executor = LocalExecutor(order.settings, self._folder, available_cores(), order.environment)
        self._here: dict[Entrant, Entrant] = {}  # the client's entrants, with this machine's paths
        self._install = order.settings.install
        self._started: set[Entrant] = set()

    async def carry_out(
        self, order: orders.Order, files: Mapping[int, bytes], worker: str, deliver: Deliver
    ) -> orders.Answer:
        entrants = order.sitting.entrants
        for bot, entrant in entrants.items():
            if entrant not in self._here:
                await trio.to_thread.run_sync(self._unpack, entrant, files.get(bot))
        if missing := [bot for bot, entrant in entrants.items() if entrant not in self._here]:
            return orders.NeedsFiles(worker, missing)
        here = {bot: self._here[entrant] for bot, entrant in entrants.items()}
        for bot, entrant in here.items():
            try:
                await self._executor.program_of(entrant)
            except RefereeError as error:  # not a failed build, which `try_bot` reports
                return orders.Refused(worker, bot, str(error), surely_the_host=True)
            if entrant not in self._started and bot not in order.blamed:
                if problem := await self._executor.try_bot(entrant):
                    return orders.Refused(worker, bot, problem, surely_the_host=False)
                self._started.add(entrant)
        if order.sitting.fixtures:
            await self._executor.play(replace(order.sitting, entrants=here), deliver)
        return orders.Answer(worker)

    def _unpack(self, entrant: Entrant, data: bytes | None) -> None:
        # A lone file's name says what language it is in, and is not part of its hash.
        key = cache.key(entrant.sha256, Path(entrant.path).name, self._install)
        kept = cache.fill_once(cache.cache_root() / "shipped" / key, lambda folder: None) / "bot.zip"
        if data is None:
            with contextlib.suppress(FileNotFoundError, BadInput):  # a damaged one is asked for again
                self._here[entrant] = unpack(kept.read_bytes(), entrant, self._folder)
            return
        self._here[entrant] = unpack(data, entrant, self._folder)
        # Another run may have other versions of its packages.
        if not versions_of(self._folder / "bots" / entrant.sha256).exists():
            with atomic_write(kept) as draft:
                draft.write_bytes(data)

    def close(self, *, at_once: bool) -> None:
        if not at_once:
            trio.run(self._executor.finish)
        self._executor.close()
        remove_all_but_written(self._folder)


_idle: dict[_WarmTable, tuple[str, threading.Timer]] = {}  # with its run, and the timer that closes it


@contextlib.asynccontextmanager
async def _warm_table(order: orders.Order, scratch: Path) -> AsyncIterator[_WarmTable]:
    def expire() -> None:
        if _idle.pop(table, None):
            table.close(at_once=False)

    # Whichever thread takes a table out of `_idle` has it.
    for table, (run, timer) in reversed(_idle.copy().items()):
        if run == order.run and _idle.pop(table, None) is not None:
            timer.cancel()
            break
    else:
        table = _WarmTable(order, scratch)
    try:
        yield table
    except BaseException:
        table.close(at_once=True)
        raise
    timer = threading.Timer(IDLE_SECONDS, expire)
    timer.daemon = True
    _idle[table] = order.run, timer
    timer.start()
