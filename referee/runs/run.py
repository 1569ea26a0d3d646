"""Starting a run, opening it again, and playing it until it is finished or interrupted."""

import contextlib
import itertools
import os
import signal
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import trio

from referee.build.prepare import MissingToolchain
from referee.errors import BadInput
from referee.play.dispatch import Sittings, play_all
from referee.play.executor import Executor, LocalExecutor
from referee.play.schedule import schedule
from referee.players.process import BotChanged
from referee.records.entrant import Entrant
from referee.records.match import Fixture, MatchRecord
from referee.records.settings import Settings
from referee.sandbox.bubblewrap import require_sandbox
from referee.sources.spec import require_unchanged, resolve_bots
from referee.store import plans
from referee.store.database import require_run
from referee.store.folders import locked, new_folder
from referee.store.reader import Store
from referee.store.writer import StoreWriter
from referee.system.resources import available_cores

COMMIT_EVERY_SECONDS = 0.5


@dataclass(frozen=True)
class ExecutorOptions:
    jobs: int | None = None  # by default, every core
    cluster: str | None = None


class Plan:
    """What a run plays: the schedule's first `total` matches. A comparison has its own."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.total: int = store.plan.matches

    def fixtures(self) -> Iterator[Fixture]:
        """From match 1 on, whether played or not."""
        return schedule(self.store.settings, self.store.entrants())

    def note(self, record: MatchRecord) -> None:
        """Called with each new match, in the order that they finish."""

    def is_settled(self) -> bool:
        """Whether to stop short of `total`."""
        return False


def open_executor(settings: Settings, folder: Path, where: ExecutorOptions) -> contextlib.closing[Executor]:
    if where.cluster is not None:
        from referee.cluster.executor import connect

        return contextlib.closing(connect(where.cluster, settings, folder, where.jobs))
    if settings.sandbox:
        require_sandbox()
    return contextlib.closing(LocalExecutor(settings, folder, where.jobs or available_cores()))


class Run:
    def __init__(self, store: StoreWriter, executor: Executor) -> None:
        self.store = store
        self.executor = executor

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
            self.store.set_plan(replace(self.store.plan, complete_to=plan.total))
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
            await nursery.start(obey_signals, self.executor, nursery.cancel_scope)
            nursery.start_soon(keep_committing, self.store)
            await play_all(self.executor, entrants, sittings, deliver)
            finished = True
            nursery.cancel_scope.cancel()
        return finished


async def keep_committing(store: StoreWriter) -> None:
    while True:
        await trio.sleep(COMMIT_EVERY_SECONDS)
        store.commit()


async def obey_signals(
    executor: Executor, scope: trio.CancelScope, task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED
) -> None:
    """Cancel `scope` at Ctrl-C or SIGTERM, and pass Ctrl-Z on to the tables, which the terminal misses."""
    with trio.open_signal_receiver(signal.SIGINT, signal.SIGTERM, signal.SIGTSTP) as signals:
        task_status.started()
        async for number in signals:
            if number == signal.SIGTSTP:
                executor.signal_tables(signal.SIGSTOP)
                os.kill(os.getpid(), signal.SIGSTOP)
                executor.signal_tables(signal.SIGCONT)
            else:
                scope.cancel()


def require_starting(executor: Executor, entrants: Sequence[Entrant]) -> None:
    """Build every bot and shake its hand, so that one that cannot start is bad input, not 60 forfeits."""
    problems: dict[int, str] = {}
    distinct = {entrant.identity: entrant for entrant in reversed(entrants)}

    async def try_bot(entrant: Entrant, turns: trio.CapacityLimiter) -> None:
        async with turns:
            try:
                problem = await executor.try_bot(entrant)
            except MissingToolchain as error:
                problem = str(error)
        if problem:
            problems[entrant.id] = problem

    async def try_all() -> None:
        turns = trio.CapacityLimiter(max(1, executor.tables))
        async with trio.open_nursery() as nursery:
            for entrant in distinct.values():
                nursery.start_soon(try_bot, entrant, turns)

    trio.run(try_all)
    if problems:
        raise BadInput("\n".join(problems[bot] for bot in sorted(problems)))


@contextlib.contextmanager
def begin(
    settings: Settings,
    specs: Sequence[str],
    plan: plans.Plan,
    out: str | None,
    where: ExecutorOptions,
) -> Iterator[Run]:
    """A new run whose bots all start. `plan` is stored as it is, and holds at least "matches"."""
    with new_folder(out) as folder:
        entrants = resolve_bots(specs, folder, portable=settings.sandbox or where.cluster is not None)
        with open_executor(settings, folder, where) as executor:
            require_starting(executor, entrants)
            with StoreWriter.create(folder, settings, entrants, plan) as store:
                yield Run(store, executor)


@contextlib.contextmanager
def reopen(folder: Path, where: ExecutorOptions) -> Iterator[Run]:
    """A stored run, for writing. Call `require_same_bots` before playing more of it."""
    require_run(folder)
    with (
        locked(folder),
        StoreWriter(folder) as store,
        open_executor(store.settings, folder, where) as executor,
    ):
        yield Run(store, executor)


def require_same_bots(run: Run) -> None:
    """They are unchanged and still start, unless the plan (a league's final) lets them forfeit instead."""
    entrants = run.store.entrants()
    for entrant in entrants:
        require_unchanged(entrant, run.store.folder)
    if run.store.plan.kind != "final":
        require_starting(run.executor, entrants)
