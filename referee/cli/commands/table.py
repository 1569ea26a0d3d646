"""`referee table`."""

import argparse

from referee.runs import options
from referee.runs.kind import kind_of
from referee.runs.result import write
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
        result = kind_of(store).result(store, args.exclude)
        print(write(result, args.format, head_to_head=args.head_to_head, stats=args.stats))
    return 0
