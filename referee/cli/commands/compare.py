"""`referee compare`."""

import argparse
from dataclasses import replace

from referee.cli import options, progress
from referee.cli.main import INTERRUPTED
from referee.errors import BadInput
from referee.render.verdict import render_verdict
from referee.runs.compare import DEFAULT_FIELD, PairedMatches, line_up
from referee.runs.run import ExecutorOptions, Run, begin, require_same_bots
from referee.standings.comparison import ComparisonResult
from referee.store import plans

DEFAULT_MAX_MATCHES = 2000
DEFAULT_IDENTICAL_AFTER = 60


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("new", metavar="NEW", help="the bot under test, named as for `referee run`")
    add("old", metavar="OLD", help="the bot that it should beat")
    add(
        "--field",
        nargs="+",
        action="extend",
        default=[],
        metavar="BOT",
        help=f"their opponents, repeated to fill the table (default: {DEFAULT_FIELD})",
    )
    options.add_table_size(parser)
    add(
        "--max-matches",
        type=options.positive,
        default=DEFAULT_MAX_MATCHES,
        metavar="N",
        help="stop undecided after this many, two a board (default: %(default)s)",
    )
    add(
        "--identical-after",
        type=options.positive,
        default=DEFAULT_IDENTICAL_AFTER,
        metavar="N",
        help="stop if they have not differed in a move after this many matches (default: %(default)s)",
    )
    add("--out", metavar="DIR", help="default: a new folder under results/")
    options.add_match_options(parser)
    options.add_run_options(parser)


def execute(args: argparse.Namespace) -> int:
    if args.max_matches < 2:
        raise BadInput("--max-matches must be at least 2, as NEW and OLD each play every board.")
    if args.no_duplicate:
        raise BadInput("compare plays every board twice, so --no-duplicate cannot apply. Leave it out.")
    game = options.game_from(args)
    bots = len(args.field) + 1 if args.field else options.usual_table_size(game)
    settings = options.settings_from(args, game, options.table_size_for(game, bots, args.table_size))
    specs = line_up(args.new, args.old, args.field, settings.players)
    plan = plans.ComparePlan(matches=args.max_matches, identical_after=args.identical_after)
    with begin(settings, specs, plan, args.out, ExecutorOptions(args.jobs, args.cluster)) as run:
        return _play_and_print(run, PairedMatches(run.store), args)


def carry_on(run: Run, args: argparse.Namespace, total: int) -> int:
    """`referee resume`. A verdict can be printed again even after its bots have changed."""
    store, plan = run.store, PairedMatches(run.store)
    if not plan.is_settled():
        plan.total = total - total % 2
        if plan.total > store.count():
            require_same_bots(run)
        store.set_plan(replace(store.plan, matches=total))
    return _play_and_print(run, plan, args)


def _play_and_print(run: Run, plan: PairedMatches, args: argparse.Namespace) -> int:
    """Play until there is a verdict or no match is left, print the result, and give the exit status."""
    if not plan.is_over():
        progress.play_in_view(run, plan, quiet=args.quiet, at_most=True)
    comparison = plan.judge()
    # So that `verify` notices if a match that was judged is removed.
    run.store.set_plan(
        replace(run.store.plan, complete_to=max(comparison.matches, run.store.plan.complete_to))
    )
    result = ComparisonResult(comparison, plan.new.name, plan.old.name, run.store.count(), plan.is_over())
    print(render_verdict(result, run.store.folder, args.format), flush=True)
    if comparison.is_settled:
        return 0
    if not plan.is_over():
        progress.say_how_to_resume(run.store)
        return INTERRUPTED
    if not args.quiet:
        more = progress.command_for("resume", run.store.folder, "--matches", 2 * max(1, plan.total))
        progress.say(f"To play on: {more}")
    return 0
