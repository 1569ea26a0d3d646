"""Running a function on several cores, in processes that end with this one."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import TypeVar

from referee.errors import HostFault

Task = TypeVar("Task")
Outcome = TypeVar("Outcome")


class Workers:
    """Make it before any thread, as it forks. With one job, the work is done in this process."""

    def __init__(self, jobs: int) -> None:
        self.jobs = jobs
        self._pool: ProcessPoolExecutor | None = None
        if jobs > 1:
            self._pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("fork"), _follow_parent)
            # The workers inherit this mask and keep it, so Ctrl-C interrupts the parent alone.
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            try:
                self._pool.submit(int)  # the first task forks them all
            finally:
                signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def map(self, work: Callable[[Task], Outcome], tasks: Iterable[Task]) -> Iterator[Outcome]:
        """The outcomes in order. Only a few tasks are taken ahead, so `tasks` may decide when to stop."""
        if self._pool is None:
            yield from map(work, tasks)
            return
        running: deque[Future[Outcome]] = deque()
        try:
            for task in tasks:
                running.append(self._pool.submit(work, task))
                if len(running) > 3 * self.jobs:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
        except BrokenProcessPool:
            raise HostFault(
                "A worker process was killed, perhaps for lack of memory. Try again with fewer --jobs."
            ) from None

    def close(self) -> None:
        """It waits for the tasks under way, so keep them short."""
        if self._pool is not None:
            self._pool.shutdown(cancel_futures=True)


def _follow_parent() -> None:
    def exit_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
        os._exit(1)

    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=exit_with_parent, daemon=True).start()
