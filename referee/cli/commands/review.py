"""`referee review`."""

import argparse
import contextlib
import math
from collections.abc import Callable, Iterator

from referee.records.review import Finding
from referee.runs import options
from referee.runs.progress import progress_bar, say
from referee.store.folders import find_run
from referee.store.reader import Store
from referee.store.reviews import review_json, save_review
from referee.system.resources import available_cores
from referee.system.workers import Workers
from referee.text import command_for, count, printable
from referee.tools.review.reviewing import review
from referee.tools.review.text import render_review


def _time(text: str) -> float:
    milliseconds = options.duration(text)
    if milliseconds == 0:
        raise argparse.ArgumentTypeError("a review needs some time; for no limit, write none")
    return math.inf if milliseconds is None else milliseconds / 1000


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_folder(parser)
    add = parser.add_argument
    add("--bot", required=True, metavar="NAME", help="its name in the table")
    add("--match", type=options.positive, metavar="N", help="review this match alone")
    add("--time", type=_time, default="30s", help="such as 2min, or none for every decision (default: 30s)")
    add("--top", type=options.positive, default=10, metavar="N", help="decisions to list (default: 10)")
    add("--jobs", type=options.positive, metavar="N", help="cores to use (default: all)")
    add("--format", choices=("table", "json"), default="table")
    add("--quiet", action="store_true", help="print the review alone")


def execute(args: argparse.Namespace) -> int:
    folder, jobs = find_run(args.folder), min(args.jobs or available_cores(), available_cores())
    with contextlib.closing(Workers(jobs)) as workers, Store(folder) as store:
        store.named(args.bot)
        if not args.quiet:
            limit = "" if args.time == math.inf else f", for up to about {args.time:g} s"
            say(printable(f"Reviewing {args.bot} in {folder} on {count(jobs, 'core')}{limit}"))
        with _progress(quiet=args.quiet) as show:
            found = review(
                store, args.bot, workers, match=args.match, seconds=args.time, top=args.top, on_progress=show
            )
    path = save_review(folder, found)

    def replay_command(finding: Finding) -> str:
        deal = () if finding.deal is None else ("--deal", finding.deal)
        return command_for("replay", folder, "--match", finding.match, *deal, "--seat", finding.seat)

    print(review_json(found) if args.format == "json" else render_review(found, replay_command), flush=True)
    if path and not args.quiet:
        say(printable(f"Saved as {path}"))
    return 0


@contextlib.contextmanager
def _progress(*, quiet: bool) -> Iterator[Callable[[float], None]]:
    percent = 0

    def show(share: float) -> None:
        nonlocal percent
        while percent < int(100 * share):
            percent += 1
            bar.update()

    with progress_bar(100, quiet=quiet, counted=False) as bar:
        yield show
