"""`referee league`."""

import argparse
from collections.abc import Callable
from pathlib import Path

import trio

from referee.cli.league import backup, common, grade, settings, status, teams
from referee.errors import INTERRUPTED
from referee.league import final
from referee.league.entries import now
from referee.league.host import open_host, say_on_stderr
from referee.league.service import League
from referee.runs import options, progress
from referee.runs.driver import ExecutorOptions, play_and_print
from referee.runs.progress import say
from referee.runs.result import Result, write
from referee.runs.source import MatchSource
from referee.store.reader import Store
from referee.tables.signals import obey_signals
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
    last = action("final", _final, "play each team's last good entry in a run of its own")
    last.add_argument("--matches", type=options.positive, metavar="N", help="in all; rounded up to be fair")
    last.add_argument("--out", metavar="DIR", help="default: a new folder under results/")
    last.add_argument(
        "--skip-unchecked", action="store_true", help="pass over entries that this machine cannot check"
    )
    options.add_run_options(last)
    grade.add_actions(action)
    backup.add_actions(action)


def execute(args: argparse.Namespace) -> int:
    exit_status: int = args.act(args)
    return exit_status


def _teller(args: argparse.Namespace) -> Callable[[str], None]:
    return (lambda text: None) if args.quiet else say_on_stderr


def _play(args: argparse.Namespace) -> int:
    league = League(args.folder)
    common.warn_of_network_folder(args.folder)
    finished = trio.run(_host_a_while, league, args)
    with Store(args.folder) as store:
        print(write(Result(store), args.format), flush=True)
    return 0 if finished else INTERRUPTED


async def _host_a_while(league: League, args: argparse.Namespace) -> bool:
    tell, finished = _teller(args), False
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


def _final(args: argparse.Namespace) -> int:
    league, where = League(args.folder), ExecutorOptions(args.jobs, args.cluster)
    if not league.is_closed:
        say("Uploads are still open (see `referee league close`). Later ones will miss this final.")
    elif extended := [t.name for t in league.teams() if not t.removed and t.deadline and t.deadline > now()]:
        say(f"Extensions have not ended for {', '.join(extended)}. Later uploads will miss this final.")
    with final.begin_final(
        league, args.matches, args.out, where, _teller(args), skip_unchecked=args.skip_unchecked
    ) as run:
        return play_and_print(run, final.Final(), args)
