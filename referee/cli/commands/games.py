"""`referee games`: list the games, with their table sizes and house rules, or test one."""

import argparse
import contextlib
import sys
import textwrap

from referee.games import DEFAULT_GAME, Game, RuleError, all_games
from referee.games.sweep import CHECKS, first_fault
from referee.runs.options import game_from
from referee.text import count, printable


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--check", metavar="NAME", help="play this game at random, and test its code")
    parser.add_argument(
        "--rule", action="append", default=[], metavar="NAME=VALUE", help="a house rule for --check"
    )


def execute(args: argparse.Namespace) -> int:
    if args.check:
        return check(game_from(argparse.Namespace(game=args.check, rule=args.rule)))
    games = all_games(on_broken=lambda error: print(error, file=sys.stderr))
    for game in games.values():
        print(*map(printable, listing(game)), "", sep="\n")
    print("Choose with --game NAME, and change a rule with --rule NAME=VALUE.")
    return 0


def check(game: Game) -> int:
    sizes, broken = playable_sizes(game), 0
    for rule, test in CHECKS.items():
        faults = (
            f"With {size} players, {fault}." for size in sizes if (fault := first_fault(test, game, size))
        )
        fault = next(faults, None)
        print(f"FAIL  {rule}\n      {fault}" if fault else f"ok    {rule}", flush=True)
        broken += fault is not None
    print(f"\n{game.name} breaks {count(broken, 'rule')}." if broken else f"\n{game.name} passed.")
    return 1 if broken else 0


def playable_sizes(game: Game) -> list[int]:
    sizes = []
    for players in range(game.min_players, game.max_players + 1):
        with contextlib.suppress(RuleError):
            game.check_players(players)
            sizes.append(players)
    if not sizes:
        game.check_players(game.min_players)  # to say why
    return sizes


def listing(game: type[Game]) -> list[str]:
    default = " (the default)" if game.name == DEFAULT_GAME else ""
    lines = [f"{game.name}{default}: {game.title}, {game.table_sizes()} players"]
    lines += textwrap.wrap(game.summary, 100, initial_indent="  ", subsequent_indent="  ")
    settings = [f"  {rule.name}={rule.default}" for rule in game.house_rules]
    columns = max(map(len, settings), default=0) + 2
    for setting, rule in zip(settings, game.house_rules, strict=True):
        head = setting.ljust(columns)
        lines += textwrap.wrap(rule.meaning, 100, initial_indent=head, subsequent_indent=" " * columns) or [
            setting
        ]
    return lines
