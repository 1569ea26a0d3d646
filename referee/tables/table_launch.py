"""Starting a table process. This module imports little, so that a command can start one before it loads."""

import atexit
import contextlib
import io
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import referee

MARK = "REFEREE_TABLE"  # in the environment of a table and of all that it starts
# -P keeps a user's own random.py, in the current folder, from being imported.
_BOOT = """import sys
if sys.argv[1] not in sys.path: sys.path.insert(0, sys.argv[1])
from referee.tables.table_main import main
main(int(sys.argv[2]), int(sys.argv[3]))"""


class Launched(NamedTuple):
    process: "subprocess.Popen[bytes]"
    jobs: io.FileIO
    results: io.FileIO
    mark: str


_early: list[Launched] = []


def launch_early() -> None:
    """Start the next table now, so that it loads while this process does."""
    with contextlib.suppress(OSError):  # it will come up again, where it can be explained
        _early.append(launch(terminal=False))
        atexit.register(_kill_unused)


def _kill_unused() -> None:
    for table in _early:
        table.process.kill()


def launch(*, terminal: bool) -> Launched:
    if _early and not terminal:
        return _early.pop()
    mark = os.urandom(8).hex()
    with contextlib.ExitStack() as ours, contextlib.ExitStack() as theirs:
        their_jobs, our_jobs = os.pipe()
        theirs.callback(os.close, their_jobs)
        jobs = ours.enter_context(io.FileIO(our_jobs, "w"))
        our_results, their_results = os.pipe()
        theirs.callback(os.close, their_results)
        results = ours.enter_context(io.FileIO(our_results))
        root = Path(referee.__file__).parent.parent
        # In a session of its own, it outlives a kill of the referee's group, and can clear up.
        process = subprocess.Popen(
            [sys.executable, "-P", "-c", _BOOT, str(root), str(their_jobs), str(their_results)],
            stdin=None if terminal else subprocess.DEVNULL,
            stdout=None if terminal else 2,  # a third-party game may print
            pass_fds=(their_jobs, their_results),
            env={**os.environ, MARK: mark},
            start_new_session=True,
        )
        ours.pop_all()
    os.set_blocking(our_jobs, False)
    return Launched(process, jobs, results, mark)
