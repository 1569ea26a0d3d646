"""`referee games`: list the games, with their table sizes and house rules, or test one."""

import argparse
import contextlib
import os
import subprocess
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
            f"with {size} players, {fault}" for size in sizes if (fault := first_fault(test, game, size))
        )
        broken += print_check(rule, next(faults, None))
    if not broken:
        broken += print_check("Every process plays alike", fault_between_processes(game, sizes[-1]))
    print(f"\n{game.name} breaks {count(broken, 'rule')}." if broken else f"\n{game.name} passed.")
    return 1 if broken else 0


def print_check(rule: str, fault: str | None) -> bool:
    print(f"FAIL  {rule}: {fault}." if fault else f"ok    {rule}", flush=True)
    return bool(fault)


def fault_between_processes(game: Game, players: int) -> str | None:
    """Each Python orders a set of strings in its own way, which no test within one process can see."""
    program = (
        "from referee.games import faults, find_game\n"
        f"print(faults.fingerprint(find_game({game.name!r})({game.rules!r}), {players}))"
    )
    command, settings = [sys.executable, "-P", "-c", program], ({"PYTHONHASHSEED": seed} for seed in "123")
    if len({subprocess.check_output(command, env=os.environ | seed) for seed in settings}) > 1:
        return "one seed gave different matches, as when a game relies on the order of a set"
    return None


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
