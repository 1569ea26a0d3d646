"""What a person sees on stderr while a run plays: the plan, a bar, and each bot's first forfeit."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TYPE_CHECKING, NoReturn, TextIO

from referee.output.grids import wrap
from referee.records.match import Forfeit, MatchRecord
from referee.records.story import forfeit_sentence
from referee.runs.source import MatchSource
from referee.selfplay import sample_lacks
from referee.store.folders import network_warning
from referee.store.reader import Store
from referee.tables.clock import counts_queueing
from referee.text import command_for, count, printable, printable_lines

if TYPE_CHECKING:
    from tqdm import tqdm

MAX_NAMES_LISTED = 12


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def wrapped(text: str) -> str:
    return wrap(text, hanging=True)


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
    for sample in sorted({bot.path for bot in store.entrants() if bot.kind == "sample"}):
        if lack := sample_lacks(sample, settings.load_game(), settings.players):
            say(wrapped(f"sample:{sample} {lack}, so it always makes the first legal move."))
    if limits.move_ms is None:
        say("There is no clock.")
    elif not counts_queueing():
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
    source: MatchSource, total: int, played: int, *, quiet: bool
) -> Iterator[Callable[[MatchRecord], None]]:
    """Gives what to call with each match."""
    store, have_forfeited, stage = source.store, set[int](), None

    def on_match(record: MatchRecord) -> None:
        nonlocal stage
        if stage != (stage := source.stage()):
            bar.write(str(stage), file=sys.stderr)
        for forfeit in record.forfeits:
            bot = record.seats[forfeit.seat]
            if source.owner(bot) not in have_forfeited:
                have_forfeited.add(source.owner(bot))
                bar.write(forfeit_notice(store, record, forfeit, store.names()[bot]), file=sys.stderr)
        bar.update()

    with progress_bar(total, played, quiet=quiet) as bar:
        yield (lambda record: None) if quiet else on_match
