"""Starting a run, opening it again, and playing it until it is finished or interrupted."""

import contextlib
import itertools
import os
import signal
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import trio

from referee.errors import BadInput
from referee.play.dispatch import Sittings, play_all
from referee.play.schedule import schedule
from referee.play.venue import LocalVenue, Venue, available_cores
from referee.players.building import MissingToolchain
from referee.players.naming import enlist, require_unchanged
from referee.players.process import BotChanged
from referee.players.sandbox import require_sandbox
from referee.records.entrant import Entrant
from referee.records.match import Fixture, MatchRecord
from referee.records.settings import Settings
from referee.store.database import require_run
from referee.store.folders import locked, new_folder
from referee.store.reader import RunKind, Store
from referee.store.writer import StoreWriter

COMMIT_EVERY_SECONDS = 0.5


@dataclass(frozen=True)
class Where:
    jobs: int | None = None  # by default, every core
    cluster: str | None = None


class Plan:
    """What a run plays: the schedule's first `total` matches. A comparison has its own."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.total: int = store.plan["matches"]

    def fixtures(self) -> Iterator[Fixture]:
        """From match 1 on, whether played or not."""
        return schedule(self.store.settings, self.store.entrants())

    def note(self, record: MatchRecord) -> None:
        """Called with each new match, in the order that they finish."""

    def is_settled(self) -> bool:
        """Whether to stop short of `total`."""
        return False


def open_venue(settings: Settings, folder: Path, where: Where) -> contextlib.closing[Venue]:
    if where.cluster is not None:
        from referee.play.cluster.venue import connect

        return contextlib.closing(connect(where.cluster, settings, folder, where.jobs))
    if settings.sandbox:
        require_sandbox()
    return contextlib.closing(LocalVenue(settings, folder, where.jobs or available_cores()))


class Run:
    def __init__(self, store: StoreWriter, venue: Venue) -> None:
        self.store = store
        self.venue = venue

    def play(self, plan: Plan, on_match: Callable[[MatchRecord], None]) -> bool:
        """Play what is not stored yet. False if Ctrl-C or SIGTERM came first."""
        if plan.is_settled():
            return True
        try:
            finished = trio.run(self._play, plan, on_match)
        except* BotChanged:
            for entrant in self.store.entrants():
                require_unchanged(entrant, self.store.folder)  # its message has the cure
            raise
        finally:
            self.store.commit()
        if self.store.count() == plan.total:
            # So that `verify` can tell a removed match from one that was never played.
            self.store.set_plan({**self.store.plan, "complete_to": plan.total})
        return finished

    async def _play(self, plan: Plan, on_match: Callable[[MatchRecord], None]) -> bool:
        stored = bytearray(self.store.last_number() + 1)
        for number in self.store.numbers():
            stored[number] = True
        fixtures = (
            fixture
            for fixture in itertools.islice(plan.fixtures(), plan.total)
            if fixture.number >= len(stored) or not stored[fixture.number]
        )
        sittings = Sittings(fixtures, plan.total - sum(stored))
        entrants = {entrant.id: entrant for entrant in self.store.entrants()}
        finished = False

        def deliver(record: MatchRecord) -> None:
            nonlocal finished
            self.store.add(record)
            plan.note(record)
            on_match(record)
            if plan.is_settled():
                finished = True
                nursery.cancel_scope.cancel()

        async with trio.open_nursery() as nursery:
            await nursery.start(obey_signals, self.venue, nursery.cancel_scope)
            nursery.start_soon(keep_committing, self.store)
            await play_all(self.venue, entrants, sittings, deliver)
            finished = True
            nursery.cancel_scope.cancel()
        return finished


async def keep_committing(store: StoreWriter) -> None:
    while True:
        await trio.sleep(COMMIT_EVERY_SECONDS)
        store.commit()


async def obey_signals(
    venue: Venue, scope: trio.CancelScope, task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED
) -> None:
    """Cancel `scope` at Ctrl-C or SIGTERM, and pass Ctrl-Z on to the tables, which the terminal misses."""
    with trio.open_signal_receiver(signal.SIGINT, signal.SIGTERM, signal.SIGTSTP) as signals:
        task_status.started()
        async for number in signals:
            if number == signal.SIGTSTP:
                venue.signal_tables(signal.SIGSTOP)
                os.kill(os.getpid(), signal.SIGSTOP)
                venue.signal_tables(signal.SIGCONT)
            else:
                scope.cancel()


def require_starting(venue: Venue, entrants: Sequence[Entrant]) -> None:
    """Build every bot and shake its hand, so that one that cannot start is bad input, not 60 forfeits."""
    problems: dict[int, str] = {}
    distinct = {(entrant.sha256, entrant.path): entrant for entrant in reversed(entrants)}

    async def try_bot(entrant: Entrant, turns: trio.CapacityLimiter) -> None:
        async with turns:
            try:
                problem = await venue.try_bot(entrant)
            except MissingToolchain as error:
                problem = str(error)
        if problem:
            problems[entrant.id] = problem

    async def try_all() -> None:
        turns = trio.CapacityLimiter(max(1, venue.tables))
        async with trio.open_nursery() as nursery:
            for entrant in distinct.values():
                nursery.start_soon(try_bot, entrant, turns)

    trio.run(try_all)
    if problems:
        raise BadInput("\n".join(problems[bot] for bot in sorted(problems)))


@contextlib.contextmanager
def begin(
    kind: RunKind,
    settings: Settings,
    specs: Sequence[str],
    plan: dict[str, Any],
    out: str | None,
    where: Where,
) -> Iterator[Run]:
    """A new run whose bots all start. `plan` is stored as it is, and holds at least "matches"."""
    with new_folder(out) as folder:
        entrants = enlist(specs, folder, portable=settings.sandbox or where.cluster is not None)
        with open_venue(settings, folder, where) as venue:
            require_starting(venue, entrants)
            with StoreWriter.create(folder, kind, settings, entrants, plan) as store:
                yield Run(store, venue)


@contextlib.contextmanager
def reopen(folder: Path, where: Where) -> Iterator[Run]:
    """A stored run, for writing. Call `require_same_bots` before playing more of it."""
    require_run(folder)
    with locked(folder), StoreWriter(folder) as store, open_venue(store.settings, folder, where) as venue:
        yield Run(store, venue)


def require_same_bots(run: Run) -> None:
    """They are unchanged and still start, unless the plan (a league's final) lets them forfeit instead."""
    entrants = run.store.entrants()
    for entrant in entrants:
        require_unchanged(entrant, run.store.folder)
    if not run.store.plan.get("forgiving"):
        require_starting(run.venue, entrants)
