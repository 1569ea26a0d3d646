"""Several matches, on different boards, played by the same bot processes."""

from collections.abc import AsyncIterator, Callable, Collection, Mapping, Sequence
from contextlib import asynccontextmanager

import trio

from referee.play.match import Match
from referee.players.fault import BotFault
from referee.players.player import Player
from referee.records.match import Fixture, MatchRecord
from referee.records.settings import Settings
from referee.system import cpu_affinity
from referee.system.process_tree import clear_orphans
from referee.system.program import Program

PROBE_EVERY_SECONDS = 0.1


@asynccontextmanager
async def watched(players: Collection[Player]) -> AsyncIterator[None]:
    """Hold these bots to their memory limit, on turn or off, and kill them at the end.

    Any other child of this process is taken for a dead bot's orphan, and is killed too.
    """

    async def keep_surveying() -> None:
        while True:
            began, asked = trio.current_time(), sum(player.next_id for player in players)
            await trio.sleep(PROBE_EVERY_SECONDS)
            moves = sum(player.next_id for player in players) - asked
            running = [player.process for player in players if player.process]
            for process in running:
                process.probe()
            pids = [process.pid for process in running]
            clear_orphans(spare=pids)
            cpu_affinity.adjust(pids, moves / (trio.current_time() - began))

    try:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(keep_surveying)
            yield
            nursery.cancel_scope.cancel()
    finally:
        cpu_affinity.unpin()
        for player in players:
            player.stop()
        clear_orphans()


async def play_sitting(
    settings: Settings,
    programs: Mapping[int, Program | BotFault],
    fixtures: Sequence[Fixture],
    deliver: Callable[[MatchRecord], None],
) -> None:
    game = settings.load_game()
    players = {bot: Player(program, settings) for bot, program in programs.items()}
    async with watched(players.values()):
        for fixture in fixtures:
            deliver(await Match(game, settings.seed, fixture, [players[bot] for bot in fixture.seats]).play())
        async with trio.open_nursery() as nursery:
            for player in players.values():
                nursery.start_soon(player.leave)


async def shake_hands(settings: Settings, program: Program) -> tuple[str, str] | None:
    """None if the bot starts. Otherwise what it did, and its log."""
    player = Player(program, settings)
    async with watched([player]):
        try:
            await player.launch()
        except BotFault as fault:
            return fault.detail, player.stop()[1]
    return None
