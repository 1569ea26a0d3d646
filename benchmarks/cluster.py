"""What a cluster costs: its speed beside `--jobs 2`, and the client's CPU a sitting and a match.

    python -m benchmarks.cluster

It starts a scheduler and two one-thread workers on loopback, and needs two idle cores.
"""

import argparse
import contextlib
import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import psutil

from referee.games import load_game
from referee.records.match import Fixture
from referee.records.settings import Settings
from referee.runs.driver import ExecutorOptions, Run, begin
from referee.runs.plain import RunPlan
from referee.runs.source import MatchSource

INSTANT = Path(__file__).with_name("instant.c")
PLAYERS = 4


@contextlib.contextmanager
def dask_cluster(folder: Path) -> Iterator[tuple[str, psutil.Process]]:
    """The scheduler's address and process."""
    file = folder / "scheduler.json"
    common = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    worker = ["worker", "--nthreads", "1", "--no-nanny", "--local-directory", str(folder)]
    with contextlib.ExitStack() as stack:
        processes = []
        for number, role in enumerate([["scheduler", "--port", "0"], worker, worker]):
            process = subprocess.Popen(
                [sys.executable, "-m", "dask", *role, *common, "--scheduler-file", file],
                env=os.environ | {"REFEREE_CACHE": str(folder / f"cache-{number}"), "TMPDIR": str(folder)},
                stderr=stack.enter_context(open(folder / f"{number}.log", "w")),
            )
            stack.enter_context(process)
            stack.callback(process.kill)
            processes.append(process)
        while not all("Registered to" in (folder / f"{number}.log").read_text() for number in (1, 2)):
            if any(process.poll() is not None for process in processes):
                sys.exit("Dask did not start:\n" + "".join(log.read_text() for log in folder.glob("*.log")))
            time.sleep(0.1)
        yield json.loads(file.read_text())["address"], psutil.Process(processes[0].pid)


def seconds_for(folder: Path, matches: int, *where: str) -> float:
    """A whole command, from starting Python to the printed table."""
    command = [sys.executable, "-m", "referee", "run", "--bots", *["thinking.c"] * PLAYERS, "--seed", "1"]
    began = time.monotonic()
    subprocess.run(
        [*command, "--matches", str(matches), "--strict", "--quiet", *where],
        cwd=folder,
        stdout=subprocess.DEVNULL,
        check=True,
    )
    return time.monotonic() - began


def compare_speeds(folder: Path, address: str, rounds: int, matches: int) -> None:
    (folder / "thinking.c").write_text(f"#define THINK_MICROS 1000\n{INSTANT.read_text()}")
    places = {"--jobs 2": ["--jobs", "2"], "--cluster": ["--cluster", address]}
    for where in places.values():
        seconds_for(folder, 2, *where)  # builds the bot
    times: dict[str, list[float]] = {name: [] for name in places}
    for turn in range(rounds):
        for name in sorted(places, reverse=turn % 2 == 1):
            times[name].append(seconds_for(folder, matches, *places[name]))
    print(f"{matches} matches of bots that think for 1 ms, median of {rounds} (least to most):")
    for name, taken in times.items():
        print(f"  {name:<10} {statistics.median(taken):.1f} s ({min(taken):.1f} to {max(taken):.1f})")
    local, cluster = map(statistics.median, times.values())
    print(f"  the cluster's speed is {local / cluster:.0%} of the local one")


def clocks(scheduler: psutil.Process) -> np.ndarray:
    """The client's CPU, the scheduler's, and the time, in seconds."""
    return np.array([time.process_time(), sum(scheduler.cpu_times()[:2]), time.monotonic()])


class SittingsOf(MatchSource):
    """So many more matches, in sittings of one length."""

    def __init__(self, run: Run, sittings: int, length: int) -> None:
        super().__init__(run.store)
        self._length, first = length, run.store.last_number() + 1
        self._left = (Fixture(n, n, tuple(range(PLAYERS))) for n in range(first, first + sittings * length))

    def more_fixtures(self, wanted: int) -> list[Fixture]:
        return list(itertools.islice(self._left, self._length))


def play_and_store(run: Run, sittings: int, length: int) -> None:
    run.play(SittingsOf(run, sittings, length), lambda record: None)


def measure_costs(folder: Path, address: str, scheduler: psutil.Process, rounds: int) -> None:
    """The same matches of an instant bot in many sittings and in two, less what idling costs."""
    settings = Settings("oh-well", load_game().rules, PLAYERS, "1")
    matches, specs = 40, [str(INSTANT)] * PLAYERS

    def spent(work: Callable[..., None], *arguments: object) -> np.ndarray:
        before = clocks(scheduler)
        work(*arguments)
        return clocks(scheduler) - before

    samples = []
    with begin(
        settings, specs, RunPlan(matches=0), str(folder / "costs"), ExecutorOptions(cluster=address)
    ) as run:
        play_and_store(run, 2, 1)
        for _ in range(rounds):
            idle = spent(time.sleep, 3)
            idle /= idle[-1]
            many, two = spent(play_and_store, run, matches, 1), spent(play_and_store, run, 2, matches // 2)
            many, two = many - idle * many[-1], two - idle * two[-1]
            sitting = (many - two) / (matches - 2)
            samples.append([sitting, (two - 2 * sitting) / matches, idle])
    print(f"CPU in ms, median of {rounds}:")
    medians = 1000 * np.median(samples, axis=0).T
    for name, (sitting, match, idle) in zip(["client", "scheduler"], medians, strict=False):
        print(f"  {name:<10} {sitting:.1f} a sitting, {match:.1f} a match, {idle:.0f} a second when idle")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--matches", type=int, default=32, help="of each timed run (default: 32)")
    args = parser.parse_args()
    for name in ("PYTHONUNBUFFERED", "PYTHONDONTWRITEBYTECODE"):
        os.environ.pop(name, None)
    print(f"{os.cpu_count()} cores, load average {os.getloadavg()[0]:.1f} before the start")
    with tempfile.TemporaryDirectory() as name, dask_cluster(folder := Path(name)) as (address, scheduler):
        os.environ["REFEREE_CACHE"] = str(folder / "cache")
        compare_speeds(folder, address, args.rounds, args.matches)
        measure_costs(folder, address, scheduler, args.rounds)


if __name__ == "__main__":
    main()
