"""Keeping a table of very quick bots on one core. Linux only.

A table and its bots take turns, so they need only one core. But the kernel wakes each on an idle
one, and waking a core costs more than a quick move does, above all in a virtual machine. So while
moves are very quick, the table pins itself and its bots' main threads to one core. It lets go
the moment that a bot stops to think, and before it starts a process, so a bot that has work to
spread over several cores always has them.

Affinity belongs to the process, so this state does too.
"""

import contextlib
import os
import socket
import sys
from collections.abc import Iterable
from dataclasses import dataclass

from referee.system.process_tree import read_proc, threads_of, tree_of
from referee.system.resources import claim_core

MIN_MOVES_PER_SECOND = 2000


@dataclass
class _Pinning:
    claim: socket.socket
    cores_before: set[int]
    bots: set[int]
    core: int


_current: _Pinning | None = None
_has_been_calm = False  # nothing has called for `unpin` since the last `adjust`


def adjust(bots: Iterable[int], moves_per_second: float) -> None:
    """`bots` are process ids."""
    global _has_been_calm
    # The moves may have come before a slow one that is under way now.
    if moves_per_second < MIN_MOVES_PER_SECOND or not _has_been_calm:
        unpin()
    elif _current is None:
        _pin(list(bots))
    _has_been_calm = True


def include(bot: int) -> None:
    """A bot that comes to the table joins it on its core."""
    if _current is not None and bot not in _current.bots:
        _current.bots.add(bot)
        _confine(tree_of(bot), {_current.core})


def _pin(bots: list[int]) -> None:
    global _current
    if sys.platform == "linux":
        cores = os.sched_getaffinity(0)
        here = int(read_proc("/proc/self/stat").rpartition(b")")[2].split()[36])
        # One core is left unclaimed, so that the kernel has somewhere to move other work to.
        for core in sorted(cores - {max(cores)}, key=lambda core: core != here):
            # Two tables on one core would halve each other's speed, whichever runs they belong to.
            if claim := claim_core(core, "core"):
                _current = _Pinning(claim, cores, set(bots), core)
                _confine([0, *(pid for bot in bots for pid in tree_of(bot))], {core})
                return


def unpin() -> None:
    global _current, _has_been_calm
    _has_been_calm = False
    if _current is None:
        return
    pinning, _current = _current, None
    # Every thread, as those begun meanwhile have inherited the one core.
    threads = [int(tid) for bot in pinning.bots for pid in tree_of(bot) for tid in threads_of(pid)]
    _confine([0, *threads], pinning.cores_before)
    pinning.claim.close()


def _confine(threads: Iterable[int], cores: set[int]) -> None:
    if sys.platform == "linux":
        for thread in threads:
            with contextlib.suppress(OSError):  # it has ended
                os.sched_setaffinity(thread, cores)
