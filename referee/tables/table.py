"""A table process as its jobs see it, and the watch that it keeps over its bots."""

from collections.abc import Callable
from typing import TypeVar

import trio

from referee.system import cpu_affinity
from referee.system.process_tree import clear_orphans
from referee.tables.pool import BotPool

T = TypeVar("T")
WATCH_EVERY_SECONDS = 0.1


class Table:
    """Any child of this process that is not in `pool` is taken for a dead bot's orphan, and is killed."""

    def __init__(self, send: Callable[[object], None], nursery: trio.Nursery) -> None:
        self.send = send  # to the parent's `on_message`
        self.pool = BotPool(nursery)
        self._may_have_helpers = False

    async def run_blocking(self, work: Callable[[], T]) -> T:
        """Do work that may start programs of its own, such as a build. None of them outlives it."""
        self._may_have_helpers = True
        cpu_affinity.unpin()
        try:
            return await trio.to_thread.run_sync(work, abandon_on_cancel=True)
        finally:
            self._may_have_helpers = False
            clear_orphans(spare=self.pool.pids())

    async def keep_watch(self) -> None:
        """Hold every bot to its memory limit, on turn or off."""
        while True:
            began = trio.current_time()
            await trio.sleep(WATCH_EVERY_SECONDS)
            self.pool.probe()
            if not self._may_have_helpers:
                clear_orphans(spare=self.pool.pids())
            playing = [player.process.pid for player in self.pool.playing if player.process]
            cpu_affinity.adjust(playing, self.pool.count_moves() / (trio.current_time() - began))
