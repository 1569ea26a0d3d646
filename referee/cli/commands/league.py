"""`referee league`."""

import argparse
from collections.abc import Callable
from pathlib import Path

import trio

from referee.cli.league import common, results, settings, status, teams
from referee.errors import INTERRUPTED
from referee.league.host import open_host
from referee.league.service import League
from referee.runs import options, progress
from referee.runs.driver import ExecutorOptions
from referee.runs.result import Result, write
from referee.runs.source import MatchSource
from referee.store.reader import Store
from referee.tables.table_process import obey_signals
from referee.text import count


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, metavar="ACTION")

    def action(name: str, act: Callable[[argparse.Namespace], int], summary: str) -> argparse.ArgumentParser:
        child: argparse.ArgumentParser = actions.add_parser(
            name, help=summary, description=summary, allow_abbrev=False
        )
        child.add_argument("folder", type=Path, metavar="DIR", help="the league's folder")
        child.set_defaults(act=act)
        return child

    for group in (settings, teams, status):
        group.add_actions(action)
    play = action("play", _play, "check waiting entries and play more matches, with no server")
    play.add_argument(
        "--more", type=options.positive, metavar="N", help="default: until each bot has its --matches-per-bot"
    )
    options.add_run_options(play)
    results.add_actions(action)


def execute(args: argparse.Namespace) -> int:
    exit_status: int = args.act(args)
    return exit_status


def _play(args: argparse.Namespace) -> int:
    league = League(args.folder)
    common.warn_of_network_folder(args.folder)
    finished = trio.run(_host_a_while, league, args)
    with Store(args.folder) as store:
        print(write(Result(store), args.format), flush=True)
    return 0 if finished else INTERRUPTED


async def _host_a_while(league: League, args: argparse.Namespace) -> bool:
    tell, finished = common.teller(args), False
    async with (
        open_host(league, ExecutorOptions(args.jobs, args.cluster), tell) as host,
        trio.open_nursery() as nursery,
    ):
        await nursery.start(obey_signals, host.signal_tables, nursery.cancel_scope)
        total = await host.prepare(args.more)
        if total:
            tell(f"{'' if args.more else 'About '}{count(total, 'match')}, {host.executor.tables} at a time.")
        else:
            quota = count(league.limits.matches_per_bot, "match")
            tell(f"Every bot has played its {quota}. For more, pass --more N.")
        with progress.watching(MatchSource(host.store), total, 0, quiet=args.quiet) as on_match:
            await host.play(on_match)
        finished = True
        nursery.cancel_scope.cancel()
    return finished
