"""What a decision cost, by play-outs on positions sampled from what its seat knew.

The true state gives only the seat's own events, legal moves and scene, so hindsight plays no part.
Among thousands of noisy estimates the largest are mostly luck. So there are three steps, each with
samples of its own: `screen` looks briefly at every decision, `choose` looks longer at the suspects and
picks the better move, and `confirm` measures that one move. Only the last step's figures are reported.
"""

import math
import statistics
import time
from collections.abc import Iterator, Sequence
from random import Random
from typing import NamedTuple

from referee.games import Scene, State, Tracker
from referee.records.match import MatchRecord
from referee.records.replay import Replay
from referee.records.review import Finding
from referee.records.settings import Settings

CHOOSING_SAMPLES = 120
CONFIRMING_SAMPLES = 600
FEWEST_CONFIRMING_SAMPLES = 100  # even if the time is up
# In standard errors. Luck alone passes this about once in 4,000 decisions.
CLEARLY_ABOVE_ZERO = 3.5


class Decisions(NamedTuple):
    """Some of one seat's moves in one match: a worker's task."""

    settings: Settings
    record: MatchRecord
    seat: int
    ats: Sequence[int]
    samples: int
    deadline: float  # by time.monotonic()
    better: str = ""  # for `confirm`


class Suspect(NamedTuple):
    cost: float
    match: int
    seat: int
    at: int
    better: str


def screen(task: Decisions) -> tuple[list[Suspect], bool]:
    """An estimate for each decision that had a choice, and whether there was time for them all."""
    suspects: list[Suspect] = []
    for at, tracker, state in _positions(task):
        if time.monotonic() > task.deadline:
            return suspects, False
        if len(state.legal()) > 1:
            suspects.append(_best_alternative(task, at, tracker, state.legal(), "screen"))
    return suspects, True


def choose(task: Decisions) -> Suspect | None:
    if time.monotonic() > task.deadline:
        return None
    at, tracker, state = next(_positions(task))
    return _best_alternative(task, at, tracker, state.legal(), "choose")


def confirm(task: Decisions) -> Finding | None:
    """None unless `task.better` is clearly better."""
    at, tracker, state = next(_positions(task))
    seat, move, random = task.seat, task.record.moves[at], _random(task, at, "confirm")
    gains: list[int] = []
    while len(gains) < (task.samples if time.monotonic() < task.deadline else FEWEST_CONFIRMING_SAMPLES):
        sample = tracker.sample(random)
        gains.append(sample.play_out(task.better, random)[seat] - sample.play_out(move, random)[seat])
    cost, error = statistics.fmean(gains), statistics.stdev(gains) / math.sqrt(len(gains))
    if cost <= CLEARLY_ABOVE_ZERO * error:
        return None
    cost, low, high = (round(cost + margin * error, 2) for margin in (0, -1.96, 1.96))
    position = _in_words(state.scene(seat), seat)
    deal = len(state.parts()) + 1 if task.settings.load_game().part_lead_range(state.players) else None
    return Finding(task.record.number, seat, at, deal, move, task.better, cost, low, high, position)


def _positions(task: Decisions) -> Iterator[tuple[int, Tracker, State]]:
    replay, seat, told = Replay(task.settings, task.record), task.seat, 0
    state, tracker = replay.state, replay.game.tracker(task.settings.players, seat)
    assert tracker is not None
    for at in replay.steps():
        if state.to_move == seat:
            tracker.observe(state.seen_by(seat, told))
            told = len(state.events)
            if at in task.ats:
                yield at, tracker, state
            if at == task.ats[-1]:
                return


def _best_alternative(task: Decisions, at: int, tracker: Tracker, legal: list[str], step: str) -> Suspect:
    """Three rounds, which double in length. Each drops the worse half of the other moves."""
    seat, played, random = task.seat, task.record.moves[at], _random(task, at, step)
    gains = {move: 0 for move in legal if move != played}
    others, samples = list(gains), 0
    for enough in (task.samples // 4, task.samples // 2, task.samples):
        while samples < enough:
            # Every move meets the same positions, so the luck of the cards cancels out.
            sample = tracker.sample(random)
            points = sample.play_out(played, random)[seat]
            for move in others:
                gains[move] += sample.play_out(move, random)[seat] - points
            samples += 1
        kept = max((len(others) + 1) // 2, 2 if step == "choose" else 1)
        others = sorted(others, key=gains.__getitem__, reverse=True)[:kept]
        if gains[others[0]] <= 0:
            break
    return Suspect(gains[others[0]] / samples, task.record.number, seat, at, others[0])


def _random(task: Decisions, at: int, step: str) -> Random:
    return Random(f"{step} {task.record.number} {at}")


def _in_words(scene: Scene | None, seat: int) -> list[str]:
    if scene is None:
        return []
    own = scene.seats[seat]
    figures = [f"{name} {value}" for name, value in own.figures.items() if value != "-"]
    lines = [scene.caption + (f" ({', '.join(figures)})" if figures else "")]
    if hand := [face.card for face in own.hand if face]:
        lines.append(f"Hand: {' '.join(hand)}")
    if tops := [f"{pile.top.card} ({pile.label})" for pile in scene.piles if pile.top]:
        lines.append(f"Face up: {', '.join(tops)}")
    # In the order of play. If this seat has a card there too, they are left from a finished round.
    table = [other.played.card for other in scene.seats[seat:] + scene.seats[:seat] if other.played]
    if table and not own.played:
        lines.append(f"On the table: {' '.join(table)}")
    return lines
