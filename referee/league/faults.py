"""The errors that a running league survives, and how long it waits before it tries again."""

import math
import traceback

import trio

from referee.errors import RefereeError, errors_in

# Our own bugs too. If a stranger's entry could cause one and end the server, it would do so again at
# every restart.
FAULTS = Exception
FIRST_WAIT_SECONDS = 0.5
LONGEST_WAIT_SECONDS = 60.0


def describe_error(error: BaseException) -> str:
    """The error, or each in a group, as text for the organiser."""
    return "\n".join(
        str(one)
        if isinstance(one, RefereeError | OSError)
        else f"This is a bug in referee; please report it.\n{''.join(traceback.format_exception(one))}"
        for one in errors_in(error)
    )


class Backoff:
    """Says when to try again: at once at first, then after a wait that doubles with each failure."""

    def __init__(self) -> None:
        self.failures = 0
        self._due_at = -math.inf

    def is_due(self) -> bool:
        return trio.current_time() >= self._due_at

    def fail(self) -> None:
        wait = FIRST_WAIT_SECONDS * 2 ** min(self.failures, 10)
        self._due_at = trio.current_time() + min(wait, LONGEST_WAIT_SECONDS)
        self.failures += 1
