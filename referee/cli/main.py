"""The `referee` command. A command's module is imported only when it is the one asked for."""

import argparse
import importlib
import os
import signal
import sys
from typing import Any, NoReturn

from referee import __version__
from referee.errors import INTERRUPTED, BadInput, HostFault, RefereeError, errors_in, suggest
from referee.runs import KINDS
from referee.system.streams import open_standard_streams, point_at_null
from referee.text import printable_lines

_KINDS = {name: listed for name, listed in KINDS.items() if listed.summary}
# Each has a module with `configure(parser)` and `execute(args) -> exit status`: see `_module_of`.
COMMANDS = {
    **{name: listed.summary for name, listed in _KINDS.items()},
    "resume": "finish an interrupted run, or extend one",
    "table": "print the standings of a run",
    "replay": "show one match, move by move",
    "review": "find where a bot loses its points",
    "export": "print every match or decision as JSON lines",
    "verify": "re-referee a run and check that nothing was altered",
    "audit": "look for help between entries, and for copies",
    "report": "write a run as static web pages",
    "new": "write a working starter bot",
    "check": "test one bot, step by step",
    "debug": "feed a bot what one seat was sent in a match",
    "play": "take a seat yourself, against bots",
    "games": "list the games and their house rules",
    "league": "host a contest or a course, from its roster to its final",
    "submit": "enter a bot in a league",
    "serve": "show a run or a league in the browser",
}
_NEED_A_TABLE = {*_KINDS, "resume", "check"}


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise BadInput(f"{self.prog}: {message}. See: {self.prog} --help")

    def print_help(self, file: Any = None) -> None:
        print(self.format_help(), end="", file=file, flush=True)  # argparse would hide a failed write


def overview() -> str:
    commands = "\n".join(f"  {name:<9}{summary}" for name, summary in COMMANDS.items())
    return (
        "usage: referee COMMAND [OPTIONS]\n\nA tournament referee for card-playing bots.\n\n"
        f"{commands}\n\n`referee COMMAND --help` lists a command's options. To begin:\n"
        "  referee run --bots sample:random sample:random sample:heuristic"
    )


def _module_of(command: str) -> str:
    if command in _KINDS:
        return _KINDS[command].kind.rpartition(".")[0] + ".command"
    return f"referee.cli.commands.{command}"


def dispatch(arguments: list[str]) -> int:
    name = arguments[0] if arguments else "--help"
    if name in ("-h", "--help", "--version"):
        print(f"referee {__version__}" if name == "--version" else overview(), flush=True)
        return 0
    if name not in COMMANDS:
        raise BadInput(f"referee has no command {name!r}. {suggest(name, COMMANDS)}")
    if os.name != "posix":
        raise HostFault("referee needs Linux or macOS. On Windows, run it inside WSL.")
    command = importlib.import_module(_module_of(name))
    # An abbreviated flag that works today could become ambiguous when a later release adds one.
    parser = Parser(prog=f"referee {name}", description=COMMANDS[name], allow_abbrev=False)
    command.configure(parser)
    status: int = command.execute(parser.parse_args(arguments[1:]))
    sys.stdout.flush()
    return status


def report(error: BaseException) -> int:
    """Print each expected error, and give the gravest exit status. Any other is a bug, and is raised."""
    from referee.games.faults import blaming_games

    errors = list(map(blaming_games, errors_in(error)))
    if not all(isinstance(one, RefereeError | OSError | KeyboardInterrupt) for one in errors):
        raise error
    return max(map(_report_one, errors))


def _report_one(error: BaseException) -> int:
    if isinstance(error, KeyboardInterrupt):
        return INTERRUPTED
    try:
        sys.stdout.flush()
    except OSError:
        point_at_null(sys.stdout.fileno())  # or Python would complain again as it exits
    if not isinstance(error, RefereeError):
        error = HostFault(f"The system refused the referee: {error}. Fix that, then try again.")
    print(printable_lines(str(error)), file=sys.stderr)
    return error.exit_status


def main() -> NoReturn:
    # The referee's matrices are small, and BLAS threads would take cores from the tables.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    open_standard_streams()
    try:
        if os.name == "posix" and _NEED_A_TABLE.intersection(sys.argv[1:2]):
            from referee.tables.table_launch import launch_early

            launch_early()
        status = dispatch(sys.argv[1:])
    except (Exception, BaseExceptionGroup, KeyboardInterrupt) as error:
        status = report(error)
    sys.exit(status)
