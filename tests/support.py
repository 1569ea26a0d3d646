"""Helpers that drive the referee as its users do."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
BOTS = ROOT / "tests" / "bots"
REFEREE = [sys.executable, "-m", "referee"]


def referee(*arguments, status=0, **options):
    """Run a command, and require this exit status and no traceback of the referee's own."""
    done = subprocess.run([*REFEREE, *map(str, arguments)], capture_output=True, text=True, **options)
    assert done.returncode == status, f"exit {done.returncode}\n{done.stdout}\n{done.stderr}"
    assert "\nTraceback" not in "\n" + done.stderr, done.stderr
    return done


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
