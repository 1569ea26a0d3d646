"""`referee resume`."""

import argparse

from referee.runs import options
from referee.runs.driver import ExecutorOptions, reopen, resume
from referee.runs.kind import kind_of
from referee.store.folders import find_run


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_folder(parser)
    parser.add_argument("--matches", type=options.positive, metavar="N", help="play on to this many in all")
    options.add_run_options(parser)


def execute(args: argparse.Namespace) -> int:
    with reopen(find_run(args.folder), ExecutorOptions(args.jobs, args.cluster)) as run:
        return resume(run, kind_of(run.store), args.matches, args)
