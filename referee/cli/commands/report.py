"""`referee report`."""

import argparse
from pathlib import Path

from referee.runs import options
from referee.runs.kind import kind_of
from referee.store.folders import find_run
from referee.store.reader import Store
from referee.text import count, printable

USUAL_REPLAYS = 100


def replay_count(text: str) -> int | None:
    return None if text == "all" else 0 if text == "0" else options.positive(text)


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_folder(parser)
    parser.add_argument(
        "--out", type=Path, required=True, metavar="FOLDER", help="new, empty, or an earlier report"
    )
    parser.add_argument(
        "--replays",
        type=replay_count,
        default=USUAL_REPLAYS,
        metavar="N",
        help=f"the most matches to get a replay page, or all (default: {USUAL_REPLAYS})",
    )


def execute(args: argparse.Namespace) -> int:
    from tqdm import tqdm

    from referee.web.report import write_report

    folder = find_run(args.folder)
    with Store(folder) as store:
        matches, warning = store.count(), kind_of(store).why_cards_are_hidden(store)
    expected = matches if args.replays is None else min(matches, args.replays)
    with tqdm(total=expected, unit=" replays", leave=False, disable=None) as progress:
        replays = write_report(folder, args.out, args.replays, progress.update)
    print(printable(f"Open {args.out / 'index.html'} in a browser."))
    if replays < matches and not warning:
        print(
            f"It has replays of {replays:,} of {count(matches, 'match')}. For more, pass --replays N or all."
        )
    if warning:
        print(warning)
    return 0
