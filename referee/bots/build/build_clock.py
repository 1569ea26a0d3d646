"""A build's time, less what it spends waiting for a core on a busy machine."""

import contextlib
import os
import time

import psutil

from referee.errors import HostFault
from referee.system import process_tree

# A build can make itself wait, so its wall time is bounded too.
WALL_TIME_FACTOR = 5


class BuildClock:
    """While a build has work for a core it is charged the CPU time that it gets, and otherwise wall time."""

    def __init__(self, pid: int, limit: float) -> None:
        self._limit = limit
        self._pid = pid
        self._started = self._read_at = time.monotonic()
        self._idle = 0.0
        self._cpu = 0.0

    def is_over(self) -> bool:
        """Whether the build has used up its time.

        Call it several times a second. If the machine is too busy to tell, that is a HostFault.
        """
        processes, now = process_tree.tree_of(self._pid), time.monotonic()
        self._cpu = max(self._cpu, sum(map(_cpu_seconds, processes)))
        if not any(map(_is_runnable, processes)):
            self._idle += now - self._read_at
        self._read_at, wall = now, now - self._started
        if min(wall, self._idle + self._cpu) > self._limit:
            return True
        if wall <= WALL_TIME_FACTOR * self._limit:
            return False
        if os.getloadavg()[0] > (os.cpu_count() or 1):
            raise HostFault(
                f"This machine is too busy to build a bot: it gave {self._cpu:,.0f} s of CPU time in "
                f"{wall:,.0f} s. Try again when it has less to do."
            )
        return True


def _cpu_seconds(pid: int) -> float:
    """A process's CPU time, with that of its children that have ended."""
    with contextlib.suppress(psutil.Error):
        return float(sum(psutil.Process(pid).cpu_times()[:4]))
    return 0.0


def _is_runnable(pid: int) -> bool:
    stats = (process_tree.read_proc(f"/proc/{pid}/task/{n}/stat") for n in process_tree.threads_of(pid))
    return any(stat.rpartition(b") ")[2].startswith(b"R") for stat in stats)
