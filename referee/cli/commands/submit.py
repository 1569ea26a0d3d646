"""`referee submit`."""

import argparse
import json
import os
from dataclasses import asdict
from pathlib import Path

from referee.cli.steps import step_text
from referee.errors import BadInput
from referee.league.client import is_address
from referee.league.entries import Receipt
from referee.league.submitting import LocalLeague, RemoteLeague, pack, send
from referee.runs.progress import say
from referee.text import printable


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("bot", metavar="BOT", help="a source file, a folder, a zip or a tar")
    add("--to", required=True, metavar="DIR|URL", help="the league's folder, or its server")
    add("--token", help="your team's (default: $REFEREE_TOKEN)")
    add("--name", help="the team or a student, for an organiser who submits to the folder with no token")
    add("--no-wait", action="store_true", help="stop at the receipt, without waiting for the check")
    add("--format", choices=("text", "json"), default="text")


def execute(args: argparse.Namespace) -> int:
    league = _league(args)
    receipt = send(pack(args.bot), league)
    words = printable(f"Received entry {receipt.id}: {_label(receipt)}, at {receipt.received}.")
    if args.format == "text":
        print(words, flush=True)
    elif not args.no_wait:
        say(words)
    if not args.no_wait:
        receipt = league.verdict()
    if args.format == "json":
        print(json.dumps(asdict(receipt)))
    elif not args.no_wait:
        _print_check(receipt)
    return 1 if receipt.status == "failed" else 0


def _league(args: argparse.Namespace) -> LocalLeague | RemoteLeague:
    if args.token is not None and not args.token.strip():
        raise BadInput("--token is empty. Give the token that the league's organiser sent you.")
    token = (args.token or os.environ.get("REFEREE_TOKEN", "")).strip()
    if is_address(args.to):
        if args.name is not None:
            say("A server knows the team by its token, so --name is not used.")
        return RemoteLeague(args.to, token)
    if ":" in args.to and not os.path.exists(args.to):
        raise BadInput(f"There is no folder {printable(args.to)}. A server's address starts with http.")
    return LocalLeague(Path(args.to), token if args.name is None else args.token, args.name, say)


def _label(receipt: Receipt) -> str:
    return f"{printable(receipt.team, 80)}, version {receipt.version}"


def _print_check(receipt: Receipt) -> None:
    for step in receipt.steps:
        print(step_text(step.number, step.name, step.status, step.detail))
    if receipt.status != "passed":
        print(f"\n{_label(receipt)}, failed. The team's last good entry, if it has one, stays in play.")
    elif receipt.in_time:
        print(f"\n{_label(receipt)}, passed, and is in play.")
    else:
        print(f"\n{_label(receipt)}, passed, but the closing time has moved, and it is now late.")
