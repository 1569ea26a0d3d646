"""The clock on a host with four busy processes a core: python -m benchmarks.fair_clock [pondering]."""

import contextlib
import json
import os
import shlex
import statistics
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


def pondering(way, rival):
    """The CPU that a bot gets per move of its own, and what its rivals are charged per move."""
    bots = [shlex.join([sys.executable, str(THINKER.with_name("ponderer.py")), way]), *3 * [rival]]
    with tempfile.TemporaryDirectory() as folder:
        options = ["--rule", "target=600", "--matches", "1", "--jobs", "1", "--seed", "1", "--out", folder]
        referee = [sys.executable, "-m", "referee"]
        subprocess.run([*referee, "run", "--bots", *bots, *options], check=True, capture_output=True)
        moves = json.loads(subprocess.check_output([*referee, "export", folder]))["moves"]
    (seat,) = {move["seat"] for move in moves if "note" in move}
    noted = [move for move in moves if "note" in move]
    used = 1000 * (float(noted[-1]["note"]) - float(noted[0]["note"])) / len(noted)
    own, rivals = (
        statistics.mean(move["ms"] for move in moves if (move["seat"] == seat) == is_own)
        for is_own in (True, False)
    )
    return f"{way}: {used:.3f} ms of CPU and {own:.3f} ms charged per move; its rivals {rivals:.3f} ms"


def main():
    if sys.argv[1:] == ["pondering"]:
        for seconds in ("0", "0.0008"):
            print(f"Against rivals that think for {seconds} s")
            for way in ("never", "always", "bursts", "late"):
                print(" ", pondering(way, shlex.join([sys.executable, str(THINKER), "main-thread", seconds])))
        return
    # Side by side, which only adds to the load.
    with busy_host(), ThreadPoolExecutor(5) as pool:
        for test, ways in ((honest, HONEST), (too_slow, TOO_SLOW)):
            print(*pool.map(test, ways), sep="\n", flush=True)


if __name__ == "__main__":
    main()
