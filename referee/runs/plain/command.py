"""`referee run`."""

import argparse

from referee.errors import BadInput
from referee.games import Game
from referee.runs import options
from referee.runs.driver import start
from referee.runs.gauntlet import GauntletPlan
from referee.runs.plain import RunPlan
from referee.tables.schedule import default_matches
from referee.text import count


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--bots",
        nargs="+",
        action="extend",
        required=True,
        metavar="BOT",
        help="[NAME=] a file, folder, zip, tar, quoted command or sample:random|heuristic|montecarlo|search",
    )
    parser.add_argument("--gauntlet", metavar="BOT", help="seat this bot in every match, against the --bots")
    parser.add_argument("--matches", type=options.positive, metavar="N", help="default: about 60 per bot")
    options.add_table_size(parser)
    parser.add_argument("--fill", metavar="BOT", help="takes any empty seats")
    options.add_out(parser)
    parser.add_argument("--strict", action="store_true", help="exit 1 if any bot forfeits")
    options.add_match_options(parser)
    options.add_run_options(parser)


def execute(args: argparse.Namespace) -> int:
    game = options.game_from(args)
    bots = args.bots if args.gauntlet is None else [args.gauntlet, *args.bots]
    settings = options.settings_from(args, game, options.table_size_for(game, len(bots), args.table_size))
    specs = _seat_everyone(bots, args, game, settings.players)
    if args.gauntlet is None:
        plan = RunPlan(matches=args.matches or default_matches(settings, len(specs)), strict=args.strict)
    else:
        from referee.runs.gauntlet.kind import default_gauntlet_matches

        matches = args.matches or default_gauntlet_matches(settings, len(specs) - 1)
        plan = GauntletPlan(matches=matches, strict=args.strict)
    return start(settings, specs, plan, args)


def _seat_everyone(bots: list[str], args: argparse.Namespace, game: Game, players: int) -> list[str]:
    missing = players - len(bots)
    if missing > 0 and args.fill is None:
        needs = f"{game.name} needs {game.min_players} to {game.max_players} players"
        needs = f"--table-size {players} needs {players} bots" if args.table_size else needs
        more = "one" if missing == 1 else missing
        raise BadInput(
            f"{needs} and got {count(len(bots), 'bot')}. Add {more}, or pass --fill sample:random."
        )
    return [*bots, *[args.fill] * missing]
