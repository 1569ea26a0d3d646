"""`referee league publish` and `backup`."""

import argparse
from pathlib import Path

from referee.cli.league import common
from referee.league.service import League
from referee.store.folders import find_run
from referee.text import command_for, printable


def add_actions(action: common.AddAction) -> None:
    publish = action("publish", _publish, "show a finished final on the league's site")
    publish.add_argument("final", metavar="FINAL", help="the final's folder")
    backup = action("backup", _backup, "copy the league, even while it is served")
    backup.add_argument("--out", type=Path, required=True, metavar="FOLDER", help="a new folder")


def _publish(args: argparse.Namespace) -> int:
    League(args.folder).publish(find_run(args.final))
    print("The final is at /final on the league's site. Each team can get its own stderr and input there.")
    return 0


def _backup(args: argparse.Namespace) -> int:
    held, lost = League(args.folder).back_up(args.out)
    print(printable(f"Copied {held} to {args.out}. To go on from it: {command_for('serve', args.out)}"))
    for entry in lost:
        print(
            printable(f"Not copied: version {entry.version} of {entry.team}. Its upload is lost or damaged.")
        )
    return 1 if lost else 0
