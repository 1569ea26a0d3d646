"""`referee league grade`."""

import argparse
import re
from collections.abc import Sequence

from referee.cli.league.common import AddAction
from referee.errors import BadInput
from referee.league.entries import now
from referee.league.final import check_contenders
from referee.league.service import League
from referee.runs import options, progress
from referee.runs.driver import ExecutorOptions, resume
from referee.runs.grade import GradePlan
from referee.store.folders import find_run
from referee.store.schema import FILE_NAME
from referee.text import printable

MAX_LABEL = 30


def add_actions(action: AddAction) -> None:
    parser = action("grade", _grade, "measure each team's entry against fixed baselines")
    add = parser.add_argument
    add(
        "--baseline",
        nargs="+",
        action="extend",
        default=[],
        metavar="LABEL=BOT",
        help="an entry that is better than this bot reaches this label; repeatable, in any order",
    )
    add(
        "--max-matches",
        type=options.positive,
        metavar="N",
        help=f"of each entry, before it is left undecided (default: {GradePlan.boards})",
    )
    add("--out", metavar="DIR", help="a new folder, or an earlier grading to add late entries to")
    add("--public", action="store_true", help="write a copy for anyone to verify; no new entry can follow")
    add("--skip-unchecked", action="store_true", help="pass over entries that this machine cannot check")
    options.add_run_options(parser)


def read_baselines(given: Sequence[str]) -> dict[str, str]:
    """Each bot by its label."""
    baselines: dict[str, str] = {}
    for text in given:
        label, _, bot = (part.strip() for part in text.partition("="))
        # With one of these, the equals sign is more likely part of a bot that has no label.
        if not (label and bot and label.isprintable()) or len(label) > MAX_LABEL or re.search("[,:/]", label):
            raise BadInput(
                f"--baseline takes LABEL=BOT, such as pass=sample:random, not {printable(text, 80)!r}. "
                f"A label has up to {MAX_LABEL} characters, with no comma, colon or slash."
            )
        if label.casefold() in map(str.casefold, baselines):
            raise BadInput(f"The label {label} is given twice. Give each baseline its own.")
        baselines[label] = bot
    return baselines


def _who_may_still_upload(league: League) -> str | None:
    if not league.is_closed:
        return "Uploads are still open"
    extended = [t.name for t in league.teams() if not t.removed and t.deadline and t.deadline > now()]
    return f"Extensions have not ended for {', '.join(extended)}" if extended else None


def _grade(args: argparse.Namespace) -> int:
    # These bring in numpy, which the other actions do without.
    from referee.league import grading
    from referee.runs.grade.kind import Grade

    league, where = League(args.folder), ExecutorOptions(args.jobs, args.cluster)
    baselines, still_open = read_baselines(args.baseline), _who_may_still_upload(league)
    tell = (lambda text: None) if args.quiet else progress.say
    if args.public and still_open:
        raise BadInput(f"{still_open}, and --public gives away the boards. Add it when no entry can come.")

    def check_entries() -> None:
        check_contenders(league, "grading", where, tell, skip_unchecked=args.skip_unchecked)

    if args.out and (find_run(args.out) / FILE_NAME).exists():
        opened = grading.reopen_grading(league, baselines, find_run(args.out), where, check_entries)
    elif baselines:
        opened = grading.begin_grading(league, baselines, args.max_matches, args.out, where, check_entries)
    else:
        raise BadInput("Name a bot to grade against, such as --baseline pass=sample:random.")
    with opened as run:
        grading.take_entries(league, run.store)
        before, today = run.store.settings, league.settings()
        if (before.limits, before.python) != (today.limits, today.python):
            progress.say("The league's limits have changed. This grading keeps those that it began with.")
        if still_open:
            tell(f"{still_open}. Later entries can be added to this grading.")
        return resume(run, Grade(league.folder, reveals=args.public), args.max_matches, args)
