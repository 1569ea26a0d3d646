"""`referee play`."""

import argparse
import shlex
import sys
from collections.abc import Sequence

from referee.cli.commands.serve import port_number
from referee.errors import BadInput
from referee.games import Game
from referee.records.match import MatchRecord
from referee.records.story import forfeit_sentence
from referee.runs import options
from referee.runs.progress import wrapped
from referee.tables.table_process import run_for_command
from referee.text import count
from referee.tools.check import table_sizes
from referee.tools.play.match import Outcome, last_words, place_sentence, play_with_person

FILL = "sample:heuristic"


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--bots", nargs="+", action="extend", default=[], metavar="BOT", help=f"default: {FILL} in each seat")
    add("--table-size", type=options.positive, metavar="N", help="you included (default: you and the bots)")
    add("--seat", type=int, default=0, metavar="S", help="yours, from 0 (default: 0)")
    add("--web", action="store_true", help="play in a browser on this machine")
    add("--port", type=port_number, metavar="N", help="for --web (default: 0, which picks a free one)")
    options.add_match_options(parser)


def execute(args: argparse.Namespace) -> int:
    if args.port is not None and not args.web:
        raise BadInput("--port is for play in a browser. Add --web.")
    game = options.game_from(args)
    settings = options.settings_from(args, game, _table_size(game, len(args.bots), args.table_size))
    if not 0 <= args.seat < settings.players:
        raise BadInput(f"There is no seat {args.seat}. This table's seats are 0 to {settings.players - 1}.")
    specs = [*args.bots, *[FILL] * (settings.players - 1 - len(args.bots))]

    def report(news: str | Outcome) -> None:
        if isinstance(news, str):
            print(news, flush=True)
            print("Open that address in a browser on this machine. Ctrl-C stops.", file=sys.stderr)
        else:
            _sum_up(*news, args.seat)
            print(f"For the same cards again, add --seed {shlex.quote(settings.seed)}", flush=True)

    try:
        if args.web:
            from referee.web.seat import play_in_browser

            run_for_command(play_in_browser, specs, settings, args.seat, args.port or 0, on_message=report)
        else:
            report(run_for_command(play_with_person, specs, settings, args.seat, terminal=True))
    except* KeyboardInterrupt:
        print()
        raise
    return 0


def _table_size(game: Game, bots: int, asked: int | None) -> int:
    most = asked or game.max_players
    if bots >= most:
        table = f"A table of {asked}" if asked else game.name
        raise BadInput(f"{table} has room for you and {count(most - 1, 'bot')}, not {bots}. Name fewer.")
    if asked or bots:
        return asked or max(bots + 1, game.min_players)
    usual = options.usual_table_size(game)
    return min(table_sizes(game), key=lambda size: abs(size - usual), default=usual)


def _sum_up(names: Sequence[str], record: MatchRecord | None, seat: int) -> None:
    if record is None:
        print("You left the table.")
        return
    print()
    # Kept until now, as the reason may give away a hand.
    for forfeit in record.forfeits:
        print(wrapped(forfeit_sentence(names[forfeit.seat], forfeit)) + last_words(record.logs[forfeit.seat]))
    print(place_sentence(record.places, seat))
