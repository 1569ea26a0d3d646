"""What a person sees on stderr while a run plays: the plan, a bar, and each bot's first forfeit."""

import sys
import textwrap
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from random import Random
from typing import TYPE_CHECKING, NoReturn, TextIO

from referee.records.match import Forfeit, MatchRecord
from referee.records.settings import Settings
from referee.records.story import forfeit_sentence
from referee.runs.run import Run
from referee.runs.source import MatchSource
from referee.store.folders import network_warning
from referee.store.reader import Store
from referee.tables.clock import counts_queueing
from referee.text import command_for as command_for
from referee.text import count, printable, printable_lines

if TYPE_CHECKING:
    from tqdm import tqdm

WIDTH = 100
MAX_NAMES_LISTED = 12


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def wrapped(text: str) -> str:
    return textwrap.fill(text, WIDTH, subsequent_indent="  ", break_on_hyphens=False, break_long_words=False)


def rough_duration(seconds: float) -> str:
    for unit, length in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if seconds >= 2 * length:
            return count(round(seconds / length), unit)
    return count(max(1, round(seconds)), "second")


def _typical_decisions(settings: Settings) -> float:
    """From a few matches of random moves, on boards that are not the run's."""
    game, chance, samples, decisions = settings.load_game(), Random(0), 3, 0
    for board in range(samples):
        state = game.deal(settings.players, "estimate", board)
        while state.to_move is not None:
            state.apply(chance.choice(state.legal()))
            decisions += 1
    return decisions / samples


def announce(store: Store, total: int, tables: int, *, at_most: bool = False) -> None:
    settings, limits = store.settings, store.settings.limits
    names = [printable(name, 30) for name in store.names().values()]
    more = f" and {len(names) - MAX_NAMES_LISTED} more" if len(names) > MAX_NAMES_LISTED else ""
    played = store.count()
    matches = ("Up to " if at_most else "") + count(total, "match")
    matches += f", {played:,} already played" if played else ""
    listed = ", ".join(names[:MAX_NAMES_LISTED]) + more
    say(wrapped(f"{settings.load_game().title}, {settings.players} to a table. Bots: {listed}"))
    say(f"{matches}, {tables} at a time, into {printable(str(store.folder))}")
    if limits.move_ms is None:
        say("There is no clock.")
    else:
        match_ms = _typical_decisions(settings) * limits.move_ms + settings.players * limits.bank_ms
        rounds = -(-(total - played) // max(1, tables))
        longest = rough_duration(rounds * match_ms / 1000)
        say(f"At worst, if every bot used its whole clock, this would take about {longest}.")
        if not counts_queueing():
            say("This system does not report waits for a CPU, so bots are charged wall time. Keep it idle.")
    if warning := network_warning(store.folder):
        say(wrapped(printable(warning)))
    say(f"Seed hash: {settings.seed_hash}")


def forfeit_notice(store: Store, record: MatchRecord, forfeit: Forfeit, name: str) -> str:
    lines = [wrapped(forfeit_sentence(name, forfeit, f" match {record.number}"))]
    last_words = record.logs[forfeit.seat].strip().splitlines()[-1:]
    if forfeit.kind == "crash" and last_words:
        lines.append(printable_lines(f"Its stderr ends: {printable(last_words[0], 80)}", "  "))
    lines.append(
        f"  See it: {command_for('replay', store.folder, '--match', record.number, '--seat', forfeit.seat)}"
    )
    return "\n".join(lines)


class _NoBar:
    """For a pipe or --quiet, which need not wait for tqdm to load."""

    def update(self) -> None:
        pass

    def write(self, text: str, file: TextIO) -> None:
        print(text, file=file, flush=True)


def progress_bar(
    total: int, done: int = 0, *, quiet: bool = False, counted: bool = True
) -> "AbstractContextManager[tqdm[NoReturn] | _NoBar]":
    if quiet or not sys.stderr.isatty():
        return nullcontext(_NoBar())
    from tqdm import tqdm

    # tqdm's own lock is a named semaphore, which a kill would leave behind.
    tqdm.set_lock(threading.RLock())
    layout = "{percentage:3.0f}% |{bar:40}| " + "{n:,}/{total:,} matches, " * counted + "{remaining} left"
    return tqdm(total=total, initial=done, bar_format=layout, leave=False, smoothing=0, miniters=1)


@contextmanager
def watching(
    store: Store, total: int, played: int, *, quiet: bool
) -> Iterator[Callable[[MatchRecord], None]]:
    """Gives what to call with each match."""
    names = store.names()
    have_forfeited: set[int] = set()

    def on_match(record: MatchRecord) -> None:
        for forfeit in record.forfeits:
            bot = record.seats[forfeit.seat]
            if bot not in have_forfeited and not quiet:
                have_forfeited.add(bot)
                name = names.get(bot) or store.names()[bot]
                bar.write(forfeit_notice(store, record, forfeit, name), file=sys.stderr)
        bar.update()

    with progress_bar(total, played, quiet=quiet) as bar:
        yield on_match


def play_in_view(run: Run, source: MatchSource, *, quiet: bool, at_most: bool = False) -> bool:
    """`Run.play`, with the plan and the progress shown."""
    if not quiet:
        announce(run.store, source.total, run.executor.tables, at_most=at_most)
    with watching(run.store, source.total, run.store.count(), quiet=quiet) as on_match:
        finished = run.play(source, on_match)
    if not quiet:
        say("")
    return finished


def say_how_to_resume(store: Store) -> None:
    say(f"Interrupted after {count(store.count(), 'match')}. To go on: {command_for('resume', store.folder)}")
