"""`referee league grade`, and what `resume` and `table` do with a grading."""

import argparse
import json
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from referee.cli.league.common import AddAction, command
from referee.errors import INTERRUPTED, BadInput
from referee.league.entries import now
from referee.league.final import check_contenders
from referee.league.service import League
from referee.output.gradebook import WORKBOOK, gradebook_cells, write_gradebook
from referee.output.grids import csv_grid
from referee.runs import options, progress
from referee.runs.run import ExecutorOptions, Run
from referee.store.folders import find_run
from referee.store.plans import GradePlan
from referee.store.schema import FILE_NAME
from referee.text import printable

if TYPE_CHECKING:  # it brings in numpy, which the other actions do without
    from referee.runs.grade.result import Grading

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
    from referee.league import grading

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
        grading.take_entries(league, run.store, args.max_matches)
        before, today = run.store.settings, league.settings()
        if (before.limits, before.python) != (today.limits, today.python):
            progress.say("The league's limits have changed. This grading keeps those that it began with.")
        if still_open:
            tell(f"{still_open}. Later entries can be added to this grading.")
        return _play_and_print(run, args, league.folder, public=args.public)


def carry_on(run: Run, args: argparse.Namespace) -> int:
    """`referee resume`. It needs no league, and so takes in no new entry."""
    from referee.league.grading import checked_limit
    from referee.runs.grade.matches import plan_of

    plan = plan_of(run.store)
    if plan.league_seed_hash is None:
        raise BadInput(f"{run.store.folder} is a public copy, which has no bots. Resume the grading itself.")
    if not plan.teams:
        raise BadInput(f"{run.store.folder} has no entries yet. Run `referee league grade` on it again.")
    run.store.set_plan(replace(plan, boards=checked_limit(run.store, args.matches)))
    return _play_and_print(run, args, Path("LEAGUE"))


def _play_and_print(run: Run, args: argparse.Namespace, league: Path, *, public: bool = False) -> int:
    from referee.league import grading
    from referee.runs.grade.matches import GradingMatches, grading_of, plan_of
    from referee.runs.grade.text import gradebook_rows, warnings

    store, source = run.store, GradingMatches(run.store)
    source.total = source.most_matches()
    store.set_plan(replace(store.plan, matches=source.total))
    if not source.is_settled():
        grading.require_same_bots(run)
        progress.play_in_view(run, source, quiet=args.quiet, at_most=True)
    source.save()
    if not source.is_settled():
        progress.say_how_to_resume(store)
        return INTERRUPTED
    result = grading_of(store)
    gradebook = write_gradebook(store.folder, *gradebook_rows(result))
    if public or plan_of(store).revealed:
        advice = f"For anyone to `referee verify`: {grading.write_public_copy(store)}"
    else:
        again = command("grade", league, "--out", store.folder)
        advice = f"To add late or corrected entries: {again}\n"
        advice += "Until then, show no team these matches: later entries play the same cards."
    print(grading_text(result, args.format), flush=True)
    if args.format in ("csv", "json"):
        for warning in warnings(result):
            progress.say(warning)
    if not args.quiet:
        progress.say(f"\nGradebook: {gradebook}, and for Excel, {gradebook.with_name(WORKBOOK)}\n{advice}")
    return 0


def grading_text(result: "Grading", format: str) -> str:
    from referee.runs.grade.text import gradebook_rows, grading_data, render_grading

    if format == "json":
        return json.dumps(grading_data(result), allow_nan=False)
    if format == "csv":
        return csv_grid(*gradebook_cells(*gradebook_rows(result)))
    return render_grading(result, format)
