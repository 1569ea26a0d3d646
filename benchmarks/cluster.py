"""What a cluster costs: its speed beside `--jobs 2`, and the client's CPU a sitting and a match.

    python benchmarks/cluster.py

It starts a scheduler and two one-thread workers on loopback, and takes about two and a half minutes.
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
from collections.abc import Iterator
from pathlib import Path

import psutil
import trio

from referee.games import load_game
from referee.records.match import Fixture
from referee.records.settings import Settings
from referee.runs.run import Run, Where, begin, keep_committing

BOT = Path(__file__).with_name("cluster_bot.c")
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
    command = [sys.executable, "-m", "referee", "run", "--bots", *[str(BOT)] * PLAYERS, "--seed", "1"]
    began = time.monotonic()
    subprocess.run(
        [*command, "--matches", str(matches), "--strict", "--quiet", *where],
        cwd=folder,
        stdout=subprocess.DEVNULL,
        check=True,
    )
    return time.monotonic() - began


def compare_speeds(folder: Path, address: str, rounds: int, seconds: float) -> None:
    places = {"--jobs 2": ["--jobs", "2"], "--cluster": ["--cluster", address]}
    for where in places.values():
        seconds_for(folder, 2, *where)  # builds the bot
    matches = PLAYERS * max(1, round(2 * seconds / seconds_for(folder, 2 * PLAYERS, "--jobs", "2")))
    times: dict[str, list[float]] = {name: [] for name in places}
    for turn in range(rounds):
        for name in sorted(places, reverse=turn % 2 == 1):
            times[name].append(seconds_for(folder, matches, *places[name]))
    print(f"{matches} matches of bots that think for 1 ms, median of {rounds} (least to most):")
    for name, taken in times.items():
        print(f"  {name:<10} {statistics.median(taken):.1f} s ({min(taken):.1f} to {max(taken):.1f})")
    local, cluster = map(statistics.median, times.values())
    print(f"  the cluster's speed is {local / cluster:.0%} of the local one")


def cpu_for(run: Run, scheduler: psutil.Process, sittings: int, length: int) -> tuple[float, float]:
    """The client's and the scheduler's CPU seconds for playing and storing these, two at a time."""
    entrants = {entrant.id: entrant for entrant in run.store.entrants()}
    numbers = itertools.count(run.store.last_number() + 1)

    async def play_half() -> None:
        for _ in range(sittings // 2):
            fixtures = [Fixture(n, n, tuple(entrants)) for n in itertools.islice(numbers, length)]
            await run.venue.play(entrants, fixtures, run.store.add)

    async def play() -> None:
        async with trio.open_nursery() as outer:
            outer.start_soon(keep_committing, run.store)
            async with trio.open_nursery() as nursery:
                nursery.start_soon(play_half)
                nursery.start_soon(play_half)
            outer.cancel_scope.cancel()

    client_before, scheduler_before = time.process_time(), sum(scheduler.cpu_times()[:2])
    trio.run(play)
    run.store.commit()
    return time.process_time() - client_before, sum(scheduler.cpu_times()[:2]) - scheduler_before


def measure_costs(folder: Path, address: str, scheduler: psutil.Process, rounds: int) -> None:
    """The same matches in many sittings and in two, with an instant bot, which leaves little idling."""
    instant = folder / "instant.c"
    instant.write_text(f"#define THINK_MICROS 0\n{BOT.read_text()}")
    settings = Settings("oh-well", load_game().rules, PLAYERS, "1")
    matches, specs = 60, [str(instant)] * PLAYERS
    with begin("run", settings, specs, {"matches": 0}, str(folder / "costs"), Where(cluster=address)) as run:
        cpu_for(run, scheduler, 2, 1)
        samples = [
            (cpu_for(run, scheduler, matches, 1), cpu_for(run, scheduler, 2, matches // 2))
            for _ in range(rounds)
        ]
    print(f"CPU, median of {rounds}:")
    for side, name in enumerate(["client", "scheduler"]):
        sitting = statistics.median((many[side] - two[side]) / (matches - 2) for many, two in samples)
        match = statistics.median((two[side] - 2 * sitting) / matches for _, two in samples)
        print(f"  {name:<10} {sitting * 1000:.1f} ms a sitting, {match * 1000:.2f} ms a match")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=22, help="roughly, of each run (default: 22)")
    args = parser.parse_args()
    for name in ("PYTHONUNBUFFERED", "PYTHONDONTWRITEBYTECODE"):
        os.environ.pop(name, None)
    print(f"{os.cpu_count()} cores, load average {os.getloadavg()[0]:.1f} before the start")
    with tempfile.TemporaryDirectory() as name, dask_cluster(folder := Path(name)) as (address, scheduler):
        os.environ["REFEREE_CACHE"] = str(folder / "cache")
        compare_speeds(folder, address, args.rounds, args.seconds)
        measure_costs(folder, address, scheduler, args.rounds)


if __name__ == "__main__":
    main()
