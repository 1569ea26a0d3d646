"""One match between a person at the terminal and some bots."""

import contextlib
from collections.abc import Sequence

import trio

from referee.bots.spec import resolve_bots
from referee.errors import BadInput
from referee.records.match import Fixture, MatchRecord
from referee.records.settings import Settings
from referee.records.story import MAX_NAME_WIDTH
from referee.tables.match import Match, Occupant
from referee.tables.player import Player
from referee.tables.sitting import build
from referee.tables.table import Table
from referee.tables.wire import BotFault
from referee.text import printable
from referee.tools.check import log_tail
from referee.tools.play.person import Left, Person
from referee.tools.scratch import scratch_folder

PERSON = "human"
SECONDS_TO_EXIT = 2.0


async def play_with_person(
    table: Table, specs: Sequence[str], settings: Settings, seat: int
) -> tuple[list[str], MatchRecord | None]:
    """A table's job. Gives the names by seat, and the match unless the person left it."""
    with scratch_folder(settings) as scratch:
        entrants = await table.run_blocking(
            lambda: resolve_bots(specs, scratch, portable=settings.sandbox, trust=settings.trust)
        )
        bots = table.pool.playing
        for entrant in entrants:
            program = await build(table, entrant, scratch, settings)
            if isinstance(program, BadInput):
                raise program
            bots.append(Player(program, settings))
        names = [printable(entrant.name, MAX_NAME_WIDTH) for entrant in entrants]
        await _start_all(bots, names)
        names.insert(seat, f"{PERSON} (you)" if PERSON in names else PERSON)
        record = await _play(settings, bots, names, seat)
        # A bot may want to save what it has learnt, but a person should not have to wait for it.
        with trio.move_on_after(SECONDS_TO_EXIT):
            async with trio.open_nursery() as nursery:
                for bot in bots:
                    nursery.start_soon(bot.leave)
        return names, record


async def _play(settings: Settings, bots: list[Player], names: list[str], seat: int) -> MatchRecord | None:
    game = settings.load_game()
    person = Person(game, names, seat)
    occupants: list[Occupant] = [*bots[:seat], person, *bots[seat:]]
    match = Match(game, settings.seed, Fixture(1, 1, tuple(range(len(names)))), occupants)
    person.state = match.state
    record = None
    async with trio.open_nursery() as nursery:
        nursery.start_soon(person.keep_informed)
        with contextlib.suppress(Left):
            record = await match.play()
        nursery.cancel_scope.cancel()
    return record


async def _start_all(bots: Sequence[Player], names: Sequence[str]) -> None:
    async def start(bot: Player, name: str) -> None:
        try:
            await bot.launch()
        except BotFault as fault:
            raise BadInput(f"{name} did not start: it {fault.detail}.{last_words(bot.stop()[1])}") from None

    async with trio.open_nursery() as nursery:
        for bot, name in zip(bots, names, strict=True):
            nursery.start_soon(start, bot, name)


def last_words(log: str) -> str:
    return f"\nIts stderr:\n{log_tail(log)}" if log.strip() else ""
