"""Running a command that is killed at a chosen point."""

import signal
import subprocess
import sys

SCRIPT = """
import os, signal, sys
from unittest import mock
from referee.cli.main import dispatch
with mock.patch(sys.argv[1], lambda *a, **k: os.kill(os.getpid(), signal.SIGKILL)):
    dispatch(sys.argv[2:])
"""


def killed_at(function, *arguments, **options):
    """`function` is a dotted name. The kill comes as it is first called."""
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT, function, *arguments], capture_output=True, **options
    )
    assert done.returncode == -signal.SIGKILL, done.stderr
