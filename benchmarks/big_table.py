"""How long does `referee table` take for a stored run of simulated matches?

python -m benchmarks.big_table [MATCHES [BOTS]]
"""

import itertools
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.simulated_leagues import League, entrants, play
from referee.games import load_game
from referee.records.match import MatchRecord
from referee.records.settings import Settings
from referee.runs.plain import RunPlan
from referee.store.writer import StoreWriter

FIGURES = {"exact bids": 3, "overbids": 4, "underbids": 3}
REPEATS = 3


def store_run(folder, matches, bots):
    """The matches have one move a seat: the table never reads moves."""
    league, rng = League(bots=bots, sets=matches // 4), np.random.default_rng(1)
    results = play(league, rng.normal(0, league.spread, bots), rng)
    settings = Settings("oh-well", load_game("oh-well").rules, 4, "simulated")
    with StoreWriter.create(folder, settings, entrants(bots), RunPlan(matches=matches)) as store:
        for (number, board), seats in itertools.groupby(results, lambda result: result[:2]):
            _, _, seated, places, scores, *_ = zip(*seats, strict=True)
            by_seat = (list(scores), list(places), [FIGURES] * 4, [""] * 4, [1] * 4)
            store.add(MatchRecord(number, board, seated, *by_seat, ["0"] * 4, [0, 1, 2, 3], [20] * 4, {}, []))
        store.commit()


def measure(*arguments):
    """Wall seconds and CPU seconds of one command."""
    began = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "referee", *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise SystemExit(f"referee exited with {process.returncode}")
    return time.perf_counter() - began, usage.ru_utime + usage.ru_stime


def main(matches=100_000, bots=100):
    with tempfile.TemporaryDirectory() as folder:
        store_run(Path(folder), matches, bots)
        print(f"{matches:,} matches among {bots} bots; medians of {REPEATS}")
        for flags in ([], ["--head-to-head"], ["--stats"]):
            runs = [measure("table", folder, *flags) for _ in range(REPEATS)]
            wall, cpu = map(statistics.median, zip(*runs, strict=True))
            print(f"{' '.join(['table', *flags]):22}{wall:.2f} s, {cpu:.2f} s of CPU")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
