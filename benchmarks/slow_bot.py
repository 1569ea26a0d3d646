"""How much of their pace a league's bots keep beside one that holds its table.

    python -m benchmarks.slow_bot

Eight teams play on two tables. It needs two idle cores, and takes about two minutes.
"""

import contextlib
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from referee.store.reader import Store

REFEREE = [sys.executable, "-m", "referee"]
WARM_UP_SECONDS, SECONDS = 5, 10
BOT = """import os, time
from referee.bot import Bot, run
def spin(seconds):
    until = time.monotonic() + seconds
    while time.monotonic() < until: pass
def is_time(): return os.path.exists({switch!r})
class Team(Bot):
    def start(self, match): {start}
    def move(self, turn):
        {move}
        return turn.legal[0]
    def end(self, result): {end}
run(Team())
{exit}
"""
HABITS = {
    "is quick": {},
    "sleeps for 9 s in start": {"start": "is_time() and time.sleep(9)"},
    "spins for 9 s after end": {"end": "is_time() and spin(9)"},
    "takes 9 s to exit": {"exit": "is_time() and time.sleep(9)"},
    "is quick at first, then spins for 0.9 s a move": {"move": "is_time() and spin(0.9)"},
}


def referee(*arguments):
    subprocess.run([*REFEREE, *map(str, arguments)], check=True, capture_output=True)


def stored(league):
    with Store(league) as store:
        return store.count()


def pace(league, habit):
    """Matches in `SECONDS`, from the moment that the last team takes up its habit."""
    switch = league.with_suffix(".switch")
    referee("league", "create", league, "--no-sandbox", "--matches-per-bot", 1_000_000)
    for team in range(8):
        parts = dict.fromkeys(["start", "move", "end", "exit"], "pass") | (habit if team == 7 else {})
        Path("bot.py").write_text(BOT.format(switch=str(switch), **parts))
        referee("submit", "bot.py", "--to", league, "--name", f"team-{team}")
    with subprocess.Popen(
        [*REFEREE, "league", "play", league, "--jobs", "2", "--quiet"], stdout=subprocess.DEVNULL
    ) as play:
        time.sleep(WARM_UP_SECONDS)
        switch.touch()
        before = stored(league)
        time.sleep(SECONDS)
        played = stored(league) - before
        play.send_signal(signal.SIGTERM)
    return played


def main():
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        usual = None
        for number, (words, habit) in enumerate(HABITS.items()):
            played = pace(Path(folder, f"league-{number}"), habit)
            usual = usual or played
            print(f"beside a bot that {words}: {played} matches in {SECONDS} s ({played / usual:.0%})")


if __name__ == "__main__":
    main()
