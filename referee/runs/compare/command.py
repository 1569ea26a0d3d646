"""`referee compare`."""

import argparse
import math
from typing import get_args

from referee.errors import BadInput
from referee.records.settings import Settings
from referee.runs import options
from referee.runs.compare import ComparePlan
from referee.runs.compare.matches import DEFAULT_FIELD, full_field
from referee.runs.driver import start
from referee.stats.comparison import (
    DEFAULT_IDENTICAL_AFTER,
    By,
    Requirement,
    default_by,
)

DEFAULT_MAX_MATCHES = 2000


def points(text: str) -> float:
    try:
        if 0 <= (number := float(text)) < math.inf:
            return number
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a number of points; write 1 or 0.5, with no sign")


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("new", metavar="NEW", help="the bot under test, named as for `referee run`")
    add("old", metavar="OLD", help="the bot that it should beat, such as git:HEAD")
    add_field_and_limit(parser, DEFAULT_MAX_MATCHES, "stop undecided after this many, two per board")
    add(
        "--identical-after",
        type=options.positive,
        metavar="N",
        help=f"stop if no move has differed after this many matches (default: {DEFAULT_IDENTICAL_AFTER})",
    )
    add("--by", choices=get_args(By), help="what the test judges (default: deal, if the game has deals)")
    add("--precision", type=points, metavar="POINTS", help="play on until the interval is this narrow")
    options.add_out(parser)
    add = parser.add_argument_group("as a gate").add_argument
    add("--require", choices=get_args(Requirement), help="exit 1 unless NEW is shown to be this")
    add(
        "--margin",
        type=points,
        metavar="POINTS",
        help="the loss per match that still counts as no worse (default: the game's own)",
    )
    add("--strict", action="store_true", help="exit 1 if NEW forfeits even once")
    options.add_match_options(parser)
    options.add_run_options(parser)


def add_field_and_limit(parser: argparse.ArgumentParser, max_matches: int, meaning: str) -> None:
    parser.add_argument(
        "--field",
        nargs="+",
        action="extend",
        default=[],
        metavar="BOT",
        help=f"the opponents, repeated to fill the table (default: {DEFAULT_FIELD})",
    )
    options.add_table_size(parser)
    parser.add_argument(
        "--max-matches",
        type=options.positive,
        default=max_matches,
        metavar="N",
        help=f"{meaning} (default: {max_matches})",
    )


def settings_and_field(args: argparse.Namespace) -> tuple[Settings, list[str]]:
    if args.no_duplicate:
        raise BadInput("The bots must play the same boards, so --no-duplicate cannot apply. Leave it out.")
    game = options.game_from(args)
    bots = len(args.field) + 1 if args.field else options.usual_table_size(game)
    settings = options.settings_from(args, game, options.table_size_for(game, bots, args.table_size))
    return settings, full_field(args.field, settings.players)


def plan_from(args: argparse.Namespace, settings: Settings) -> ComparePlan:
    if args.max_matches < 2:
        raise BadInput("--max-matches must be at least 2, as NEW and OLD each play every board.")
    if args.margin is not None and args.require != "no-worse":
        raise BadInput("--margin applies only to --require no-worse. Add that, or leave --margin out.")
    if args.precision == 0:
        raise BadInput("No number of matches gives --precision 0. Give the interval's width, such as 2.")
    if args.by == "deal" != default_by(settings):
        raise BadInput(f"{settings.game} is not scored deal by deal. Leave --by out, or pass --by match.")
    # Making the same moves does not rule out a rare crash, so a gate plays on until the test does.
    longest = max(args.max_matches, DEFAULT_MAX_MATCHES)
    identical_after = longest if args.require == "no-worse" else DEFAULT_IDENTICAL_AFTER
    return ComparePlan(
        matches=args.max_matches,
        identical_after=args.identical_after or identical_after,
        by=args.by or default_by(settings),
        require=args.require,
        margin=settings.load_game().margin(settings.players) if args.margin is None else args.margin,
        precision=args.precision,
        strict=args.strict,
    )


def execute(args: argparse.Namespace) -> int:
    settings, field = settings_and_field(args)
    return start(settings, [args.new, args.old, *field], plan_from(args, settings), args)
