"""`referee league final`, `grade`, `publish` and `marks`.

The final and the grading bring in numpy, so they are imported only by the actions that need them.
"""

import argparse
import re
from collections.abc import Sequence
from pathlib import Path

from referee.cli.league import common
from referee.errors import BadInput
from referee.league.course.marks import fill_in
from referee.league.entries import now
from referee.league.service import League
from referee.runs import options
from referee.runs.driver import ExecutorOptions, play_and_print, resume
from referee.runs.grade import GradePlan
from referee.runs.progress import say
from referee.store.folders import find_run
from referee.store.reader import Store
from referee.store.schema import FILE_NAME
from referee.system.files import atomic_write
from referee.text import count, printable

MAX_LABEL = 30


def add_actions(action: common.AddAction) -> None:
    final = action("final", _final, "play each team's last good entry in a run of its own")
    final.add_argument("--matches", type=options.positive, metavar="N", help="in all; rounded up to be fair")
    final.add_argument("--out", metavar="DIR", help="default: a new folder under results/")

    grade = action("grade", _grade, "measure each team's entry against fixed baselines")
    add = grade.add_argument
    beat = "an entry that is better than this bot reaches this label; repeatable, in any order"
    add("--baseline", nargs="+", action="extend", default=[], metavar="LABEL=BOT", help=beat)
    most = f"of each entry, before it is left undecided (default: {GradePlan.boards})"
    add("--max-matches", type=options.positive, metavar="N", help=most)
    add("--out", metavar="DIR", help="a new folder, or an earlier grading to add late entries to")
    add("--public", action="store_true", help="write a copy for anyone to verify; no new entry can follow")
    for parser in (final, grade):
        parser.add_argument("--skip-unchecked", action="store_true", help="pass over what cannot be checked")
        options.add_run_options(parser)

    add = action(
        "publish", _publish, "show a final on the league's site, or each team its own grade"
    ).add_argument
    add("run", type=find_run, metavar="FINAL|GRADING", help="its folder")

    add = action("marks", _marks, "fill a grading's marks into a course system's sheet").add_argument
    add("grading", type=find_run, metavar="GRADING", help="its folder")
    add("--into", type=Path, required=True, metavar="SHEET", help="the CSV file that the system exported")
    add("--column", required=True, metavar="HEADING", help="the one to fill")
    add("--mark", nargs="+", action="extend", default=[], metavar="LABEL=NUMBER", help="for each label")
    add("--out", type=Path, required=True, metavar="FILE", help="the sheet to import")


def _by_label(given: Sequence[str], usage: str, pattern: str = ".+") -> dict[str, str]:
    values: dict[str, str] = {}
    for text in given:
        label, _, value = (part.strip() for part in text.partition("="))
        # With one of these, the equals sign is more likely part of a bot that has no label.
        is_label = re.fullmatch(f"[^,:/]{{1,{MAX_LABEL}}}", label) and label.isprintable()
        if not (is_label and re.fullmatch(pattern, value)):
            raise BadInput(
                f"{usage}, not {printable(text, 80)!r}. "
                f"A label has up to {MAX_LABEL} characters, with no comma, colon or slash."
            )
        if label.casefold() in map(str.casefold, values):
            raise BadInput(f"The label {label} is given twice. Give each once.")
        values[label] = value
    return values


def _who_may_still_upload(league: League) -> str | None:
    if not league.is_closed:
        return "Uploads are still open"
    extended = [t.name for t in league.teams() if not t.removed and t.deadline and t.deadline > now()]
    return f"Extensions have not ended for {', '.join(extended)}" if extended else None


def _final(args: argparse.Namespace) -> int:
    from referee.league.final import Final, begin_final

    league, where, tell = League(args.folder), ExecutorOptions(args.jobs, args.cluster), common.teller(args)
    if still_open := _who_may_still_upload(league):
        say(f"{still_open}. Later entries will miss this final.")
    with begin_final(league, args.matches, args.out, where, tell, skip_unchecked=args.skip_unchecked) as run:
        return play_and_print(run, Final(), args)


def _grade(args: argparse.Namespace) -> int:
    from referee.league import grading
    from referee.league.final import check_contenders

    league, where, tell = League(args.folder), ExecutorOptions(args.jobs, args.cluster), common.teller(args)
    baselines = _by_label(args.baseline, "--baseline takes LABEL=BOT, such as pass=sample:random")
    still_open = _who_may_still_upload(league)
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
        if still_open:
            tell(f"{still_open}. Later entries can be added to this grading.")
        return resume(run, grading.LeagueGrade(league.folder, reveals=args.public), args.max_matches, args)


def _publish(args: argparse.Namespace) -> int:
    from referee.league.grading import publish_grades

    league = League(args.folder)
    with Store(args.run) as store:
        is_grading = store.kind == GradePlan.kind
    if not is_grading:
        league.publish(args.run)
        print(
            "The final is at /final on the league's site. Each team can get its own stderr and input there."
        )
        return 0
    ungraded = publish_grades(league, args.run)
    print("Each team now sees its own verdict when it signs in on the league's site.")
    if ungraded:
        again = common.command("grade", args.folder, "--out", args.run)
        print(f"The entries of {', '.join(ungraded)} are not the graded ones. Publish again after: {again}")
    return 1 if ungraded else 0


def _marks(args: argparse.Namespace) -> int:
    from referee.league.grading import marks_of

    numbers = _by_label(args.mark, "--mark takes LABEL=NUMBER, such as pass=60", r"-?[0-9]+([.,][0-9]+)?")
    if args.out.is_dir() or not args.out.parent.is_dir() or args.out.resolve() == args.into.resolve():
        raise BadInput(
            f"Cannot write {args.out}. --out takes a file, other than the sheet, in a folder that exists."
        )
    league = League(args.folder)
    sheet = fill_in(args.into, args.column, league.teams(), marks_of(league, args.grading, numbers))
    with atomic_write(args.out) as draft:
        draft.write_bytes(sheet.data)
    lines = [f"Wrote {count(sheet.filled, 'mark')} into {args.out}.", *sheet.remarks]
    lines += ["", "Not placed, and left as they were:", *sheet.unplaced] if sheet.unplaced else []
    print("\n".join(map(printable, lines)))
    return 1 if sheet.unplaced else 0
