"""The task that a Dask worker runs: it plays a sitting at an ordinary table, and sends back the news."""

import io
import os
import traceback
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import trio
from distributed import get_worker

from referee.cluster import orders
from referee.cluster.cores import one_core, this_machine
from referee.cluster.worker_state import WorkerExecutor, WorkerState, staying
from referee.errors import RefereeError
from referee.sandbox.bubblewrap import require_sandbox

Tell = Callable[[object], None]
# Quick matches travel several to an event, which spares the scheduler.
NEWS_EVERY_SECONDS = 0.1


def carry_out(envelope: io.BytesIO, files: Mapping[int, bytes]) -> None:
    """`files` is what `pack` made, by entrant id."""
    # Dask's tuning of its own allocator has taken effect by now, and would only slow the bots.
    os.environ.pop("MALLOC_TRIM_THRESHOLD_", None)
    topic, key, order = orders.decode(envelope.getvalue())
    worker: Any = get_worker()
    news: list[object] = []

    def send_news() -> None:
        if news:
            worker.log_event(topic, [key, orders.encode(news)])
            news.clear()

    async def work_while_wanted() -> None:
        async with trio.open_nursery() as nursery:

            async def work() -> None:
                news.append(await _answer(order, files, Path(worker.local_directory), news.append))
                nursery.cancel_scope.cancel()

            nursery.start_soon(work)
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


async def _answer(
    order: orders.Probe | orders.Sitting, files: Mapping[int, bytes], scratch: Path, tell: Tell
) -> object:
    try:
        if isinstance(order, orders.Probe):
            order.settings.load_game()
            if order.settings.sandbox:
                require_sandbox()
            return this_machine()
        with staying(order, scratch) as stay:
            if missing := await trio.to_thread.run_sync(stay.unpack, order.entrants, files):
                return orders.NeedsFiles(missing)
            async with one_core():
                with stay.executor() as executor:
                    return await _sit(order, stay, executor, tell)
    except (RefereeError, OSError) as error:
        return orders.Unfit(str(error))
    except Exception:
        return orders.Unfit(f"The referee failed there:\n{traceback.format_exc()}")


async def _sit(order: orders.Sitting, stay: WorkerState, executor: WorkerExecutor, tell: Tell) -> object:
    here = {entrant.id: stay.entrants[entrant] for entrant in order.entrants}
    for entrant in order.entrants:
        try:
            await executor.program_of(here[entrant.id])
        except RefereeError as error:  # not a failed build, which `try_bot` reports
            return orders.Refused(entrant, str(error), surely_the_host=True)
        if entrant in order.untried:
            if problem := await executor.try_bot(here[entrant.id]):
                return orders.Refused(entrant, problem, surely_the_host=False)
            tell(orders.Started(entrant))
    if order.fixtures:
        await executor.play(here, order.fixtures, tell)
    return orders.Played()
