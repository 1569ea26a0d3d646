"""Starting a run, opening it again, and playing it until it is finished or interrupted."""

import contextlib
import importlib.util
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import trio

from referee.bots.build.prepare import MissingToolchain
from referee.bots.spec import require_unchanged, resolve_bots
from referee.errors import BadInput
from referee.records.entrant import Entrant
from referee.records.match import MatchRecord
from referee.records.settings import Settings
from referee.runs.loop import play_matches
from referee.runs.source import MatchSource
from referee.store import plans
from referee.store.database import require_run
from referee.store.folders import locked, new_folder
from referee.store.writer import StoreWriter
from referee.system.resources import available_cores
from referee.system.sandbox.bubblewrap import require_sandbox
from referee.tables.bot_process import BotChanged
from referee.tables.executor import Executor, LocalExecutor
from referee.tables.signals import obey_signals
from referee.text import count

# More than one helps only bots that wait, such as for a remote model.
MAX_TABLES_PER_CORE = 16


@dataclass(frozen=True)
class ExecutorOptions:
    jobs: int | None = None  # by default, every core
    cluster: str | None = None


def open_executor(settings: Settings, folder: Path, where: ExecutorOptions) -> contextlib.closing[Executor]:
    if where.cluster is not None:
        if importlib.util.find_spec("distributed") is None:
            raise BadInput(
                "--cluster needs the extra `cluster`. In a checkout, run: pip install '.[cluster]'"
            )
        from referee.tables.cluster.executor import ClusterExecutor

        return contextlib.closing(ClusterExecutor(where.cluster, settings, folder, where.jobs))
    if settings.sandbox:
        require_sandbox()
    cores = available_cores()
    tables = min(where.jobs or cores, MAX_TABLES_PER_CORE * cores)
    if where.jobs and tables < where.jobs:
        print(
            f"Playing {tables} matches at a time, not {where.jobs:,}: each has its own processes, "
            f"and this machine has {count(cores, 'core')}. For more, use --cluster.",
            file=sys.stderr,
        )
    return contextlib.closing(LocalExecutor(settings, folder, tables))


class Run:
    def __init__(self, store: StoreWriter, executor: Executor) -> None:
        self.store = store
        self.executor = executor

    def play(self, source: MatchSource, on_match: Callable[[MatchRecord], None]) -> bool:
        """Play what is not stored yet. False if Ctrl-C or SIGTERM came first."""
        if source.is_settled():
            return True
        try:
            finished = trio.run(self._play, source, on_match)
        except* BotChanged:
            for entrant in self.store.entrants():
                require_unchanged(entrant, self.store.folder)  # its message has the cure
            raise
        if self.store.count() == self.store.last_number() == source.total:
            # So that `verify` can tell a removed match from one that was never played.
            self.store.set_plan(replace(self.store.plan, complete_to=source.total))
        return finished

    async def _play(self, source: MatchSource, on_match: Callable[[MatchRecord], None]) -> bool:
        finished = False
        async with trio.open_nursery() as nursery:
            await nursery.start(obey_signals, self.executor.signal_tables, nursery.cancel_scope)
            await play_matches(source, self.executor, self.store, on_match)
            finished = True
            await self.executor.finish()
            nursery.cancel_scope.cancel()
        return finished


def require_starting(executor: Executor, entrants: Sequence[Entrant]) -> None:
    """Build and start every bot, so that one that cannot start is bad input, not 60 forfeits."""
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
    """A new run whose bots all start."""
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
    """Raise unless every bot is unchanged and starts. In a final, one that does not start just forfeits."""
    entrants = run.store.entrants()
    for entrant in entrants:
        require_unchanged(entrant, run.store.folder)
    if run.store.plan.kind != "final":
        require_starting(run.executor, entrants)
