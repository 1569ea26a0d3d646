"""What a decision cost, by play-outs on positions sampled from what its seat knew.

The true state gives only the seat's own events, legal moves and scene, so hindsight plays no part.
Among thousands of noisy estimates the largest are mostly luck. So there are three steps, each with
samples of its own: `screen` looks briefly at every decision, `choose` looks longer at the suspects and
picks the better move, and `confirm` measures that one move. Only the last step's figures are reported.

The quick player errs too, and more samples do not cure that: after one move it may find a good plan that
it misses after the other. So `confirm` also lends the better move's plan to the move that was made. And
between two equal moves the whole gap is such an error, so `choose` measures it on those that it meets.
"""

import itertools
import math
import statistics
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from random import Random
from typing import NamedTuple

from referee.games import Scene, State, Tracker
from referee.records.match import MatchRecord
from referee.records.replay import Replay
from referee.records.review import Finding
from referee.records.settings import Settings

Line = list[tuple[int, str]]  # moves, each with its seat

MIRRORED_SAMPLES = 40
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


def choose(task: Decisions) -> tuple[Suspect, float | None] | None:
    """The best other move, and the gap that the play-outs put between two equal moves, if there are any."""
    if time.monotonic() > task.deadline:
        return None
    at, tracker, state = next(_positions(task))
    random, gap = _random(task, at, "equal"), None
    pairs = itertools.pairwise(state.legal())
    if equal := next((pair for pair in pairs if are_equal(tracker, *pair, random)), None):
        gap = abs(_measure(task, tracker, random, _gain, *equal)[0])
    return _best_alternative(task, at, tracker, state.legal(), "choose"), gap


def confirm(task: Decisions) -> Finding | None:
    """None unless `task.better` is clearly better, however the seat plays on after its own move."""
    at, tracker, state = next(_positions(task))
    seat, move, random = task.seat, task.record.moves[at], _random(task, at, "confirm")
    if are_equal(tracker, task.better, move, random):
        return None
    cost, error = min(
        _measure(task, tracker, random, gain, task.better, move) for gain in (_gain, _lent_gain)
    )
    if cost <= CLEARLY_ABOVE_ZERO * error:
        return None
    cost, low, high = (round(cost + margin * error, 2) for margin in (0, -1.96, 1.96))
    position = _in_words(state.scene(seat), seat)
    deal = len(state.parts()) + 1 if task.settings.load_game().part_lead_range(state.players) else None
    return Finding(task.record.number, seat, at, deal, move, task.better, cost, low, high, position)


def _measure(
    task: Decisions, tracker: Tracker, random: Random, gain: Callable[..., int], better: str, move: str
) -> tuple[float, float]:
    """The mean gain over sampled positions, and its standard error."""
    gains: list[int] = []
    sign = task.settings.load_game().sign
    while len(gains) < (task.samples if time.monotonic() < task.deadline else FEWEST_CONFIRMING_SAMPLES):
        gains.append(sign * gain(tracker.sample(random), task.seat, better, move, random))
    return statistics.fmean(gains), statistics.stdev(gains) / math.sqrt(len(gains))


def _gain(sample: State, seat: int, better: str, move: str, random: Random) -> int:
    return sample.play_out(better, random)[seat] - sample.play_out(move, random)[seat]


def _lent_gain(sample: State, seat: int, better: str, move: str, random: Random) -> int:
    """After `move`, the seat plays as it did after `better`, with the two swapped, wherever it may."""
    points, line = _follow(sample, [(seat, better)], random)
    own = [step for step in _swapped(line, better, move) if step[0] == seat]
    return points[seat] - _follow(sample, own, random)[0][seat]


def are_equal(tracker: Tracker, one: str, other: str, random: Random) -> bool:
    """Whether two moves differ only in their names, as two cards of a suit do with none left between them.

    It needs no knowledge of the game: any play after one, with the two names swapped, ends as it did.
    """
    for _ in range(MIRRORED_SAMPLES):
        sample = tracker.sample(random)
        points, line = _follow(sample, [(sample.to_move or 0, one)], random)
        mirror = _swapped(line, one, other)
        if _follow(sample, mirror, random) != (points, mirror):
            return False
    return True


def _swapped(line: Line, one: str, other: str) -> Line:
    return [(seat, {one: other, other: one}.get(move, move)) for seat, move in line]


def _follow(sample: State, plan: Line, random: Random) -> tuple[list[int], Line]:
    """As `State.play_out`, but a seat makes its next planned move if that is legal. Also gives the moves."""
    state, finished, left, line = sample.copy(), len(sample.parts()), deque(plan), []
    while (seat := state.to_move) is not None and len(state.parts()) == finished:
        planned = left.popleft()[1] if left and left[0][0] == seat else ""
        line.append((seat, planned if planned in state.legal() else state.quick_move(random)))
        state.apply(line[-1][1])
    return state.parts()[finished].points if len(state.parts()) > finished else state.result().scores, line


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
    others, samples, sign = list(gains), 0, task.settings.load_game().sign
    for enough in (task.samples // 4, task.samples // 2, task.samples):
        while samples < enough:
            # Every move meets the same positions, so the luck of the cards cancels out.
            sample = tracker.sample(random)
            points = sample.play_out(played, random)[seat]
            for move in others:
                gains[move] += sign * (sample.play_out(move, random)[seat] - points)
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
