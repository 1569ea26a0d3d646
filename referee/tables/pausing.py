"""Keeping bots from thinking on each other's time.

The two signals that pause and continue a bot cost more than a quick move does, and a bot that is
blocked on its input needs neither. So after a quick move a bot may *rest*: it is left running. All
who rest are paused as soon as any move is not quick, so none can take more than QUICK_MS of a
rival's turn. And a bot whose CPU time outgrows its own turns never rests again.

A table process serves one table, so who is resting is this module's to keep.
"""

import contextlib
import os
import signal
from collections.abc import Iterable

from referee.tables.clock import counts_queueing, process_cpu

QUICK_MS = 1
SHORTEST_LIMIT_TO_REST_MS = 100  # beside a shorter one, a few quick moves are time worth having
# After its reply an honest bot still has to get back to its input.
_SPARE_SHARE, _SPARE_SECONDS = 0.25, 0.002

resting: set["Pauser"] = set()


def pause_the_resting() -> None:
    while resting:
        resting.pop().pause()


class Pauser:
    """Of one bot's processes. With no clock, it pauses them only between matches."""

    def __init__(self, group: int, move_ms: int | None) -> None:
        self.groups = [group]  # a child that starts one of its own is added at a probe
        self.is_paused = self.may_rest = False
        self.turn_seconds = 0.0  # since the last look
        self._has_clock = move_ms is not None
        self._is_trusted = (move_ms or 0) >= SHORTEST_LIMIT_TO_REST_MS and counts_queueing()
        self._cpu: float | None = None  # at the last look

    def end_turn(self) -> None:
        if self._has_clock:
            self.pause()

    def pause(self) -> None:
        resting.discard(self)
        self.is_paused = True
        self.send(signal.SIGSTOP)

    def resume(self) -> None:
        resting.discard(self)
        if self.is_paused:
            self.is_paused = False
            self.send(signal.SIGCONT)

    def send(self, number: signal.Signals) -> None:
        for group in self.groups:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(group, number)

    def look(self, processes: Iterable[int]) -> None:
        """Compare the CPU time that they have used since the last look with the bot's own turns."""
        if self._is_trusted and (self.is_paused or self in resting):
            before, self._cpu = self._cpu, sum(map(process_cpu, processes))
            allowed = self.turn_seconds * (1 + _SPARE_SHARE) + _SPARE_SECONDS
            self.may_rest = self._is_trusted = before is None or self._cpu - before <= allowed
            self.turn_seconds = 0.0
            if not self.may_rest:
                self.pause()
