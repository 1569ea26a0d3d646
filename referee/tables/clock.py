"""What a slow move is charged.

Wall time alone is unfair on a busy machine, where a bot spends most of it queueing for a CPU.
CPU time alone lets a bot sleep for ever. Wall time less the queueing is wrong for threads: a bot
can make its own queue. So the charge, over all of the bot's threads and processes, is

    min(wall, max(CPU, awake - queueing))

where `awake` is the wall time less the referee's own stalls. Queueing that a bot causes itself
comes with CPU time, which puts a floor under the charge.

The kernel's counts are read only once a move has outlasted the quick window (see `exchange`), and
then at every tick. Fast moves never come here.
"""

import functools
import os
from time import clock_gettime, monotonic, process_time
from typing import NamedTuple

from referee.system.process_tree import read_proc, threads_of, tree_of

# A tick this late means that the referee was stopped or frozen, not just waiting its turn.
STALL_SECONDS = 0.05
_SECONDS_PER_JIFFY = 1 / os.sysconf("SC_CLK_TCK")


@functools.cache
def counts_queueing() -> bool:
    """Kernels without the accounting have no such file, or zeros in it."""
    return any(int(field) for field in read_proc("/proc/self/schedstat").split())


def wall_ceiling(limit: float) -> float:
    """However busy the host, a move ends here, so that a bot cannot hold a table by starving itself."""
    return 10 * limit + 2


class _Thread(NamedTuple):
    cpu: float
    queued: float
    runnable: bool
    counted_at: float  # when these counts were first seen


def _stat_fields(path: str) -> list[bytes]:
    # The name before them is the bot's to choose, brackets and spaces included.
    return read_proc(path).rpartition(b")")[2].split()


class Stopwatch:
    """Times the rest of one move, in seconds. The quick window before it is charged in full."""

    def __init__(self, pid: int, asked_at: float, window: float, tick: float) -> None:
        self._pid = pid
        self._asked_at = asked_at
        self._window = window
        self._tick = tick
        self._read_at = monotonic()
        self._own_cpu = process_time()
        self._threads, self._first_tree_cpu = self._sample({}, self._read_at)
        self._thread_cpu = self._queued = 0.0
        self.wall = self.awake = self.charged = window
        self.cpu = 0.0
        self.has_counts = bool(self._threads or self._first_tree_cpu)  # False without /proc, as on macOS

    def read(self, now: float, *, answered: bool) -> None:
        """`now` was taken before looking for the reply: if there was none, the bot was still at work."""
        gap, self._read_at = now - self._read_at, now
        own_cpu = process_time()
        # Our own work is no stall, or a bot could buy time with a process tree that is slow to read.
        expected = self._tick + own_cpu - self._own_cpu
        self._own_cpu = own_cpu
        stalled = gap > expected + STALL_SECONDS
        self.wall = now - self._asked_at
        if stalled and answered:
            return  # the reply may have come at the very start of the stall
        self.awake += min(gap, expected) if stalled or answered else gap
        self._add_counts(now)
        self.charged = min(self.wall, max(self._window + self.cpu, self.awake - self._queued))

    def is_past(self, limit: float) -> bool:
        """Whether a bot that has not answered is certainly out of time."""
        # The kernel adds a wait to a thread's count only when that wait ends.
        may_be_queueing = any(thread.runnable for thread in self._threads.values())
        return self.charged > limit and (self._window + self.cpu > limit or not may_be_queueing)

    def _add_counts(self, now: float) -> None:
        threads, tree_cpu = self._sample(self._threads, now)
        for key, thread in threads.items():
            before = self._threads.pop(key, None)
            self._thread_cpu += thread.cpu - (before.cpu if before else 0)
            self._queued += thread.queued - (before.queued if before else 0)
        for gone in self._threads.values():
            if gone.runnable:
                self._queued += now - gone.counted_at  # its last counts went with it
        self._threads = threads
        # The process tree's total is coarser, but takes in threads and children that lived between ticks.
        self.cpu = max(self.cpu, self._thread_cpu, tree_cpu - self._first_tree_cpu)

    def _sample(self, known: dict[str, _Thread], now: float) -> tuple[dict[str, _Thread], float]:
        threads = {}
        tree_cpu = 0.0
        for pid in tree_of(self._pid):
            tree_cpu += process_cpu(pid)
            for tid in threads_of(pid):
                state = _stat_fields(f"/proc/{pid}/task/{tid}/stat")[:1]
                counts = read_proc(f"/proc/{pid}/task/{tid}/schedstat").split()
                if not counts or counts == [b"0"] * 3:
                    continue
                cpu, queued = int(counts[0]) / 1e9, int(counts[1]) / 1e9
                before = known.get(tid)
                counted_at = before.counted_at if before and before.runnable and before.cpu == cpu else now
                threads[tid] = _Thread(cpu, queued, state == [b"R"], counted_at)
        return threads, tree_cpu


def process_cpu(pid: int) -> float:
    """Of all its threads, dead ones too, and of the children that it has reaped."""
    fields = _stat_fields(f"/proc/{pid}/stat")
    if not fields:
        return 0.0
    try:
        own = clock_gettime((~pid << 3) | 2)  # the id that clock_getcpuclockid(3) gives
    except OSError:
        return 0.0
    return own + (int(fields[13]) + int(fields[14])) * _SECONDS_PER_JIFFY
