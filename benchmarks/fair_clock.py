"""The clock on a host with four busy processes a core: python -m benchmarks.fair_clock."""

import contextlib
import json
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

THINKER = Path(__file__).with_name("thinker.py")
HONEST = {"main-thread": 500, "worker-thread": 500, "new-thread": 100, "child": 100}  # moves
TOO_SLOW = ["main-thread", "sleep", "child", "busy-threads", "busy-children"]
HAND = 9  # with the bid, ten moves a deal
BUSY = """import os, time
parent, end = os.getppid(), time.time() + 1800
while os.getppid() == parent and time.time() < end: pass"""


@contextlib.contextmanager
def busy_host():
    # A session each, or the scheduler's autogroups would treat them as one process.
    count = 4 * len(os.sched_getaffinity(0))
    load = [subprocess.Popen([sys.executable, "-c", BUSY], start_new_session=True) for _ in range(count)]
    try:
        yield
    finally:
        for process in load:
            process.kill()
            process.wait()


def trial(way, seconds, matches, deals=1):
    """The times charged for the thinker's moves under a 100 ms limit, and its forfeits."""
    thinker = "it=" + shlex.join([sys.executable, str(THINKER), way, str(seconds)])
    rule = "hand_sizes=" + ",".join(deals * [str(HAND)])
    referee = [sys.executable, "-m", "referee"]
    with tempfile.TemporaryDirectory() as folder:
        options = [
            "--matches",
            str(matches),
            "--rule",
            rule,
            "--move-time",
            "100ms",
            "--jobs",
            "1",
            "--quiet",
        ]
        run = ["run", "--bots", thinker, "--fill", "sample:random", "--out", folder, *options]
        subprocess.run([*referee, *run], check=True, stdout=subprocess.DEVNULL)
        played = [
            json.loads(line) for line in subprocess.check_output([*referee, "export", folder]).splitlines()
        ]
    charged = [
        move["ms"]
        for match in played
        for move in match["moves"]
        if match["seats"][move["seat"]] == "it" and move["ms"] is not None
    ]
    return charged, [forfeit for match in played for forfeit in match["forfeits"]]


def main():
    with busy_host():
        for way, moves in HONEST.items():
            charged, forfeits = trial(way, 0.05, matches=moves // 100, deals=10)
            print(f"50 ms, {way}: {len(forfeits)} forfeits, {len(charged)} moves, max {max(charged):.0f} ms")
        for way in TOO_SLOW:
            charged, forfeits = trial(way, 0.2, matches=10)
            print(f"200 ms, {way}: {len(forfeits)} forfeits in 10 matches, {len(charged)} moves let through")


if __name__ == "__main__":
    main()
