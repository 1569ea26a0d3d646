"""What search and self-play cost, and what a review finds: python -m benchmarks.search [PART...]"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from random import Random

from referee.games import load_game
from referee.selfplay import play, sample_bot

GAMES = {"oh-well": 100, "smartmatch": 1000, "hearts": 50}  # with matches to play


def referee(*arguments):
    command = [sys.executable, "-m", "referee", *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def cpu_seconds(work, *arguments):
    started = time.process_time()
    work(*arguments)
    return time.process_time() - started


def tracker():
    """At each decision of one seat: 20 samples, and a play-out of a whole deal for comparison."""
    for name in GAMES:
        game, random, seconds, decisions = load_game(name), Random(0), Counter(), 0
        for board in range(1000):
            state, tracked, told = game.deal(4, "tracker", board), game.tracker(4, 0), 0
            fresh = state.copy()
            while state.to_move is not None:
                if state.to_move == 0:
                    tracked.observe(state.seen_by(0, told))
                    told, decisions = len(state.events), decisions + 1
                    seconds["sample"] += cpu_seconds(list, map(tracked.sample, [random] * 20)) / 20
                    seconds["deal"] += cpu_seconds(fresh.play_out, fresh.quick_move(random), random)
                state.apply(state.quick_move(random))
            if decisions > 1500:
                break
        sample, deal = (seconds[key] / decisions * 1e6 for key in ("sample", "deal"))
        print(f"{name}: a sample {sample:.0f} µs, playing out a deal {deal:.0f} µs: {sample / deal:.2f}")


def play_out():
    """From the middle of a deal of 12 tricks, against OpenSpiel's random play-out from the same position."""
    import pyspiel

    game = load_game("oh-well", must_trump=False, hook=True, hand_sizes=[12])
    oracle = pyspiel.load_game("oh_hell", {"players": 4, "num_tricks_fixed": 12})
    random, seconds, repeats = Random(0), Counter(), 200
    # A search of one simulation does nothing but play the root out, `repeats` times, in C++.
    search = pyspiel.MCTSBot(oracle, pyspiel.RandomRolloutEvaluator(repeats, 1), 2, 1, 100, False, 1, False)

    def action(move):
        return (
            52 + int(move) if move.isdigit() else "23456789TJQKA".index(move[0]) * 4 + "CDSH".index(move[1])
        )

    for board in range(50):
        ours, theirs = game.deal(4, "play-out", board), oracle.new_initial_state()
        deal = ours.events[0]
        cards = [card for cards in zip(*deal["hands"], strict=True) for card in cards]
        for chance in (12, deal["dealer"], *map(action, [*cards, deal["trump_card"]])):
            theirs.apply_action(chance)
        for _ in range(4 + 24):
            ours.apply(move := ours.quick_move(random))
            theirs.apply_action(action(move))
        moves = [ours.quick_move(random)] * repeats
        seconds["ours"] += cpu_seconds(list, map(ours.play_out, moves, [random] * repeats))
        seconds["theirs"] += cpu_seconds(search.mcts_search, theirs)
    ours, theirs = (seconds[key] / 50 / repeats * 1e6 for key in ("ours", "theirs"))
    print(
        f"oh-well: a play-out from mid-deal {ours:.1f} µs, OpenSpiel's {theirs:.1f} µs: {ours / theirs:.1f}"
    )


def selfplay():
    """Four copies of sample:heuristic, in CPU time. The command's includes its bots."""
    for name, matches in GAMES.items():
        game, bots = load_game(name), [sample_bot("heuristic")] * 4
        inside = cpu_seconds(list, (play(game, bots, "x", board + 1) for board in range(matches)))
        with tempfile.TemporaryDirectory() as folder:
            before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            flags = ["--game", name, "--matches", matches, "--no-duplicate", "--seed", "x", "--jobs", 1]
            referee("run", "--bots", *["sample:heuristic"] * 4, *flags, "--quiet", "--out", folder)
            outside = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
        print(f"{name} x {matches}: {inside:.1f} s, the command {outside:.1f} s: {outside / inside:.1f}")


def review():
    """Review sample:montecarlo with planted blunders, and count those among its findings."""
    bots = [Path(__file__).with_name("blunderer.py"), *["sample:heuristic"] * 3]
    with tempfile.TemporaryDirectory() as folder:
        referee("run", "--bots", *bots, "--matches", 12, "--seed", "planted", "--quiet", "--out", folder)
        lines = map(json.loads, referee("export", folder, "--decisions", "--bot", "blunderer").splitlines())
        planted = {(d["match"], d["at"]): d["note"] for d in lines if "planted" in (d["note"] or "")}
        flags = ["--top", 75, "--time", "none", "--format", "json", "--quiet"]
        found = json.loads(referee("review", folder, "--bot", "blunderer", *flags))
    kinds = [planted.get((each["match"], each["at"]), "its own") for each in found["costliest"]]
    print(f"{found['decisions']:,} decisions, with {dict(Counter(planted.values()))}")
    for first in (10, 25, 75):
        print(f"Among the first {first}: {dict(Counter(kinds[:first]))}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (tracker, play_out, selfplay, review)}
    for name in sys.argv[1:] or parts:
        parts[name]()
