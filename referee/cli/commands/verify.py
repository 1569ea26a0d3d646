"""`referee verify`."""

import argparse
import re
from pathlib import Path

from referee.errors import BadInput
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


def _verify_register(folder: Path) -> None:
    from referee.league.database import is_league
    from referee.league.register import Register

    if not is_league(folder):
        print("These are a league's matches alone, so they were not compared with its league.sqlite.")
        return
    try:
        Register(folder)
    except BadInput as error:
        raise NotVerified(str(error)) from None


def execute(args: argparse.Namespace) -> int:
    with Store(find_run(args.folder)) as store:
        try:
            if kind_of(store).takes_entries:
                _verify_register(store.folder)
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
