"""Starting any kind of run, opening it again, and playing it until it is finished or interrupted."""

import argparse
import contextlib
import importlib.util
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import trio

from referee.bots.build.cache import remember_run
from referee.bots.build.prepare import MissingToolchain
from referee.bots.notes import listed
from referee.bots.spec import resolve_bots
from referee.bots.stored import require_unchanged
from referee.errors import INTERRUPTED, BadInput
from referee.records.entrant import Entrant
from referee.records.match import MatchRecord
from referee.records.settings import Settings
from referee.runs import progress
from referee.runs.kind import Kind, kind_of
from referee.runs.loop import play_matches
from referee.runs.result import write
from referee.runs.source import MatchSource
from referee.store.database import require_run
from referee.store.folders import locked, new_folder
from referee.store.plans import Plan
from referee.store.writer import StoreWriter
from referee.system.confinement import check_machine
from referee.system.resources import available_cores
from referee.tables.bot_process import BotChanged
from referee.tables.executor import Executor, LocalExecutor
from referee.tables.table_process import obey_signals
from referee.text import command_for, count

# More than one helps only bots that wait, such as for a remote model.
MAX_TABLES_PER_CORE = 16
QUIET_START_SECONDS = 3


@dataclass(frozen=True)
class ExecutorOptions:
    jobs: int | None = None  # by default, every core
    cluster: str | None = None


def open_executor(settings: Settings, folder: Path, where: ExecutorOptions) -> contextlib.closing[Executor]:
    remember_run(folder)
    if where.cluster is not None:
        if importlib.util.find_spec("distributed") is None:
            raise BadInput(
                "--cluster needs the extra `cluster`. In a checkout, run: pip install '.[cluster]'"
            )
        from referee.tables.cluster.executor import ClusterExecutor

        return contextlib.closing(ClusterExecutor(where.cluster, settings, folder, where.jobs))
    if warning := check_machine(settings):
        print(warning, file=sys.stderr)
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

    def play(self, source: MatchSource, on_match: Callable[[MatchRecord], None]) -> None:
        """Play what is not stored yet, until Ctrl-C or SIGTERM."""
        try:
            trio.run(self._play, source, on_match)
        except* BotChanged:
            for entrant in self.store.entrants():
                require_unchanged(entrant, self.store.folder)  # its message has the cure
            raise

    async def _play(self, source: MatchSource, on_match: Callable[[MatchRecord], None]) -> None:
        async with trio.open_nursery() as nursery:
            await nursery.start(obey_signals, self.executor.signal_tables, nursery.cancel_scope)
            await play_matches(source, self.executor, self.store, on_match)
            await self.executor.finish()
            nursery.cancel_scope.cancel()


class BotsCannotStart(BadInput):
    def __init__(self, problems: dict[int, str]) -> None:
        super().__init__("\n".join(problems[bot] for bot in sorted(problems)))
        self.bots = set(problems)


def require_starting(executor: Executor, entrants: Sequence[Entrant]) -> None:
    """Build and start every bot, so that one that cannot start is bad input, not 60 forfeits."""
    problems: dict[int, str] = {}
    distinct = {entrant.identity: entrant for entrant in reversed(entrants)}
    waiting = [entrant.name for entrant in reversed(distinct.values())]

    async def try_bot(entrant: Entrant, turns: trio.CapacityLimiter) -> None:
        async with turns:
            try:
                problem = await executor.try_bot(entrant)
            except MissingToolchain as error:
                problem = str(error)
        waiting.remove(entrant.name)
        if problem:
            problems[entrant.id] = problem

    async def tell_of_delay() -> None:
        await trio.sleep(QUIET_START_SECONDS)
        while waiting:
            progress.say(f"Waiting for {listed(waiting)} to start...")
            await trio.sleep(5 * QUIET_START_SECONDS)

    async def try_all() -> None:
        turns = trio.CapacityLimiter(max(1, executor.tables))
        async with trio.open_nursery() as telling:
            telling.start_soon(tell_of_delay)
            async with trio.open_nursery() as nursery:
                for entrant in distinct.values():
                    nursery.start_soon(try_bot, entrant, turns)
            telling.cancel_scope.cancel()

    trio.run(try_all)
    if problems:
        raise BotsCannotStart(problems)


@contextlib.contextmanager
def begin(
    settings: Settings,
    specs: Sequence[str],
    plan: Plan,
    out: str | None,
    where: ExecutorOptions,
) -> Iterator[Run]:
    """A new run whose bots all start."""
    settings = settings.with_edition()
    with new_folder(out) as folder:
        portable = settings.sandbox or where.cluster is not None
        entrants = resolve_bots(specs, folder, portable=portable, trust=settings.trust)
        with open_executor(settings, folder, where) as executor:
            require_starting(executor, entrants)
            with StoreWriter.create(folder, settings, entrants, plan) as store:
                yield Run(store, executor)


@contextlib.contextmanager
def reopen(folder: Path, where: ExecutorOptions) -> Iterator[Run]:
    """A stored run, for `resume`."""
    require_run(folder)
    with (
        locked(folder),
        StoreWriter(folder) as store,
        open_executor(store.settings, folder, where) as executor,
    ):
        yield Run(store, executor)


def start(settings: Settings, specs: Sequence[str], plan: Plan, args: argparse.Namespace) -> int:
    """Play a new run, and give the exit status. `args` has --out, and what `add_run_options` adds."""
    with begin(settings, specs, plan, args.out, ExecutorOptions(args.jobs, args.cluster)) as run:
        return play_and_print(run, kind_of(run.store), args)


def resume(run: Run, kind: Kind, matches: int | None, args: argparse.Namespace) -> int:
    """Play what is left of a stored run. A result can be printed again even after its bots have changed."""
    store = run.store
    before = store.plan_as(kind.plan)
    kind.extend(store, matches)
    try:
        if not kind.source(store).is_over():
            store.settings.unchanged_game()
            retired = store.retired()
            in_play = (bot for bot in reversed(store.entrants()) if bot.id not in retired)
            for entrant in {(bot.sha256, bot.path): bot for bot in in_play}.values():
                require_unchanged(entrant, store.folder)
            require_starting(run.executor, kind.bots_that_must_start(store))
    except BaseException:
        store.set_plan(before)
        raise
    return play_and_print(run, kind, args)


def play_and_print(run: Run, kind: Kind, args: argparse.Namespace) -> int:
    store, source = run.store, kind.source(run.store)
    if not source.is_over():
        if not args.quiet:
            progress.announce(store, source.total, run.executor.tables, at_most=kind.may_end_early)
        with progress.watching(source, source.total, store.count(), quiet=args.quiet) as on_match:
            run.play(source, on_match)
        if not args.quiet:
            progress.say("")
    source.save()
    store.set_plan(replace(store.plan, complete_to=max(store.plan.complete_to, source.complete_to())))
    is_over = source.is_over()
    result = kind.finish(store) if is_over else kind.result(store)
    print(write(result, args.format, alone=result.stands_alone), flush=True)
    if not is_over:
        again = command_for("resume", store.folder)
        progress.say(f"Interrupted after {count(store.count(), 'match')}. To go on: {again}")
        return INTERRUPTED
    for line in result.warnings * (args.format in ("csv", "json")) + result.advice * (not args.quiet):
        progress.say(line)
    return int(result.has_failed)
