"""`referee games`: list the games, with their table sizes and house rules."""

import argparse
import sys
import textwrap

from referee.games import DEFAULT_GAME, Game, all_games
from referee.text import printable


def configure(parser: argparse.ArgumentParser) -> None:
    """It has no options."""


def execute(args: argparse.Namespace) -> int:
    games = all_games(on_broken=lambda error: print(error, file=sys.stderr))
    for game in games.values():
        print(*map(printable, listing(game)), "", sep="\n")
    print("Choose with --game NAME, and change a rule with --rule NAME=VALUE.")
    return 0


def listing(game: type[Game]) -> list[str]:
    fewest, most = game.min_players, game.max_players
    players = f"{fewest} players" if fewest == most else f"{fewest} to {most} players"
    default = " (the default)" if game.name == DEFAULT_GAME else ""
    lines = [f"{game.name}{default}: {game.title}, {players}"]
    lines += textwrap.wrap(game.summary, 100, initial_indent="  ", subsequent_indent="  ")
    settings = [f"  {rule.name}={rule.default}" for rule in game.house_rules]
    columns = max(map(len, settings), default=0) + 2
    for setting, rule in zip(settings, game.house_rules, strict=True):
        head = setting.ljust(columns)
        lines += textwrap.wrap(rule.meaning, 100, initial_indent=head, subsequent_indent=" " * columns) or [
            setting
        ]
    return lines
