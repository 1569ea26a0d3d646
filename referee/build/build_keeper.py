"""A script that runs a build, and ends all of its processes once it is over or the referee is gone.

The referee holds the other end of this script's stdin, and closes it at the time limit or by dying.
"""

import contextlib
import ctypes
import os
import select
import signal
import subprocess
import sys

import psutil

_PR_SET_CHILD_SUBREAPER = 36


def keep(command: list[str]) -> int:
    referee = os.getppid()
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)  # so that daemons stay our descendants
    try:
        build = subprocess.Popen(command, stdin=subprocess.DEVNULL, process_group=0)
    except OSError as error:
        print(f"{command[0]}: {error.strerror}", file=sys.stderr)
        return 127
    while build.poll() is None and os.getppid() == referee and not select.select([0], [], [], 0.01)[0]:
        pass
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(build.pid, signal.SIGKILL)
    status = build.wait()
    while survivors := psutil.Process().children(recursive=True):
        for process in survivors:
            with contextlib.suppress(psutil.Error):
                process.kill()
        with contextlib.suppress(ChildProcessError):
            os.wait()
    return status if status >= 0 else 128 - status


if __name__ == "__main__":
    sys.exit(keep(sys.argv[1:]))
