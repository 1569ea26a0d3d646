"""`referee verify`."""

import argparse
import re

from referee.runs import options
from referee.runs.kind import kind_of
from referee.runs.progress import progress_bar
from referee.runs.verify import NotVerified, verify
from referee.store.folders import find_run
from referee.store.reader import Store
from referee.text import count, printable


def _hash(text: str) -> str:
    if not re.fullmatch("[0-9a-f]{64}", text.strip().lower()):
        raise argparse.ArgumentTypeError("give the 64 hex digits that the run printed when it started")
    return text.strip().lower()


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_folder(parser)
    parser.add_argument("--seed-hash", type=_hash, metavar="HASH", help="as printed when the run started")


def execute(args: argparse.Namespace) -> int:
    with Store(find_run(args.folder)) as store:
        try:
            with progress_bar(store.count()) as bar:
                verified = verify(store, args.seed_hash, bar.update)
        except NotVerified as failure:
            print(printable(str(failure)))
            return failure.exit_status
        print(f"Verified {count(verified.matches, 'match')}: every deal, move, result and digest holds.")
        if not (result := kind_of(store).result(store)).is_over:
            print(f"The run is unfinished: it stopped at {result.progress}.")
        print(f"Seed hash:  {store.settings.seed_hash}" + (" (as given)" if args.seed_hash else ""))
        print(f"Run digest: {verified.digest}")
    return 0
