"""`referee league invite`, `import`, `extend`, `use`, `rename` and `remove`."""

import argparse
import csv
import sys
from collections import Counter
from pathlib import Path

from referee.cli.league import common
from referee.errors import BadInput, HostFault
from referee.league.course.importing import import_download
from referee.league.course.roster import read_roster
from referee.league.deadlines import read_deadline
from referee.league.host import say_on_stderr
from referee.league.service import League
from referee.league.students import role_of
from referee.output.grids import spreadsheet_text
from referee.runs import options
from referee.runs.progress import say
from referee.text import count, printable

_ROSTER_SUFFIXES = (".csv", ".tsv", ".txt", ".xls", ".xlsx", ".ods")


def add_actions(action: common.AddAction) -> None:
    add = action("invite", _invite, "add teams, and print their tokens as CSV").add_argument
    add("teams", nargs="*", metavar="TEAM", help="a known team gets a new token. With none, print them all")
    add("--from", dest="roster", type=Path, metavar="ROSTER.csv", help="add the students who are new in it")
    add("--column", metavar="NAME", help="that names the teams (default: as last time, or else the first)")

    add = action("import", _import, "enter a download from Moodle, Canvas or GitHub Classroom").add_argument
    add("download", type=Path, metavar="FOLDER|ZIP")
    add("--dry-run", action="store_true", help="only show what would be entered, and for whom")
    add("--assign", nargs=2, action="append", default=[], metavar=("WORK", "TEAM"), help="say whose it is")
    add("--no-wait", action="store_true", help="leave the checks to the server or the final")

    add = action("extend", _extend, "give one team a later deadline").add_argument
    add("team", metavar="TEAM", help="or one of its students")
    add("--until", required=True, metavar="TIME", help="as for close --at, or none to take it back")

    add = action("use", _use, "put an earlier good version of a team's bot in play").add_argument
    add("team", metavar="TEAM", help="or one of its students")
    add("version", type=lambda text: options.positive(text.removeprefix("v")), metavar="VERSION")

    add = action("rename", _rename, "give a team a new name, keeping its record and token").add_argument
    add("team", metavar="TEAM", help="or one of its students")
    add("name", metavar="NAME")

    add = action("remove", _remove, "take a team out of the table, keeping its matches").add_argument
    add("team", metavar="TEAM", help="or one of its students")


def _print_tokens(rows: list[dict[str, str]]) -> None:
    lines = [rows[0] if rows else ("team", "token"), *(row.values() for row in rows)]
    csv.writer(sys.stdout, lineterminator="\n").writerows(map(spreadsheet_text, line) for line in lines)
    sys.stdout.flush()


def _invite(args: argparse.Namespace) -> int:
    if (args.teams and args.roster) or (args.column and not args.roster):
        raise BadInput("Name the teams, or else pass --from ROSTER.csv, with --column if it needs one.")
    league = League(args.folder)
    if args.roster is not None:
        return _invite_from_roster(league, args)
    known = {team.name: team for team in league.teams()}
    for name in args.teams:
        if name.lower().endswith(_ROSTER_SUFFIXES) and name not in known:
            cure = common.command("invite", args.folder, "--from", name)
            raise BadInput(f"{printable(name)} looks like a file, not a team. To read a roster: {cure}")
    tokens = league.invite(args.teams) if args.teams else league.tokens()
    _print_tokens([{"team": team, "token": token} for team, token in tokens.items()])
    for team in (known[name] for name in tokens if name in known and args.teams):
        say(f"{team.name} is back in the league." if team.removed else f"{team.name}'s old token is void.")
    return 0


def _invite_from_roster(league: League, args: argparse.Namespace) -> int:
    roster = read_roster(args.roster, args.column, league.roster_column, league.teams())
    enrolment, tokens = league.invite_roster(roster)
    students = enrolment.students
    merged = [its for its in students[0].cells if role_of(its) in ("name", "part of a name", "email")]
    _print_tokens(
        [
            {
                "team": one.team,
                "token": tokens[one.team],
                **{heading: one.cells[heading] for heading in merged},
            }
            for one in students
            if one.team in tokens
        ]
    )
    teams = count(len({student.team for student in students}), "team")
    named = f'the column "{roster.column}"' if roster.column else "their whole names"
    summary = f"Read {count(len(students), 'student')}, {enrolment.new:,} new, in {teams}, named by {named}."
    say("\n".join(map(printable, [*roster.notes, *enrolment.notes, summary])))
    return 0


def _import(args: argparse.Namespace) -> int:
    league = League(args.folder)
    results = import_download(league, args.download, dict(args.assign), dry_run=args.dry_run)
    for result in results:
        team = f" for {result.team}" if result.team else ""
        remark = f" ({result.remark})" if result.remark else ""
        print(printable(f"{result.outcome:<10} {result.label}{team}{remark}"))
    totals = Counter(result.outcome for result in results)
    summary = ", ".join(f"{number:,} {outcome}" for outcome, number in totals.items())
    print(
        f"\n{summary}." + (" This was a dry run, so nothing was entered." if args.dry_run else ""), flush=True
    )
    if unplaced := [result.label for result in results if result.team is None]:
        again = common.command("import", args.folder, args.download, "--assign", unplaced[0], "TEAM")
        say(f"To say whose work one is: {again}")
    if not args.dry_run and (waiting := league.unchecked()):
        if args.no_wait:
            say(f"The server or the final will check {count(len(waiting), 'upload')}.")
        elif unchecked := league.check(league.unchecked, say_on_stderr):
            raise HostFault(f"This machine could not check {unchecked}. Fix that, and import again.")
        say(f"See where each team stands: {common.command('status', args.folder)}")
    return 1 if any(result.needs_attention for result in results) else 0


def _extend(args: argparse.Namespace) -> int:
    league = League(args.folder)
    moment = read_deadline(args.until)
    playing = common.versions_in_play(league)
    team = league.extend(args.team, moment)
    if moment is None:
        print(f"{team.name} has the league's closing time again.")
    else:
        print(f"{team.name} has until {common.time_in_words(moment)}.")
        if team.deadline != moment:
            closing = "closes later than that" if team.deadline else "has no closing time"
            say(f"The league {closing}, and an extension never shortens a team's time.")
    common.print_changes_in_play(league, playing)
    return 0


def _use(args: argparse.Namespace) -> int:
    league = League(args.folder)
    entry = league.use(args.team, args.version)
    if entry.outdated:
        say("The limits have changed since its check, so it is checked again.")
        league.check(lambda: [one for one in league.unchecked() if one.team == entry.team], say_on_stderr)
        if common.versions_in_play(league).get(entry.team) != entry.version:
            raise BadInput(
                f"It fails under the present limits. See: {common.command('status', args.folder, entry.team)}"
            )
    print(f"{entry.team} plays version {entry.version}, until it sends a new one that passes.")
    return 0


def _rename(args: argparse.Namespace) -> int:
    name = League(args.folder).rename(args.team, args.name)
    print(printable(f"{args.team} is now {name}. Its record and its token are kept."))
    return 0


def _remove(args: argparse.Namespace) -> int:
    name = League(args.folder).remove(args.team)
    print(f"{name} has left the table, and its token is void. Its matches are kept.")
    return 0
