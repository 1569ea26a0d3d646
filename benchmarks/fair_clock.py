"""The clock on a host with four busy processes a core: python -m benchmarks.fair_clock."""

import contextlib
import json
import os
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

THINKER = Path(__file__).with_name("thinker.py")
HONEST = ["main-thread", "worker-thread", "new-thread", "child"]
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


def honest(way):
    charged, forfeits = trial(way, 0.05, matches=5, deals=10)
    return f"50 ms, {way}: {len(forfeits)} forfeits, {len(charged)} moves, at most {max(charged):.0f} ms"


def too_slow(way):
    charged, forfeits = trial(way, 0.2, matches=10)
    return f"200 ms, {way}: {len(forfeits)} forfeits in 10 matches, {len(charged)} moves let through"


def main():
    # Side by side, which only adds to the load.
    with busy_host(), ThreadPoolExecutor(5) as pool:
        for test, ways in ((honest, HONEST), (too_slow, TOO_SLOW)):
            print(*pool.map(test, ways), sep="\n", flush=True)


if __name__ == "__main__":
    main()
