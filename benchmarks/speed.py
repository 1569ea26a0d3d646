"""The referee's own cost: python -m benchmarks.speed [PART...]

The parts are overhead, classes, confinement, jobs, memory, class_memory, size and start.
Run it on an idle machine. It needs a C compiler, and takes about ten minutes in all.
"""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import msgpack
import psutil

from referee.records.replay import transcript
from referee.store.reader import Store

REFEREE = [sys.executable, "-m", "referee"]
ROUNDS = 5
MATCHES = {"oh-well": 200, "smartmatch": 2000}  # about 280,000 decisions each


def compiled(name, *flags):
    source = Path(__file__).with_name("instant.c")
    subprocess.run(["cc", "-O2", *flags, "-o", name, source], check=True)
    return os.path.abspath(name)


def run_command(bots, *flags):
    shutil.rmtree("run", ignore_errors=True)
    return [*REFEREE, "run", "--bots", *bots, "--out", "run", "--strict", "--quiet", *map(str, flags)]


def timed(command):
    began = time.perf_counter()
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
    return time.perf_counter() - began, output


def micros_a_decision(bot, *flags):
    """Of the whole command, from its start to its printed table."""
    seconds, output = timed(run_command(4 * [bot], "--format", "json", *flags))
    return seconds / json.loads(output)["decisions"] * 1e6


def average_turn():
    """A turn from the last run, of the size nearest the mean."""
    with Store(Path("run")) as store:
        turns = [
            msgpack.packb(message)
            for number in range(1, 41)
            for message, index in transcript(store.settings, store.match(number), 0)
            if index is not None
        ]
    mean = sum(map(len, turns)) / len(turns)
    return min(turns, key=lambda turn: abs(len(turn) - mean))


def floor(bot, message, rounds=25_000):
    """A bare blocking write and read, to four bots in turn."""
    with contextlib.ExitStack() as stack:
        bots = [stack.enter_context(subprocess.Popen([bot], stdin=-1, stdout=-1)) for _ in range(4)]
        pipes = [(process.stdin.fileno(), process.stdout.fileno()) for process in bots]
        write, read = os.write, os.read
        began = time.perf_counter()
        for _ in range(rounds):
            for to_bot, from_bot in pipes:
                write(to_bot, message)
                read(from_bot, 512)
        return (time.perf_counter() - began) / (4 * rounds) * 1e6


def spread(values, unit):
    return f"{median(values):.1f} {unit} ({min(values):.1f} to {max(values):.1f})"


def overhead():
    bot = compiled("instant")
    for game, matches in MATCHES.items():
        whole, bare = [], []
        for _ in range(ROUNDS):
            whole.append(micros_a_decision(bot, "--game", game, "--matches", matches, "--jobs", 1))
            message = average_turn()
            bare.append(floor(bot, message))
        print(
            f"{game}: {spread(whole, 'us')} a decision; floor {spread(bare, 'us')} for {len(message)} bytes"
        )
        print(f"  {median(whole) / median(bare):.2f} times the floor")


def classes():
    for flags in ([], ["--sandbox"]):
        times = {4: [], 24: []}
        for turn in range(3):
            for bots, taken in times.items():
                options = ["--matches", 240, "--jobs", 1, "--seed", turn, *flags]
                taken.append(timed(run_command(bots * ["sample:heuristic"], *options))[0] / 240 * 1000)
        print(
            f"a match {' '.join(flags)}: {spread(times[4], 'ms')} among 4, {spread(times[24], 'ms')} among 24"
        )
        print(f"  {median(times[24]) / median(times[4]):.2f} times as long")


def confinement():
    """In CPU time, of the command and all that it starts."""

    def cpu(command):
        before = sum(os.times()[2:4])
        timed(command)
        return sum(os.times()[2:4]) - before

    bots, options = 4 * ["sample:heuristic"], ["--matches", 60, "--jobs", 1, "--seed", "confinement"]
    pairs = [[cpu(run_command(bots, *options, *flags)) for flags in ([], ["--trust"])] for _ in range(ROUNDS)]
    confined, trusted = map(sum, zip(*pairs, strict=True))
    print(f"confined: {confined / trusted:.2f} times the CPU time of --trust; by pair, in seconds: {pairs}")


def jobs():
    bot = compiled("thinking", "-DTHINK_MICROS=1000")
    times = {1: [], 2: []}
    for _ in range(3):
        for count, taken in times.items():
            taken.append(micros_a_decision(bot, "--matches", 16, "--seed", "jobs", "--jobs", count))
    print(f"bots that think for 1 ms: --jobs 1 {spread(times[1], 'us')}, --jobs 2 {spread(times[2], 'us')}")
    print(f"  {median(times[1]) / median(times[2]):.2f} times as fast")


def peak_memory(command):
    """The most that the main process, and any one table process, held."""
    main = table = 0
    with psutil.Popen(command, stdout=subprocess.DEVNULL) as process:
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            with contextlib.suppress(psutil.Error):
                table = max([table, *(child.memory_info().rss for child in process.children())])
            time.sleep(0.2)
        main = ended[2].ru_maxrss * 1024
    return main / 1e6, table / 1e6


def memory():
    bot = compiled("instant")
    flags = ["--game", "smartmatch", "--matches"]
    few, many = (peak_memory(run_command(4 * [bot], *flags, matches)) for matches in (2000, 20_000))
    for name, before, after in zip(["main", "table"], few, many, strict=True):
        print(f"{name} process: {before:.1f} MB at 2,000, {after:.1f} at 20,000 ({after / before - 1:+.1%})")


def class_memory():
    """Of the referee, its tables and all of their bots, with shared pages counted once."""
    most = (0, 0)
    command = run_command(200 * ["sample:heuristic"], "--matches", 1600, "--jobs", 2)
    with psutil.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            held = []
            for member in (process, *process.children(recursive=True)):
                with contextlib.suppress(psutil.Error):
                    held.append(member.memory_full_info().pss)
            most = max(most, (sum(held), len(held)))
            time.sleep(3)
    print(f"200 bots on two tables: at most {most[0] / 1e6:,.0f} MB, in {most[1]} processes")


def size():
    timed(run_command(4 * ["sample:heuristic"], "--matches", 200))
    print(f"stored: {os.path.getsize('run/run.sqlite') / 200:,.0f} bytes a four-player Oh Well match")


def start():
    commands = {
        "referee --help": [str(Path(sys.executable).with_name("referee")), "--help"],
        "import msgpack": [sys.executable, "-c", "import msgpack"],
        "import referee.bot": [sys.executable, "-c", "import referee.bot"],
    }
    rounds = [[timed(command)[0] * 1000 for command in commands.values()] for _ in range(31)]
    for name, times in zip(commands, zip(*rounds, strict=True), strict=True):
        print(f"{name}: {spread(times, 'ms')}")
    for name in "abc":
        Path(f"{name}.py").write_text(
            "from referee.bot import run\nrun(lambda turn: turn.random.choice(turn.legal))"
        )
    times = [timed(run_command(["a.py", "b.py", "c.py"]))[0] for _ in range(ROUNDS)]
    print(f"the default run of three simple Python bots: {spread(times, 's')}")


def main():
    parts = {
        part.__name__: part
        for part in (overhead, classes, confinement, jobs, memory, class_memory, size, start)
    }
    if not parts.keys() >= set(sys.argv[1:]):
        sys.exit(__doc__)
    os.environ.pop("PYTHONUNBUFFERED", None)
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for name in sys.argv[1:] or parts:
            parts[name]()


if __name__ == "__main__":
    main()
