"""`referee replay`."""

import argparse
import json

from referee.records.export import match_json
from referee.records.replay import Replay
from referee.records.story import deal_span, story
from referee.runs import options
from referee.store.folders import find_run
from referee.store.reader import Store


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_folder(parser)
    parser.add_argument("--match", type=options.positive, metavar="N", help="from 1 (default: the last)")
    parser.add_argument("--seat", type=int, metavar="S", help="show only what this seat saw; from 0")
    parser.add_argument("--deal", type=options.positive, metavar="N", help="show only this deal; from 1")
    parser.add_argument("--format", choices=("text", "json"), default="text")


def execute(args: argparse.Namespace) -> int:
    with Store(find_run(args.folder)) as store:
        number = args.match or max(1, store.last_number())
        settings, record, names = store.settings_of(number), store.match(number), store.names()
    options.require_seat(args.seat, settings.players)
    if args.format == "json":
        state = Replay(settings, record).finish()
        events = state.events if args.seat is None else state.seen_by(args.seat)
        data = {**match_json(record, names), "events": events, "stderr": record.logs}
        if args.deal is not None:
            moves, told = deal_span(settings, record, args.deal)
            data["events"] = events[told.start : told.stop]
            data["deal"] = {"number": args.deal, "first_move": moves[0], "last_move": moves[-1]}
        print(json.dumps(data))
    else:
        print("\n".join(story(settings, record, [names[bot] for bot in record.seats], args.seat, args.deal)))
    return 0
