"""How long `league grade` takes for a class of simple Python entries, against two baselines.

    python -m benchmarks.grading [ENTRIES]

Each entry is `sample:heuristic` with other numbers in its bidding, and some have a flaw in their play as
well. Many are so close to the upper baseline that they play to the limit, which is the costly case. The
league has the default rules and limits, and the sandbox. The checks of the entries are timed apart.
"""

import contextlib
import json
import os
import random
import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import psutil

from referee.bots.stored import sample_path

BASELINES = ["--baseline", "pass=sample:random", "--baseline", "B=sample:heuristic"]
# Lines of the sample, and what a weaker entry has in their place.
FLAWS = [
    ("return losers[-1]", "return losers[0]"),
    ("return winners[0] if is_last or is_ruff else winners[-1]", "return winners[0]"),
    ("return play(turn.view, turn.legal)", "return turn.random.choice(turn.legal)"),
]


def entry(number):
    chance, source = random.Random(number), sample_path("heuristic").read_text()
    source = source.replace("else play(turn.view, turn.legal)", "else card(turn)").replace(
        "# Oh Well", "def card(turn):\n    return play(turn.view, turn.legal)\n"
    )
    changes = [
        ("- expected)", f"- expected - {chance.uniform(-0.4, 0.4):.3f})"),
        ("** 7", f"** {chance.uniform(4, 10):.2f}"),
        *([FLAWS[number // 2 % len(FLAWS)]] if number % 2 else []),
    ]
    for old, new in changes:
        assert old in source, old
        source = source.replace(old, new)
    return source


def referee(*arguments):
    command = [sys.executable, "-m", "referee", *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def cpu_seconds():
    """Of this script's children, and of the whole machine. Sandboxed bots may count only in the second."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    times = psutil.cpu_times()
    return usage.ru_utime + usage.ru_stime, times.user + times.nice + times.system


def timed(words, *arguments):
    began, before = time.monotonic(), cpu_seconds()
    printed = referee(*arguments)
    own, machine = (now - then for now, then in zip(cpu_seconds(), before, strict=True))
    print(
        f"{words}: {time.monotonic() - began:.1f} s, {own:.1f} CPU s ({machine:.1f} on the whole machine), "
        f"load {os.getloadavg()[1]:.1f}",
        flush=True,
    )
    return printed


def main(entries):
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        teams = [f"team-{number}" for number in range(entries)]
        Path("work").mkdir()
        for number, team in enumerate(teams):
            Path("work", f"{team}.py").write_text(entry(number))
        referee("league", "create", "class")
        referee("league", "invite", "class", *teams)
        timed(f"checking {entries} entries", "league", "import", "class", "work")
        grade = ["league", "grade", "class", *BASELINES, "--out", "grades", "--jobs", 2, "--quiet"]
        result = json.loads(timed("grading", *grade, "--format", "json"))
        graded = result["teams"]
        at_limit = sum(team["matches"] == result["max_matches"] for team in graded)
        judged = sum(team["matches"] for team in graded)
        print(f"{result['played']:,} matches played, {judged:,} of entries judged; {at_limit} at the limit")
        for label in ("pass", "B"):
            print(f"against {label}:", dict(Counter(team["baselines"][label]["verdict"] for team in graded)))
        print("forfeits:", sum(sum(team["forfeits"].values()) for team in graded))
        print(f"run.sqlite: {Path('grades/run.sqlite').stat().st_size / 1e6:.0f} MB")
        Path("late.py").write_text(entry(entries + 1))
        referee("submit", "late.py", "--to", "class", "--name", "late")
        timed("grading one late entry", *grade)
        timed("table", "table", "grades")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 80)
