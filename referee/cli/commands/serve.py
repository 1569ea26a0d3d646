"""`referee serve`."""

import argparse
import logging
import re

from referee.errors import INTERRUPTED
from referee.runs import options
from referee.runs.kind import kind_of
from referee.store.database import require_run
from referee.store.folders import find_run
from referee.store.reader import Store
from referee.text import printable_lines


def port_number(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,5}", text) or int(text) > 65535:
        raise argparse.ArgumentTypeError(f"{text!r} is not a port; write 1 to 65535, or 0 for any free one")
    return int(text)


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_folder(parser)
    add = parser.add_argument
    add("--host", default="127.0.0.1", help="to listen on; 0.0.0.0 lets others in (default: 127.0.0.1)")
    add("--port", type=port_number, default=8000, help="0 picks a free one (default: 8000)")
    add("--jobs", type=options.positive, metavar="N", help="a league's tables at once (default: one a core)")
    add("--public", action="store_true", help="hide a plain run's stderr and notes even on this machine")


class _TimedLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return f"{self.formatTime(record, '%Y-%m-%dT%H:%M:%S%z')} {printable_lines(super().format(record))}"


def _log_with_times() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_TimedLines())
    logging.basicConfig(handlers=[handler])
    logging.getLogger("referee.league").setLevel(logging.INFO)


def execute(args: argparse.Namespace) -> int:
    from referee.web.server import serve_folder

    folder = find_run(args.folder)
    require_run(folder)
    with Store(folder) as store:
        warning = kind_of(store).why_cards_are_hidden(store)

    _log_with_times()

    def announce(address: str) -> None:
        print(address, flush=True)
        logging.warning("Serving %s. Ctrl-C stops.", folder)
        if warning:
            logging.warning(warning)

    serve_folder(folder, args.host, args.port, args.jobs, public=args.public, on_ready=announce)
    return INTERRUPTED
