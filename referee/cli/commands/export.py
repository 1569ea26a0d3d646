"""`referee export`."""

import argparse
import contextlib
import itertools
import json
import sys

from referee.errors import BadInput
from referee.records.export import decisions_json, match_json
from referee.runs import options
from referee.runs.progress import progress_bar
from referee.store.folders import find_run
from referee.store.reader import Store
from referee.system.streams import is_output_unread


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_folder(parser)
    add = parser.add_argument
    add("--decisions", action="store_true", help="a line per decision, with what the bot saw")
    add("--bot", action="append", default=[], metavar="NAME", help="only this bot's lines; repeatable")
    add("--no-forced", action="store_true", help="leave out decisions that had only one legal move")


def execute(args: argparse.Namespace) -> int:
    if args.no_forced and not args.decisions:
        raise BadInput("--no-forced leaves out decisions, so it needs --decisions.")
    encode = json.JSONEncoder(separators=(",", ":")).encode
    with Store(find_run(args.folder)) as store, contextlib.ExitStack() as held:
        names = store.names()
        bots = {entrant.id for name in args.bot for entrant in store.named(name)}
        numbers = sorted({result.match for bot in bots for result in store.results_of(bot)})
        records = map(store.match, numbers) if bots else store.matches()
        bar = held.enter_context(progress_bar(len(numbers) or store.count(), quiet=sys.stdout.isatty()))
        for record in itertools.takewhile(lambda _: not is_output_unread(), records):
            bar.update()
            if not names.keys() >= set(record.seats):
                names = store.names()  # a bot has joined a league meanwhile
            seats = [seat for seat, bot in enumerate(record.seats) if not bots or bot in bots]
            settings = store.settings_of(record.number)
            lines = (
                decisions_json(settings, record, names, seats, forced=not args.no_forced)
                if args.decisions
                else [match_json(record, names)]
            )
            for line in lines:
                print(encode(line))
    return 0
