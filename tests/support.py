"""Helpers that drive the referee as its users do."""

import contextlib
import io
import json
import os
import re
import shutil
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

from referee.cli import main

ROOT = Path(__file__).resolve().parent.parent
BOTS = ROOT / "tests" / "bots"
REFEREE = [sys.executable, "-m", "referee"]


# These share the terminal with their table process, or never end.
_NEED_A_PROCESS = {"debug", "play", "serve"}


def referee(*arguments, status=0, **options):
    """Run a command, and require this exit status and no traceback of the referee's own.

    It runs in this process, which saves the imports, unless there are `options` for subprocess.run.
    """
    arguments = list(map(str, arguments))
    if options or _NEED_A_PROCESS & set(arguments[:1]) or threading.current_thread().name != "MainThread":
        done = subprocess.run([*REFEREE, *arguments], capture_output=True, text=True, **options)
    else:
        done = _run_here(arguments)
    assert done.returncode == status, f"exit {done.returncode}\n{done.stdout}\n{done.stderr}"
    assert "\nTraceback" not in "\n" + done.stderr, done.stderr
    done.stderr = re.sub(r"(?m)^Waiting for .* to start\.\.\.\n", "", done.stderr)  # on a busy machine
    return done


def _run_here(arguments):
    streams = [io.TextIOWrapper(io.BytesIO(), "utf-8", "backslashreplace") for _ in range(2)]
    with contextlib.redirect_stdout(streams[0]), contextlib.redirect_stderr(streams[1]):
        try:
            status = main.dispatch(arguments)
        except SystemExit as leaving:
            status = leaving.code
        except Exception as error:
            status = main.report(error)
    for stream in streams:
        stream.seek(0)
    return subprocess.CompletedProcess(arguments, status, *(stream.read() for stream in streams))


def exported(folder, *flags):
    return [json.loads(line) for line in referee("export", folder, *flags).stdout.splitlines()]


def without_times(matches):
    return [
        {**match, "moves": [(move["seat"], move["move"]) for move in match["moves"]]} for match in matches
    ]


def unavailable(reason):
    """A user's machine may lack a tool; CI may not."""
    if os.environ.get("CI") == "true":
        pytest.fail(reason)
    pytest.skip(reason)


def need(*tools):
    for tool in tools:
        if shutil.which(tool) is None:
            unavailable(f"needs {tool}, which is not on PATH")


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still not true after {seconds} s"
        time.sleep(0.02)
    return value
