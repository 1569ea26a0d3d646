"""Nothing is lost, and nothing is left running."""

import os
import random
import signal
import time
from pathlib import Path

import psutil
import pytest

from tests.processes import PLAIN, SHORT, Background, stored_matches, write_bot
from tests.support import BOTS, exported, referee, wait_until, without_times

SAMPLES = ["--bots", "sample:random", "sample:random", "sample:heuristic", "--seed", "kills"]
HARD_TO_END = [
    "--bots",
    BOTS / "stubborn.py",
    BOTS / "daemonises.py",
    BOTS / "forks.py",
    "--start-time",
    "1s",
]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_polite_stop_prints_the_table_and_how_to_go_on(number):
    with Background("run", *HARD_TO_END, "--matches", 9999, "--out", "my run") as run:
        wait_until(lambda: stored_matches("my run"))
        os.killpg(run.process.pid, number)
        run.finish(status=130, seconds=10)
        assert not run.alive()
    assert run.stdout == referee("table", "my run").stdout
    assert "referee resume 'my run'" in run.stderr
    assert all(max(match["scores"]) >= 100 and not match["forfeits"] for match in exported("my run"))


def test_an_interrupted_match_is_not_scored():
    bot = write_bot(
        "hangs.py",
        "import time\nfrom plain import *\n"
        "play(lambda t: open(os.environ['TMPDIR'] + '/asked', 'w') and time.sleep(60))",
    )
    with Background("run", "--bots", bot, PLAIN, PLAIN, "--move-time", "none", "--out", "run") as run:
        wait_until(lambda: run.has_marked("asked"))
        run.process.send_signal(signal.SIGINT)
        run.finish(status=130, seconds=10)
    assert exported("run") == []


def test_a_finished_match_is_committed_without_waiting_for_the_next():
    source = """import time
from plain import move, play
def stall_in_the_second_match(turn):
    with open("begun", "a") as file:
        file.write("+")
    return time.sleep(60) if open("begun").read() == "++" else move(turn)
play(stall_in_the_second_match, at=1)
"""
    bots = [write_bot("once.py", source), PLAIN, PLAIN, "--trust"]
    with Background("run", "--bots", *bots, *SHORT, "--move-time", "none", "--jobs", 1, "--out", "run"):
        wait_until(lambda: Path("begun").exists() and Path("begun").read_text() == "++")
        assert wait_until(lambda: stored_matches("run"), seconds=5) == 1


@pytest.mark.parametrize("how", ["alone", "with its group", "after ctrl-z"])
def test_nothing_outlives_a_killed_referee(how):
    with Background("run", *HARD_TO_END, "--matches", 9999, "--jobs", 2, "--out", "run") as run:
        wait_until(lambda: stored_matches("run") and len(run.alive()) > 50)
        if how == "after ctrl-z":
            run.process.send_signal(signal.SIGTSTP)
            wait_until(lambda: psutil.Process(run.process.pid).status() == psutil.STATUS_STOPPED)
        (os.kill if how == "alone" else os.killpg)(run.process.pid, signal.SIGKILL)
        run.require_all_gone()


@pytest.mark.slow
def test_twenty_kills_lose_and_double_nothing():
    moments = random.Random(4)
    command, gained = ["run", *SAMPLES, "--matches", 9999, "--out", "run"], set()
    for kill in range(20):
        with Background(*command) as run:
            wait_until(lambda: Path("run/run.sqlite").exists() and run.tables())
            if kill % 4 == 1:  # so that some kills come in mid-play, however slow the machine is
                wait_until(lambda: stored_matches("run") > max(gained))
            time.sleep(moments.uniform(0, 1.0))
            run.process.kill()
            run.require_all_gone()
        command = ["resume", "run"]
        gained.add(stored_matches("run"))
    total = max([0, *(match["match"] for match in exported("run"))]) + 5
    referee("resume", "run", "--matches", total)
    referee("run", *SAMPLES, "--matches", total, "--out", "unbroken")
    assert len(gained) > 1
    assert without_times(exported("run")) == without_times(exported("unbroken"))
    referee("verify", "run")


@pytest.mark.slow
def test_a_killed_tables_matches_are_played_again_and_its_bots_cleared():
    arguments = ["run", "--bots", BOTS / "daemonises.py", "sample:random", "sample:heuristic", "--seed", 1]
    with Background(*arguments, "--matches", 90, "--jobs", 2, "--out", "run") as run:
        wait_until(lambda: stored_matches("run"))
        for table in wait_until(run.tables):
            table.kill()
        run.finish()
        run.require_all_gone()
    referee(*arguments, "--matches", 90, "--out", "unbroken")
    assert without_times(exported("run")) == without_times(exported("unbroken"))


def test_a_folder_that_a_kill_left_before_the_first_match_can_be_used_again():
    slow = write_bot("slow.py", "import time; open(os.environ['TMPDIR'] + '/loading', 'w'); time.sleep(60)")
    with Background("run", "--bots", slow, PLAIN, PLAIN, "--start-time", "60s", "--out", "run") as run:
        wait_until(lambda: run.has_marked("loading"))
        run.process.kill()
    assert "give it again" in referee("resume", "run", status=2).stderr
    again = ["run", "--bots", *[PLAIN] * 3, "--matches", 1, *SHORT, "--out", "run"]
    Path("run/notes.txt").touch()
    assert "not empty" in referee(*again, status=2).stderr
    Path("run/notes.txt").unlink()
    referee(*again)
    assert sorted(path.name for path in Path("run").iterdir()) == ["bots", "run.sqlite"]
