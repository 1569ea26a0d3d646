"""`referee play`."""

import argparse
import contextlib
import shlex
from collections.abc import Sequence

import trio

from referee.authoring.check import log_tail, table_sizes
from referee.authoring.person import Left, Person
from referee.authoring.scratch import scratch_folder
from referee.build.prepare import prepare
from referee.cli import options
from referee.cli.guard import guarded
from referee.cli.progress import wrapped
from referee.errors import BadInput
from referee.games import Game
from referee.play.match import Match, Occupant
from referee.play.sitting import watched
from referee.players.fault import BotFault
from referee.players.player import Player
from referee.records.match import Fixture, MatchRecord
from referee.records.settings import Settings
from referee.records.story import MAX_NAME_WIDTH, forfeit_sentence
from referee.sources.spec import resolve_bots
from referee.text import count, printable

FILL = "sample:heuristic"
PERSON = "human"
SECONDS_TO_EXIT = 2.0


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--bots", nargs="+", action="extend", default=[], metavar="BOT", help=f"default: {FILL} in each seat")
    add("--table-size", type=options.positive, metavar="N", help="you included (default: you and the bots)")
    add("--seat", type=int, default=0, metavar="S", help="yours, from 0 (default: 0)")
    options.add_match_options(parser)


def execute(args: argparse.Namespace) -> int:
    game = options.game_from(args)
    settings = options.settings_from(args, game, _table_size(game, len(args.bots), args.table_size))
    if not 0 <= args.seat < settings.players:
        raise BadInput(f"There is no seat {args.seat}. This table's seats are 0 to {settings.players - 1}.")
    specs = [*args.bots, *[FILL] * (settings.players - 1 - len(args.bots))]
    with guarded(reads_terminal=True), scratch_folder(sandbox=settings.sandbox) as scratch:
        entrants = resolve_bots(specs, scratch, portable=settings.sandbox)
        bots = [
            Player(prepare(entrant, scratch, python=settings.python, sandbox=settings.sandbox), settings)
            for entrant in entrants
        ]
        names = [printable(entrant.name, MAX_NAME_WIDTH) for entrant in entrants]
        names.insert(args.seat, f"{PERSON} (you)" if PERSON in names else PERSON)
        try:
            record = trio.run(_play, settings, bots, names, args.seat)
        except* KeyboardInterrupt:
            print()
            raise
    if record is None:
        print("You left the table.")
    else:
        _sum_up(record, names, args.seat)
    print(f"For the same cards again, add --seed {shlex.quote(settings.seed)}")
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


async def _play(settings: Settings, bots: list[Player], names: list[str], seat: int) -> MatchRecord | None:
    game = settings.load_game()
    person = Person(game, names, seat)
    occupants: list[Occupant] = [*bots[:seat], person, *bots[seat:]]
    match = Match(game, settings.seed, Fixture(1, 1, tuple(range(len(names)))), occupants)
    person.state = match.state
    record = None
    async with watched(bots):
        await _start_all(bots, names[:seat] + names[seat + 1 :])
        async with trio.open_nursery() as nursery:
            nursery.start_soon(person.keep_informed)
            with contextlib.suppress(Left):
                record = await match.play()
            nursery.cancel_scope.cancel()
        # A bot may want to save what it has learnt, but a person should not have to wait for it.
        with trio.move_on_after(SECONDS_TO_EXIT):
            async with trio.open_nursery() as nursery:
                for bot in bots:
                    nursery.start_soon(bot.leave)
    return record


async def _start_all(bots: Sequence[Player], names: Sequence[str]) -> None:
    async def start(bot: Player, name: str) -> None:
        try:
            await bot.launch()
        except BotFault as fault:
            log = _last_words(bot.stop()[1])
            raise BadInput(f"{name} did not start: it {fault.detail}.{log}") from None

    async with trio.open_nursery() as nursery:
        for bot, name in zip(bots, names, strict=True):
            nursery.start_soon(start, bot, name)


def _last_words(log: str) -> str:
    return f"\nIts stderr:\n{log_tail(log)}" if log.strip() else ""


def _sum_up(record: MatchRecord, names: Sequence[str], seat: int) -> None:
    print()
    # Kept until now, as the reason may give away a hand.
    for forfeit in record.forfeits:
        print(
            wrapped(forfeit_sentence(names[forfeit.seat], forfeit)) + _last_words(record.logs[forfeit.seat])
        )
    place = record.places[seat]
    if record.places.count(place) > 1:
        print(f"You share place {place} of {len(names)}.")
    else:
        print("You win." if place == 1 else f"You take place {place} of {len(names)}.")
