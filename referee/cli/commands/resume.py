"""`referee resume`."""

import argparse
from dataclasses import replace

from referee.cli.commands.run import play_and_print
from referee.errors import BadInput
from referee.runs import options
from referee.runs.progress import command_for
from referee.runs.run import ExecutorOptions, reopen, require_same_bots
from referee.store.folders import find_run


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_folder(parser)
    parser.add_argument("--matches", type=options.positive, metavar="N", help="play on to this many in all")
    options.add_run_options(parser)


def execute(args: argparse.Namespace) -> int:
    with reopen(find_run(args.folder), ExecutorOptions(args.jobs, args.cluster)) as run:
        store = run.store
        if store.plan.kind == "league":
            raise BadInput(f"{store.folder} is a league. To play more: referee league play {store.folder}")
        if store.plan.kind == "grade":
            from referee.cli.league import grade

            return grade.carry_on(run, args)
        total = args.matches or store.plan.matches
        if total < store.last_number():
            more = command_for("resume", store.folder, "--matches", store.last_number() + total)
            raise BadInput(
                f"{store.folder} already holds match {store.last_number()}, and no match is ever dropped. "
                f"--matches is the total: try {more}"
            )
        if store.plan.kind == "compare":
            from referee.cli.commands import compare

            return compare.carry_on(run, args, total)
        if store.plan.kind == "tune":
            from referee.cli.commands import tune

            return tune.carry_on(run, args, total)
        if total > store.count():
            require_same_bots(run)
        store.set_plan(replace(store.plan, matches=total))
        if store.plan.kind == "final":
            from referee.cli.commands.league import play_final

            return play_final(run, args)
        return play_and_print(run, args)
