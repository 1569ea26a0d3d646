"""`referee league publish`, `backup` and `repair`."""

import argparse
from pathlib import Path

from referee.cli.league import common
from referee.league import service
from referee.league.service import League
from referee.runs.progress import command_for
from referee.store.folders import find_run
from referee.text import printable


def add_actions(action: common.AddAction) -> None:
    publish = action("publish", _publish, "show a finished final on the league's site")
    publish.add_argument("final", metavar="FINAL", help="the final's folder")
    backup = action("backup", _backup, "copy the league, even while it is served")
    backup.add_argument("--out", type=Path, required=True, metavar="FOLDER", help="a new folder")
    action("repair", _repair, "go on after league.sqlite was lost, or restored from an older copy")


def _publish(args: argparse.Namespace) -> int:
    League(args.folder).publish(find_run(args.final))
    print("The final is at /final on the league's site. Each team can get its own stderr and input there.")
    return 0


def _backup(args: argparse.Namespace) -> int:
    held = League(args.folder).back_up(args.out)
    print(printable(f"Copied {held} to {args.out}. To go on from it: {command_for('serve', args.out)}"))
    return 0


def _repair(args: argparse.Namespace) -> int:
    print("\n".join(map(printable, service.repair(args.folder))))
    return 0
