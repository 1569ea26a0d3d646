"""Every feature, as a command, in Python and on the web, at a usual size and at ten times that.

    python -m benchmarks.features [--size 1|10] [--beside CHECKOUT] [NAME...]

Each run draws a new seed. With --beside, each command is also timed in another checkout, turn about.
"""

import argparse
import contextlib
import os
import resource
import secrets
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx

from benchmarks.speed import compiled
from referee.games import load_game
from referee.selfplay import play, sample_bot

HERE = Path(__file__).resolve().parent.parent
BOT = """import os
from referee.bot import run
shift = int(float(os.environ.get("SHIFT", {})))
run(lambda turn: turn.legal[shift % len(turn.legal)])
"""
INSTANT = "--bots ../instant ../instant ../instant ../instant --jobs 1"
# Later ones read what earlier ones wrote. 6{n0} is 60 at the usual size, and 600 at the larger.
COMMANDS = {
    "run": "run --bots a.py b.py c.py --matches 6{n0} --seed {seed} --out run",
    "instant": f"run {INSTANT} --matches 6{{n0}} --seed {{seed}}",
    "instant-sandbox": f"run {INSTANT} --matches 6{{n0}} --seed {{seed}} --sandbox",
    "gauntlet": "run --gauntlet a.py --bots b.py c.py --matches 6{n0} --seed {seed}",
    "compare": "compare a.py b.py --precision 0.01 --max-matches 10{n0} --seed {seed} --out compare",
    "tune": "tune a.py --param SHIFT=0:9:0 --max-matches 20{n0} --seed {seed} --out tune",
    "table": "table run --stats --head-to-head",
    "table-compare": "table compare",
    "table-tune": "table tune",
    "resume-compare": "resume compare",
    "verify": "verify run",
    "export": "export run",
    "export-decisions": "export run --decisions",
    "replay": "replay run --match 1",
    "debug": "debug run --match 1 --seat 0 --quiet",
    "review": "review run --bot a --match 1",
    "audit": "audit run",
    "report": "report run --out pages --replays 1{n0}",
    "check": "check a.py",
    "league-create": "league create league --rule target=30",
    "league-invite": "league invite league --from roster.csv",
    "league-import": "league import league work",
    "league-play": "league play league --more 2{n0}",
    "league-final": "league final league --matches 2{n0}",
    "league-grade": "league grade league --baseline low=sample:random top=sample:heuristic --max-matches 40",
    "league-status": "league status league",
}
PAGES = ("/", "/table.json", "/head-to-head", "/matches", "/bots/0", "/matches/1")


def referee(checkout, line):
    environment = os.environ | {"PYTHONPATH": str(checkout)}
    return {"args": [sys.executable, "-P", "-m", "referee", *shlex.split(line)], "env": environment}


def timed_command(checkout, folder, line):
    """Wall and CPU seconds, with every process that it starts."""
    before, began = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.perf_counter()
    quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    done = subprocess.run(**referee(checkout, line), cwd=folder, text=True, **quiet)
    if done.returncode:
        sys.exit(f"referee {line} failed:\n{done.stderr}")
    return time.perf_counter() - began, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def workplace(name, size):
    folder = Path(name)
    (folder / "work").mkdir(parents=True)
    for shift, bot in enumerate("abc"):
        (folder / f"{bot}.py").write_text(BOT.format(shift))
    teams = [f"team{number:03}" for number in range(4 * size)]
    (folder / "roster.csv").write_text("\n".join(["team", *teams]))
    for shift, team in enumerate(teams):
        (folder / "work" / team).mkdir()
        (folder / "work" / team / "bot.py").write_text(BOT.format(shift))
    return folder


def pages(folder):
    """The first request for each, so none comes from a cache."""
    with subprocess.Popen(**referee(HERE, "serve run --port 0"), cwd=folder, stdout=-1, text=True) as server:
        try:
            with httpx.Client(base_url=server.stdout.readline().strip(), trust_env=False) as client:
                for page in PAGES:
                    yield page, client.get(page).raise_for_status().elapsed.total_seconds()
        finally:
            server.terminate()


def in_python(size, seed):
    for name in ("oh-well", "hearts", "smartmatch"):
        game, bots, began = load_game(name), [sample_bot("heuristic")] * 4, time.perf_counter()
        for board in range(20 * size):
            play(game, bots, seed, board)
        yield f"selfplay {name}", time.perf_counter() - began


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"of {', '.join(COMMANDS)}, web and python")
    parser.add_argument("--beside", type=lambda path: Path(path).resolve())
    parser.add_argument("--size", type=int, choices=(1, 10))
    args = parser.parse_args()
    names, checkouts = args.names or [*COMMANDS, "web", "python"], [HERE, *filter(None, [args.beside])]
    os.environ.pop("PYTHONUNBUFFERED", None)
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        compiled("instant")
        for size in [args.size] if args.size else (1, 10):
            seed = secrets.token_hex(4)
            folders = [workplace(f"{size}-{number}", size) for number in range(len(checkouts))]
            print(f"At {size} times the usual size")
            for name in filter(COMMANDS.__contains__, names):
                line = COMMANDS[name].format(n0=str(10 * size)[1:], seed=seed)
                (wall, cpu), *others = (
                    timed_command(*one, line) for one in zip(checkouts, folders, strict=True)
                )
                ratios = "".join(f"; over the other's, {wall / w:.2f} and {cpu / c:.2f}" for w, c in others)
                print(f"  {name:<20}{wall:7.2f} s, {cpu:7.2f} s of CPU{ratios}", flush=True)
            on_the_web = pages(folders[0]) if "web" in names else ()
            for name, seconds in (*on_the_web, *(in_python(size, seed) if "python" in names else ())):
                print(f"  {name:<20}{seconds:7.3f} s", flush=True)


if __name__ == "__main__":
    main()
