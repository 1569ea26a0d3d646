"""Options that several commands share, and what they amount to."""

import argparse
import re
import secrets
from pathlib import Path

from referee.errors import BadInput
from referee.games import DEFAULT_GAME, Game, find_game
from referee.records.settings import Limits, Settings
from referee.system.process_tree import hide_argument

FORMATS = ("table", "markdown", "csv", "json")
USUAL_TABLE_SIZE = 4
MAX_RULE_FILE_BYTES = 1024 * 1024
_NUMBER = r"(\d+\.?\d*|\.\d+) *"
_MILLISECONDS = {"ms": 1, "s": 1000, "": 1000, "m": 60_000, "min": 60_000, "h": 3_600_000}
_MEBIBYTES = {"": 1, "m": 1, "g": 1024}
_LONGEST_MS = 240 * 3_600_000  # a move time plus a bank must fit the wire's 32 bits


def duration(text: str) -> int | None:
    """Milliseconds, 0 included."""
    if text.lower() == "none":
        return None
    found = re.fullmatch(_NUMBER + "(ms|s|min|m|h|)", text.strip().lower())
    if not found:
        raise argparse.ArgumentTypeError(f"{text!r} is not a duration; write 250ms, 2s, 0.5 or none")
    milliseconds = float(found[1]) * _MILLISECONDS[found[2]]
    if 0 < milliseconds < 1 or milliseconds > _LONGEST_MS:
        raise argparse.ArgumentTypeError(f"{text} is not between 1ms and 240h")
    return round(milliseconds)


def time_limit(text: str) -> int | None:
    milliseconds = duration(text)
    if milliseconds == 0:
        raise argparse.ArgumentTypeError("no bot can answer in no time; for no limit, write none")
    return milliseconds


def size(text: str) -> int | None:
    """MiB."""
    if text.lower() == "none":
        return None
    found = re.fullmatch(_NUMBER + "(?:([mg])i?b?)?", text.strip().lower())
    mebibytes = float(found[1]) * _MEBIBYTES[found[2] or ""] if found else 0
    if not 1 <= mebibytes < 2**31:
        raise argparse.ArgumentTypeError(f"{text!r} is not a size; write 512M, 2G, 512 or none")
    return round(mebibytes)


def positive(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,9}", text) or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1 to 999999999")
    return int(text)


def add_folder(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder", nargs="?", metavar="DIR", help="a run's folder (default: the newest in results/)"
    )


def add_out(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", metavar="DIR", help="default: a new folder under results/")


def require_seat(seat: int | None, players: int) -> None:
    if seat is not None and not 0 <= seat < players:
        raise BadInput(f"There is no seat {seat}. This run's seats are 0 to {players - 1}.")


def add_format(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--format", choices=FORMATS, default="table", help="of the results (default: table)")


def add_match_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("the match")
    add = group.add_argument
    add("--game", default=DEFAULT_GAME, help=f"see `referee games` (default: {DEFAULT_GAME})")
    add("--rule", action="append", default=[], metavar="NAME=VALUE", help="a house rule; repeatable")
    add("--seed", metavar="TEXT", help="fixes every deal (default: 128 secret bits)")
    add("--move-time", type=time_limit, default="1s", metavar="TIME", help="250ms, 2s or none (default: 1s)")
    add("--time-bank", type=duration, default="0s", metavar="TIME", help="a match's reserve for slow moves")
    add("--start-time", type=time_limit, default="10s", metavar="TIME", help="to get ready (default: 10s)")
    add("--memory", type=size, default="1G", metavar="SIZE", help="per bot, children included (default: 1G)")
    add("--python", metavar="PATH", help="the interpreter or virtual environment for Python bots")
    add("--no-duplicate", action="store_true", help="play each board once, not once per rotation")
    add = group.add_mutually_exclusive_group().add_argument
    add("--sandbox", action="store_true", help="also hide your files from the bots, with bubblewrap")
    add("--trust", action="store_true", help="do not confine the bots: they can do all that you can")


def add_run_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("the run")
    group.add_argument("--jobs", type=positive, metavar="N", help="tables at once (default: one per core)")
    group.add_argument("--cluster", metavar="ADDRESS", help="play on this Dask scheduler's workers")
    add_format(group)
    group.add_argument("--quiet", action="store_true", help="print the results alone")


def add_table_size(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--table-size", type=positive, metavar="N", help="default: all the bots if they fit, else 4"
    )


def game_from(args: argparse.Namespace) -> Game:
    kind = find_game(args.game)
    given = {}
    for rule in args.rule:
        name, equals, value = rule.partition("=")
        if not equals:
            raise BadInput(f"--rule takes NAME=VALUE, not {rule!r}. `referee games` lists the rules.")
        given[name.strip()] = value.strip()
    return kind(kind.read_rules(given, _read_rule_file))


def _read_rule_file(path: str) -> bytes:
    with Path(path).expanduser().open("rb") as file:
        data = file.read(MAX_RULE_FILE_BYTES + 1)
    if len(data) > MAX_RULE_FILE_BYTES:
        raise BadInput(f"{path} is over 1 MiB, too large for a rule's file. Is it the right one?")
    return data


def usual_table_size(game: Game) -> int:
    return max(game.min_players, min(USUAL_TABLE_SIZE, game.max_players))


def table_size_for(game: Game, bots: int, asked: int | None) -> int:
    if asked is not None:
        return asked
    return max(bots, game.min_players) if bots <= game.max_players else usual_table_size(game)


def settings_from(args: argparse.Namespace, game: Game, players: int) -> Settings:
    game.check_players(players)
    if args.time_bank is None:
        raise BadInput("--time-bank cannot be endless. For no clock, pass --move-time none; for no bank, 0s.")
    seed = secrets.token_hex(16) if args.seed is None else args.seed
    if not seed or not seed.isprintable():
        raise BadInput("--seed needs some printable text. Leave it out for a secret, random seed.")
    hide_argument(seed)
    return Settings(
        game=game.name,
        rules=game.rules,
        players=players,
        seed=seed,
        limits=Limits(args.move_time, args.time_bank, args.start_time, args.memory),
        duplicate=not args.no_duplicate,
        python=find_python(args.python, on_this_machine=getattr(args, "cluster", None) is None),
        sandbox=args.sandbox,
        trust=args.trust,
    )


def find_python(given: str | None, *, on_this_machine: bool) -> str | None:
    if given is None or not on_this_machine:
        return given
    from referee.bots.build.toolchains import MissingToolchain
    from referee.bots.languages.python.interpreters import locate_python

    try:
        return locate_python(given)
    except MissingToolchain:
        cure = "Give a path such as .venv."
        raise BadInput(f"--python {given} is not a program or a virtual environment. {cure}") from None
