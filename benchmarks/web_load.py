"""How fast does `serve` answer in a large league while play goes on, and do readers cause forfeits?

python -m benchmarks.web_load [--seconds N] [--replays-only] [--against PATH/TO/ANOTHER/referee]

The league has 100 Python bots and 20,000 stored matches of four-player Oh Well. Those are copies of 251
matches played in-process, with bots seated by lot, so each has a true replay. Then the real server plays
on, with real bot processes and the usual 1 s a move. Server and readers share this machine's cores.

First, with no play, it times replay pages that are not in the cache. `--against` names another installed
referee, such as the last release, which is then asked for the same pages in turn.
"""

import argparse
import contextlib
import dataclasses
import http.client
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

import psutil

from referee.games import load_game
from referee.league import service, uploads
from referee.league.entries import LeagueLimits
from referee.records.match import MatchRecord
from referee.records.settings import Settings
from referee.store.reader import Store
from referee.store.writer import StoreWriter

BOTS, MATCHES, BOARDS, SEATS, READERS = 100, 20_000, 251, 4, 50
CROWD = 44  # who ask for different replays at the same moment
REFEREE = [sys.executable, "-m", "referee"]
SOURCE = b"from referee.bot import run\nrun(lambda turn: turn.random.choice(turn.legal))\n"


def random_match(settings, board, rng):
    state = settings.load_game().deal(SEATS, settings.seed, board)
    moves, movers = [], []
    while state.to_move is not None:
        movers.append(state.to_move)
        moves.append(rng.choice(state.legal()))
        state.apply(moves[-1])
    by_seat = (*state.result(), state.statistics(), [""] * SEATS, [1] * SEATS)
    return MatchRecord(0, board, (), *by_seat, moves, movers, [50] * len(moves), {}, [])


def make_league(folder):
    rng, game = random.Random(1), load_game()
    settings = Settings(game.name, game.rules, SEATS, "web load")
    league = service.create(folder, settings, LeagueLimits(matches_per_bot=10**6))
    sha256 = None
    for team in range(BOTS):
        entry = league.receive(f"team {team}", "bot.py", SOURCE, may_be_new=True)
        sha256 = sha256 or uploads.unpack(league, entry, folder)[0]
        league.set_status(entry, "passed", (), sha256)
    played = [random_match(settings, board, rng) for board in range(1, BOARDS + 1)]
    with StoreWriter(folder) as store:
        for number in range(1, MATCHES + 1):
            seats = tuple(rng.sample(range(1, BOTS + 1), SEATS))
            store.add(dataclasses.replace(played[number % BOARDS], number=number, seats=seats))
        store.commit()


def table_only(rng):
    return "/"


def any_page(rng):
    bot, match = rng.randint(1, BOTS), rng.randint(1, MATCHES)
    others = [f"/bots/{bot}", f"/matches/page/{bot + 1}", f"/matches/{match}", "/head-to-head", "/table.json"]
    return "/" if rng.random() < 0.5 else rng.choice(others)


@contextlib.contextmanager
def serving(referee, folder):
    """Gives the server's address and its process."""
    command = [*referee, "serve", str(folder), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=folder) as server:
        try:
            yield urlsplit(server.stdout.readline().strip()).netloc, psutil.Process(server.pid)
        finally:
            server.terminate()


def fetch(address, path):
    """The milliseconds of one whole answer, over a new connection."""
    began = time.perf_counter()
    with contextlib.closing(http.client.HTTPConnection(address, timeout=300)) as connection:
        connection.request("GET", path, headers={"Accept-Encoding": "gzip"})
        response = connection.getresponse()
        response.read()
    if response.status != 200:
        raise SystemExit(f"{path} answered {response.status}")
    return 1000 * (time.perf_counter() - began)


def crowd(address, first):
    """The seconds that the last of CROWD waits."""
    with ThreadPoolExecutor(CROWD) as pool:
        return max(pool.map(lambda n: fetch(address, f"/matches/{n}"), range(first, first + CROWD))) / 1000


def time_replays(folder, referees, pages=20):
    """The last referee, which is the oldest, plays the run, so that all can open it."""
    run = ["run", "--bots", *["sample:random"] * SEATS, "--seed", "1", "--matches", str(4 + pages + CROWD)]
    subprocess.run([*referees[-1], *run, "--quiet", "--out", folder], check=True, stdout=subprocess.DEVNULL)
    with Store(folder) as store:
        moves = statistics.mean(len(record.moves) for record in store.matches())
    print(f"Replay pages of {moves:.0f} moves on average, not cached, with no play:")
    with contextlib.ExitStack() as stack:
        servers = [stack.enter_context(serving(referee, folder)) for referee in referees]
        for address, _ in servers:
            fetch(address, "/matches/1")  # which compiles the template
        before = [sum(process.cpu_times()[:2]) for _, process in servers]
        waits = [[fetch(address, f"/matches/{2 + n}") for address, _ in servers] for n in range(pages)]
        used = [
            sum(process.cpu_times()[:2]) - then for (_, process), then in zip(servers, before, strict=True)
        ]
        for at, (address, _) in enumerate(servers):
            print(
                f"  {'another' if at else 'this'} referee: {1000 * used[at] / pages:.0f} ms of CPU a page, "
                f"median wait {statistics.median(wait[at] for wait in waits):.0f} ms; "
                f"the last of {CROWD} at once waited {crowd(address, 2 + pages):.1f} s",
                flush=True,
            )


def read_for(address, seconds, choose, pause, seed):
    """The milliseconds of each whole answer, by kind of page. Nothing is cached on this side."""
    rng, answers = random.Random(seed), []
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        path = choose(rng)
        kind = "table" if path == "/" else "replay" if path.removeprefix("/matches/").isdigit() else "other"
        answers.append((kind, fetch(address, path)))
        time.sleep(pause)
    return answers


def played_and_forfeited(folder):
    with Store(folder) as store:
        return store.count(), sum(bool(result.forfeit) for result in store.seat_results(MATCHES + 1))


def phase(title, folder, address, seconds, readers, choose, pause):
    before = played_and_forfeited(folder)
    with ThreadPoolExecutor(readers) as pool:
        runs = [pool.submit(read_for, address, seconds, choose, pause, seed) for seed in range(readers)]
    answers = [answer for run in runs for answer in run.result()]
    played, forfeits = (now - then for now, then in zip(played_and_forfeited(folder), before, strict=True))
    print(f"{title}: {played} matches played, {forfeits} forfeits, load average {os.getloadavg()[0]:.1f}")
    for kind in ("table", "other", "replay"):
        if times := sorted(ms for its_kind, ms in answers if its_kind == kind):
            middle, high = statistics.median(times), times[int(0.99 * len(times))]
            figures = f"median {middle:.0f} ms, 99% within {high:.0f}, slowest {times[-1]:.0f}"
            print(f"  {kind:<7}{len(times):>6} answers: {figures}", flush=True)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--seconds", type=float, default=20)
    parser.add_argument("--replays-only", action="store_true")
    parser.add_argument("--against", type=os.path.abspath)
    args = parser.parse_args()
    seconds = args.seconds
    print(f"{os.cpu_count()} cores, load average {os.getloadavg()[0]:.1f} before starting", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        time_replays(Path(scratch) / "run", [REFEREE, [args.against]] if args.against else [REFEREE])
        if args.replays_only:
            return
        folder = Path(scratch) / "league"
        make_league(folder)
        with serving(REFEREE, folder) as (address, _):
            phase("1 reader of the table", folder, address, seconds, 1, table_only, 0.05)
            print(f"{CROWD} replays at once, while play goes on: the last waited {crowd(address, 1):.1f} s")
            phase(f"{READERS} readers of the table", folder, address, seconds, READERS, table_only, 0.5)
            phase(f"{READERS} readers with no pause", folder, address, seconds, READERS, table_only, 0)
            phase(f"{READERS} readers of any page", folder, address, seconds, READERS, any_page, 0.5)
            began = time.monotonic()
        print(f"Stopped {time.monotonic() - began:.1f} s after SIGTERM")


if __name__ == "__main__":
    main()
