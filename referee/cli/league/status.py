"""`referee league status` and `backup`."""

import argparse
import datetime
import json
from collections import Counter
from pathlib import Path

from referee.cli.league import common
from referee.league.entries import iso
from referee.league.service import League
from referee.league.status import TeamStatus, by_need_of_attention, history, team_statuses
from referee.output.gradebook import with_details
from referee.output.grids import Column, csv_grid, lay_out, wrap
from referee.text import command_for, count, printable, printable_lines

LATEST_CHANGES = 3
_COLUMNS = ("team", "status", "version", "entries", "matches", "forfeits", "refused", "deadline", "problems")


def add_actions(action: common.AddAction) -> None:
    add = action("status", _status, "show every team, those that need attention first").add_argument
    add("team", nargs="?", metavar="TEAM", help="show the whole history of this team, or this student's")
    add("--format", choices=("table", "csv", "json"), default="table")
    add = action("backup", _backup, "copy the league, even while it is served").add_argument
    add("--out", type=Path, required=True, metavar="FOLDER", help="a new folder")


def _backup(args: argparse.Namespace) -> int:
    held, lost = League(args.folder).back_up(args.out)
    print(printable(f"Copied {held} to {args.out}. To go on from it: {command_for('serve', args.out)}"))
    for entry in lost:
        print(f"Not copied: version {entry.version} of {entry.team}. Its upload is lost or damaged.")
    return 1 if lost else 0


def _status(args: argparse.Namespace) -> int:
    league = League(args.folder)
    statuses = by_need_of_attention(team_statuses(league))
    if args.team is None:
        log = [(event.time, event.text) for event in league.events() if event.team is None]
    else:
        name = league.team(args.team).name
        statuses = [one for one in statuses if one.team.name == name]
        log = history(league, statuses[0])
    timed = [{"time": iso(time), "text": text} for time, text in log]
    if args.format == "json":
        closes_at, teams = league.closes_at, [one.to_json() for one in statuses]
        print(
            json.dumps(
                {"schema": 1, "closes_at": closes_at and iso(closes_at), "teams": teams, "history": timed}
            )
        )
    elif args.format == "csv" and args.team is not None:
        print(csv_grid(["time", "text"], timed))
    elif args.format == "csv":
        rows = [one.to_json() | {"problems": ". ".join(one.problems)} for one in statuses]
        print(csv_grid(*with_details(_COLUMNS, rows)))
    elif args.team is not None:
        print(_grid(statuses), *_details(statuses[0]), "", _log(log), sep="\n")
    else:
        common.warn_of_network_folder(args.folder)
        print(_overview(league, statuses), *(["", _log(log[-LATEST_CHANGES:])] if log else []), sep="\n")
    return 0


def _overview(league: League, statuses: list[TeamStatus]) -> str:
    if not statuses:
        return (
            f"There are no teams yet. Add some: {common.command('invite', league.folder)} --from ROSTER.csv"
        )
    totals = ", ".join(f"{number:,} {word}" for word, number in Counter(s.status for s in statuses).items())
    closing = common.closing_in_words(league.closes_at)
    return f"{count(len(statuses), 'team')}: {totals}. {closing}\n\n{_grid(statuses)}"


def _grid(statuses: list[TeamStatus]) -> str:
    """A line for each team, with its problems and remarks below it."""
    columns = [
        Column("team", [one.team.name for one in statuses], "left"),
        *(
            [Column("alias", [one.team.alias or "" for one in statuses], "left")]
            if statuses[0].team.alias
            else []
        ),
        Column("status", [one.status for one in statuses], "left"),
        Column("version", [str(one.playing.version) if one.playing else "-" for one in statuses]),
        Column("entries", [f"{len(one.entries):,}" for one in statuses]),
        Column("matches", [f"{one.matches:,}" for one in statuses]),
        Column("forfeits", [f"{one.forfeits.total():,}" for one in statuses]),
    ]
    header, rule, *rows = lay_out(columns, "simple").split("\n")
    lines = [header, rule]
    for row, one in zip(rows, statuses, strict=True):
        lines += [row, *(wrap(note, "    ") for note in [*one.problems, *one.remarks])]
    return "\n".join(lines)


def _details(one: TeamStatus) -> list[str]:
    return [printable(f"    {heading}: {cell}") for heading, cell in one.team.details.items() if cell]


def _log(log: list[tuple[datetime.datetime, str]]) -> str:
    return "\n".join(
        f"{time.astimezone():%Y-%m-%d %H:%M:%S %Z}  {printable_lines(text, '    ').lstrip()}"
        for time, text in log
    )
