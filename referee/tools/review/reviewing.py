"""Reviewing one bot from a stored run, within a time limit. No bot is started."""

import heapq
import math
import time
from collections.abc import Callable, Iterator, Sequence

from referee.errors import BadInput
from referee.records.entrant import Entrant
from referee.records.match import MatchRecord, SeatResult
from referee.records.review import Finding, Review
from referee.store.reader import Store
from referee.system.workers import Workers
from referee.text import printable
from referee.tools.review import costs
from referee.tools.review.costs import Decisions, Suspect
from referee.tools.review.patterns import find_patterns

# The share of the time by which each step ends.
PATTERNS_END, SCREENING_END, CHOOSING_END = 0.15, 0.72, 0.87
MOVES_PER_TASK = 40
SUSPECTS_PER_FINDING = 8
# Samples per decision while screening: a few decisions get a longer look than many do.
FEWEST_SAMPLES, MOST_SAMPLES, SAMPLES_IN_ALL = 16, 64, 40_000


def review(
    store: Store,
    name: str,
    workers: Workers,
    *,
    match: int | None = None,
    seconds: float = math.inf,
    top: int = 10,
    on_progress: Callable[[float], object] = lambda share: None,
) -> Review:
    """Review the latest matches first, until the time is up. `on_progress` gets a share from 0 to 1."""
    bot, results = _bot_and_results(store, name, match)
    settings, game, clock = store.settings, store.settings.load_game(), _Clock(seconds, on_progress)
    records = _records(store, results, clock, PATTERNS_END)
    patterns = find_patterns(settings, records, bot.id)
    play_outs, decisions, complete, bias = None, 0, True, 0.0
    costliest: list[Finding] = []
    if game.tracker(settings.players, 0) is not None:
        play_outs = f"{game.title}'s built-in quick player"
        suspects, decisions, complete = _screen(store, bot, results, workers, clock, top)
        costliest, bias = _measure_again(store, suspects, workers, clock, top)
    return Review(
        bot=bot.name,
        bot_id=bot.id,
        version=bot.version,
        game=game.name,
        match=match,
        matches=len({result.match for result in results}),
        patterns=patterns,
        play_outs=play_outs,
        decisions=decisions,
        complete=complete,
        costliest=costliest,
        bias=bias,
    )


class _Clock:
    def __init__(self, seconds: float, on_progress: Callable[[float], object]) -> None:
        self._start, self._seconds, self._on_progress = time.monotonic(), seconds, on_progress

    def deadline(self, share: float) -> float:
        return self._start + share * self._seconds

    def report(self, share_of_work: float) -> None:
        """Report the share of the work done or of the time used, whichever is larger."""
        self._on_progress(min(1, max(share_of_work, (time.monotonic() - self._start) / self._seconds)))


def _bot_and_results(store: Store, name: str, match: int | None) -> tuple[Entrant, list[SeatResult]]:
    """In a league: the team's latest version that has played, or the one that played this match."""
    versions = store.named(name)
    if match is not None:
        store.match(match)  # raises if there is none
    for bot in reversed(versions):
        results = store.results_of(bot.id) if match is None else store.seat_results(match, match)
        if own := [result for result in results if result.bot == bot.id]:
            return bot, own
    if match is None:
        raise BadInput(printable(f"{name} has played no match in {store.folder} yet. Try again when it has."))
    latest = [str(result.match) for result in store.results_of(versions[-1].id, limit=5)]
    hint = f" Its latest matches are {', '.join(latest)}." if latest else ""
    raise BadInput(printable(f"{name} did not play in match {match}.{hint}"))


def _records(store: Store, results: list[SeatResult], clock: _Clock, end: float) -> Iterator[MatchRecord]:
    """The bot's matches: at least one, and more until this share of the time has gone."""
    for number in dict.fromkeys(result.match for result in results):
        yield store.match(number)
        clock.report(0)
        if time.monotonic() > clock.deadline(end):
            return


def _screen(
    store: Store, bot: Entrant, results: list[SeatResult], workers: Workers, clock: _Clock, top: int
) -> tuple[list[Suspect], int, bool]:
    """The worst suspects, how many decisions were looked at, and whether that was all of them."""
    moves = max(1, sum(result.moves for result in results))
    samples = min(MOST_SAMPLES, max(FEWEST_SAMPLES, SAMPLES_IN_ALL // moves))
    deadline, moves_sent = clock.deadline(SCREENING_END), 0

    def tasks() -> Iterator[Decisions]:
        nonlocal moves_sent
        for record in _records(store, results, clock, SCREENING_END):
            for seat in (seat for seat, seated in enumerate(record.seats) if seated == bot.id):
                turns = enumerate(zip(record.movers, record.micros, strict=True))
                ats = [at for at, (mover, micros) in turns if mover == seat and micros is not None]
                for first in range(0, len(ats), MOVES_PER_TASK):
                    if time.monotonic() > deadline:
                        return
                    some = ats[first : first + MOVES_PER_TASK]
                    moves_sent += len(some)
                    yield Decisions(store.settings_of(record.number), record, seat, some, samples, deadline)

    worst: list[Suspect] = []
    decisions, complete = 0, True
    for suspects, had_time in workers.map(costs.screen, tasks()):
        worst = heapq.nlargest(top * SUSPECTS_PER_FINDING, [*worst, *suspects])
        decisions += len(suspects)
        complete &= had_time
        clock.report(SCREENING_END * moves_sent / moves)
    return worst, decisions, complete and moves_sent >= sum(result.moves for result in results)


def _measure_again(
    store: Store, suspects: list[Suspect], workers: Workers, clock: _Clock, top: int
) -> tuple[list[Finding], float]:
    """The findings that stand clear of the bias, and the bias: the top decile of equal moves' gaps."""

    def tasks(among: Sequence[Suspect], samples: int, begin: float, end: float) -> Iterator[Decisions]:
        for index, (cost, match, seat, at, better) in enumerate(among):
            clock.report(begin + (end - begin) * index / len(among))
            if cost > 0:
                settings, record = store.settings_of(match), store.match(match)
                yield Decisions(settings, record, seat, [at], samples, clock.deadline(end), better)

    looks = tasks(suspects, costs.CHOOSING_SAMPLES, SCREENING_END, CHOOSING_END)
    chosen = list(filter(None, workers.map(costs.choose, looks)))
    gaps = sorted(gap for _, gap in chosen if gap is not None) or [0.0]
    bias = round(gaps[int(0.9 * (len(gaps) - 1))], 2)
    # If there was no time to choose, the first estimates have to serve. Some finalists will fall away.
    finalists = heapq.nlargest(top + top // 2 + 1, [suspect for suspect, _ in chosen]) or suspects[:top]
    findings = workers.map(costs.confirm, tasks(finalists, costs.CONFIRMING_SAMPLES, CHOOSING_END, 1))
    clear = [finding for finding in findings if finding and finding.low > bias]
    return heapq.nlargest(top, clear, key=lambda finding: finding.cost), bias
