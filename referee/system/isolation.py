"""Calling a function in a short-lived process, so that hostile input can cost that process alone."""

import contextlib
import pickle
import resource
import signal
import subprocess
import sys
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from referee.errors import BadInput, HostFault, RefereeError

P = ParamSpec("P")
T = TypeVar("T")

CPU_SECONDS = 120
MEMORY_MB = 768  # on top of its arguments
# The caller's own modules, whatever the current folder holds.
_START = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import _serve; _serve()"


class TooCostly(BadInput):
    """Reading some input took more time or memory than any honest input does."""


def call_isolated(function: Callable[P, T], *arguments: P.args, **keywords: P.kwargs) -> T:
    """Give what it returns, or raise its RefereeError or OSError. All must be fit for pickle. This blocks."""
    done = subprocess.run(
        [sys.executable, "-P", "-c", _START, *sys.path],
        input=pickle.dumps((function, arguments, keywords, CPU_SECONDS)),
        capture_output=True,
        start_new_session=True,  # out of reach of Ctrl-C, which is the caller's to handle
        check=False,
    )
    last_words = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
    if done.returncode == -signal.SIGXCPU or last_words.startswith("MemoryError"):
        raise TooCostly("reading it takes too much time or memory. Send fewer and smaller files.")
    if done.returncode:
        raise HostFault(f"A helper process ended with status {done.returncode}. {last_words[:300]}")
    result: T
    result, error = pickle.loads(done.stdout)
    if error is not None:
        raise error
    return result


def _serve() -> None:
    function, arguments, keywords, seconds = pickle.load(sys.stdin.buffer)
    memory = (MEMORY_MB << 20) + sum(map(sys.getsizeof, arguments))
    limits = {resource.RLIMIT_CPU: seconds, resource.RLIMIT_DATA: memory, resource.RLIMIT_CORE: 0}
    for kind, limit in limits.items():
        with contextlib.suppress(ValueError, OSError):  # it is lower already
            resource.setrlimit(kind, (limit, resource.getrlimit(kind)[1]))
    outcome: tuple[object, Exception | None]
    try:
        outcome = function(*arguments, **keywords), None
    except (RefereeError, OSError) as error:
        outcome = None, error
    pickle.dump(outcome, sys.stdout.buffer)
