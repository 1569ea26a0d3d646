"""The clock under load, in a short form of benchmarks/fair_clock.py."""

import os
import signal
import sys
import time
from pathlib import Path

import psutil
import pytest

from benchmarks.fair_clock import busy_host, trial
from tests.processes import PLAIN, SHORT, Background, play_against_plain, write_bot
from tests.support import exported, unavailable, wait_until


@pytest.fixture
def accounting():
    from referee.tables.clock import counts_queueing

    if not counts_queueing():
        unavailable("needs a kernel that counts waits for a CPU in /proc/PID/schedstat")


@pytest.mark.alone
@pytest.mark.parametrize("way", ["main-thread", "worker-thread"])
@pytest.mark.slow
def test_half_the_limit_is_safe_on_a_busy_host(way, accounting):
    with busy_host():
        charged, forfeits = trial(way, 0.05, matches=1, deals=2)
    assert forfeits == []
    assert len(charged) == 20
    assert min(charged) > 40


@pytest.mark.alone
@pytest.mark.parametrize("way", ["main-thread", "sleep", "busy-threads", "busy-children"])
@pytest.mark.slow
def test_twice_the_limit_forfeits_on_a_busy_host(way, accounting):
    with busy_host():
        charged, forfeits = trial(way, 0.2, matches=1)
    assert charged == []
    assert [forfeit["kind"] for forfeit in forfeits] == ["timeout"]


def test_cpu_spent_in_children_too_brief_to_be_seen_is_charged(accounting):
    bot = write_bot(
        "brief.py",
        """import os, time
from plain import move, play
def delegate(turn):
    for _ in range(100):
        if os.fork() == 0:
            while time.process_time() < 0.003:
                pass
            os._exit(0)
        os.wait()
    return move(turn)
play(delegate)""",
    )
    (match,) = play_against_plain(bot, *SHORT, "--move-time", "100ms")
    assert [(forfeit["kind"], forfeit["at"] < 3) for forfeit in match["forfeits"]] == [("timeout", True)]


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's process states")
@pytest.mark.parametrize("stall", ["ctrl-z", "whole machine"])
def test_a_stall_of_the_referee_is_not_charged(stall):
    bot = write_bot(
        "waits.py",
        """import os, time
from plain import move, play
def wait_for_the_test(turn):
    open(os.environ["TMPDIR"] + "/thinking", "w").close()
    while not os.path.exists("go"):
        time.sleep(0.005)
    return move(turn)
play(wait_for_the_test, at=1)""",
    )
    with Background("run", "--bots", bot, PLAIN, PLAIN, *SHORT, "--matches", 1, "--out", "run") as run:
        everyone = wait_until(lambda: run.has_marked("thinking") and run.alive())
        if stall == "ctrl-z":
            os.killpg(run.process.pid, signal.SIGTSTP)
            wait_until(lambda: all(table.status() == psutil.STATUS_STOPPED for table in run.tables()))
            everyone = [psutil.Process(run.process.pid)]
        else:
            for process in everyone:
                process.suspend()
        time.sleep(1.5)
        Path("go").touch()
        for process in everyone:
            process.resume()
        run.finish()
    (match,) = exported("run")
    assert match["forfeits"] == []
