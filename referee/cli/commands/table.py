"""`referee table`."""

import argparse

from referee.cli import options
from referee.render.standings import render
from referee.runs.standings import standings_of, statistics_of
from referee.store.folders import find_run
from referee.store.reader import Store


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_folder(parser)
    add = parser.add_argument
    add("--head-to-head", action="store_true", help="how often each bot finished ahead of each other")
    add("--stats", action="store_true", help="the game's own figures, and move times")
    add("--exclude", action="append", default=[], metavar="BOT", help="leave this bot out; repeatable")
    options.add_format(parser)


def execute(args: argparse.Namespace) -> int:
    with Store(find_run(args.folder)) as store:
        standings = standings_of(store, args.exclude)
        statistics = statistics_of(store) if args.stats else None
    print(render(standings, args.format, head_to_head=args.head_to_head, statistics=statistics))
    return 0
