"""`referee export`."""

import argparse
import json

from referee.cli import options
from referee.records.export import decisions_json, match_json
from referee.store.folders import find_run
from referee.store.reader import Store


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_folder(parser)
    parser.add_argument("--decisions", action="store_true", help="a line a decision, with what the bot saw")


def execute(args: argparse.Namespace) -> int:
    encode = json.JSONEncoder(separators=(",", ":")).encode
    with Store(find_run(args.folder)) as store:
        names = store.names()
        for record in store.matches():
            if not names.keys() >= set(record.seats):
                names = store.names()  # a bot has joined a league meanwhile
            lines = (
                decisions_json(store.settings_of(record.number), record, names)
                if args.decisions
                else [match_json(record, names)]
            )
            for line in lines:
                print(encode(line))
    return 0
