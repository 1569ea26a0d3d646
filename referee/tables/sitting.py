"""A sitting is a few matches that go to a table together. These are a table process's jobs for a run."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from pathlib import Path
from time import monotonic

import trio

from referee.bots.build.prepare import BuildError, prepare_for
from referee.errors import BadInput
from referee.records.entrant import Entrant
from referee.records.settings import Settings
from referee.system.program import Program
from referee.tables.match import Match, Occupant
from referee.tables.orders import Sitting, TableTime
from referee.tables.sample_player import SamplePlayer
from referee.tables.table import Table
from referee.tables.wire import BotFault

REPORT_EVERY_SECONDS = 0.5


async def build(table: Table, entrant: Entrant, folder: Path, settings: Settings) -> Program | BadInput:
    """The bot's program, or the BuildError that is its own fault."""
    try:
        return await table.run_blocking(lambda: prepare_for(entrant, folder, settings))
    except BuildError as error:
        return error


async def shake_hands(table: Table, settings: Settings, bot: int, program: Program) -> tuple[str, str] | None:
    """What the bot did wrong, and its log. If it starts: None, and its process stays for its first match."""
    player = table.pool.take(bot, program, settings, None)
    try:
        if not player.is_running:
            await player.launch()
    except BotFault as fault:
        return fault.detail, player.stop()[1]
    table.pool.put_back()
    return None


async def play_sitting(
    table: Table,
    settings: Settings,
    programs: Mapping[int, Program | BotFault | str],
    sitting: Sitting,
    memory: int,
) -> None:
    """Send each match's record.

    A program that is a string names a quick sample. `memory` is the bytes that waiting bots may hold.
    """
    game, pool, began = settings.unchanged_game(), table.pool, monotonic()
    pool.memory_budget = memory
    held: defaultdict[int, float] = defaultdict(float)
    played: Counter[int] = Counter()

    def occupant(bot: int, board: int) -> Occupant:
        if isinstance(program := programs[bot], str):
            return SamplePlayer(program, settings)
        return pool.take(bot, program, settings, board)

    async def report_a_long_match() -> None:
        while True:
            reported = match
            await trio.sleep(REPORT_EVERY_SECONDS)
            if match is reported and match is not None:
                table.send(TableTime(match.seconds_held()))

    match: Match | None = None
    async with trio.open_nursery() as nursery:
        if sitting.seconds is not None:
            nursery.start_soon(report_a_long_match)
        for fixture in sitting.fixtures:
            players = [occupant(bot, fixture.board) for bot in fixture.seats]
            match = Match(game, settings.seed, fixture, players)
            table.send(await match.play())
            pool.put_back()
            if sitting.field:
                pool.keep_field(sitting.field)
            await trio.lowlevel.checkpoint()
            if sitting.seconds is not None:
                for bot, seconds in match.seconds_held().items():
                    held[bot] += seconds
                played.update(fixture.seats)
                if monotonic() - began > sitting.seconds:
                    break
        nursery.cancel_scope.cancel()
    if played:
        table.send(TableTime({bot: held[bot] / matches for bot, matches in played.items()}))


async def send_bots_away(table: Table) -> None:
    await table.pool.empty()
