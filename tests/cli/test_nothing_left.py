"""No bot outlives `check`, `debug` or `play`."""

import os
import signal
import subprocess
from pathlib import Path

import msgpack
import psutil
import pytest

from tests.processes import Background, write_bot
from tests.support import wait_until

# It ignores the end of its input, and so does a grandchild in a session of its own.
CLINGER = """
import os, time
if os.fork() == 0:
    os.setsid()
    if os.fork():
        os._exit(0)
    open(os.environ["TMPDIR"] + "/settled", "w").close()
time.sleep(60)
"""


def kill_its_group(pid):
    os.killpg(pid, signal.SIGKILL)


def kill_it_while_suspended(pid):
    os.kill(pid, signal.SIGTSTP)
    wait_until(lambda: psutil.Process(pid).status() == psutil.STATUS_STOPPED)
    os.kill(pid, signal.SIGKILL)


def kill_its_table(pid):
    psutil.Process(pid).children()[0].kill()


@pytest.mark.parametrize(
    ("arguments", "end", "status"),
    [
        (["check", "--start-time", "60s"], kill_its_group, -9),
        (["check", "--start-time", "60s"], kill_its_table, 3),
        (["debug", "--input", "hello", "--bot"], kill_it_while_suspended, -9),
        (["play", "--start-time", "60s", "--game", "smartmatch", "--bots"], kill_its_group, -9),
    ],
)
def test_nothing_is_left_behind(arguments, end, status, monkeypatch):
    os.mkdir("temporary")
    monkeypatch.setenv("TMPDIR", os.path.abspath("temporary"))
    Path("hello").write_bytes(msgpack.packb({"type": "hello"}))
    with Background(*arguments, write_bot("clinger.py", CLINGER), stdin=subprocess.DEVNULL) as command:
        wait_until(lambda: command.has_marked("settled"))
        end(command.process.pid)
        command.finish(status, seconds=30)
        command.require_all_gone()
    assert end is kill_its_table or not os.listdir("temporary")
