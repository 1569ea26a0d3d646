"""`referee run`."""

import argparse

from referee.errors import INTERRUPTED, BadInput
from referee.games import Game
from referee.runs import options, progress
from referee.runs.kinds import source_for
from referee.runs.run import ExecutorOptions, Run, begin
from referee.store.plans import GauntletPlan, Plan, RunPlan
from referee.store.reader import Store
from referee.tables.schedule import default_matches, set_size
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
    plan: Plan
    if args.gauntlet is None:
        plan = RunPlan(matches=args.matches or default_matches(settings, len(specs)), strict=args.strict)
    else:
        from referee.runs.gauntlet.matches import default_gauntlet_matches

        matches = args.matches or default_gauntlet_matches(settings, len(specs) - 1)
        plan = GauntletPlan(matches=matches, strict=args.strict)
    with begin(settings, specs, plan, args.out, ExecutorOptions(args.jobs, args.cluster)) as run:
        return play_and_print(run, args)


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


def play_and_print(run: Run, args: argparse.Namespace) -> int:
    """Play what is left of a plain run or a gauntlet, print its table, and give the exit status."""
    store, source = run.store, source_for(run.store)
    finished = progress.play_in_view(run, source, quiet=args.quiet)
    # Imported only now, so that numpy does not delay the first match.
    from referee.cli.commands.table import table_of

    if finished and source.total == 1 and args.format == "table":
        _print_score_sheet(store)
    print(table_of(store, args.format), flush=True)
    if not finished:
        progress.say_how_to_resume(store)
        return INTERRUPTED
    size = set_size(store.settings)
    if (rotations := source.total % size) and not args.quiet:
        whole = progress.command_for("resume", store.folder, "--matches", source.total + -source.total % size)
        progress.say(
            f"The last set is partial ({rotations} of {size} rotations), so the cards were not equal."
        )
        progress.say(f"  To complete it: {whole}")
    is_strict = isinstance(store.plan, RunPlan | GauntletPlan) and store.plan.strict
    return 1 if is_strict and store.has_forfeits() else 0


def _print_score_sheet(store: Store) -> None:
    from referee.records.story import score_sheet

    record, names = store.match(1), store.names()
    print("\n".join(score_sheet(store.settings, record, [names[bot] for bot in record.seats])), end="\n\n")
