"""One match between a person and some bots."""

import contextlib
from collections.abc import Callable, Sequence

import trio

from referee.bots.spec import resolve_bots
from referee.errors import BadInput
from referee.games import Game
from referee.records.entrant import Entrant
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
from referee.tools.play.person import Left, Person, TerminalPerson
from referee.tools.scratch import scratch_folder

Outcome = tuple[list[str], MatchRecord | None]  # the names by seat, and the match unless the person left it
SECONDS_TO_EXIT = 2.0


async def play_with_person(
    table: Table,
    specs: Sequence[str],
    settings: Settings,
    seat: int,
    sit_down: Callable[[Game, Sequence[Entrant], int], Person] = TerminalPerson,
) -> Outcome:
    """A table's job. `sit_down` is called once the bots have started."""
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
        await _start_all(bots, [printable(entrant.name, MAX_NAME_WIDTH) for entrant in entrants])
        game = settings.load_game()
        person = sit_down(game, entrants, seat)
        record = await _play(game, settings.seed, person, [*bots[:seat], person, *bots[seat:]])
        # A bot may want to save what it has learnt, but a person should not have to wait for it.
        with trio.move_on_after(SECONDS_TO_EXIT):
            async with trio.open_nursery() as nursery:
                for bot in bots:
                    nursery.start_soon(bot.leave)
        return person.names, record


async def _play(game: Game, seed: str, person: Person, occupants: Sequence[Occupant]) -> MatchRecord | None:
    match = Match(game, seed, Fixture(1, 1, tuple(range(1, len(occupants) + 1))), occupants)
    person.state, match.after_move = match.state, person.see_move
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


def place_sentence(places: Sequence[int], seat: int) -> str:
    place = places[seat]
    if places.count(place) > 1:
        return f"You share place {place} of {len(places)}."
    return "You win." if place == 1 else f"You take place {place} of {len(places)}."


def last_words(log: str) -> str:
    return f"\nIts stderr:\n{log_tail(log)}" if log.strip() else ""
