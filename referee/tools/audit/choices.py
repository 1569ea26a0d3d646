"""What each bot chooses in the same positions: all play the same boards and seats, against the same moves."""

import dataclasses
from collections.abc import Callable, Sequence
from pathlib import Path
from time import monotonic
from typing import NamedTuple

import trio

from referee.bots.snapshots import has_hash
from referee.bots.stored import files_of, runs_in_place
from referee.errors import BadInput
from referee.games import Event, View
from referee.records.entrant import Entrant
from referee.records.match import Fixture
from referee.records.settings import Settings
from referee.tables.match import Match, Occupant
from referee.tables.sitting import build
from referee.tables.table import Table
from referee.tables.table_process import TableProcess
from referee.tools.check_seats import CheckedPlayer, Opponent, Peaks

MOST_MATCHES = 60
SECONDS_PER_BOT = 10.0
PATIENCE_SECONDS = 30.0  # for one move, where the run had no clock
THINKING_MICROS = 1000  # a move, on average


class Choices(list[list[int]]):
    """For each match, the index among the legal moves of each move that it chose from several."""

    thinks = False


class Probe(NamedTuple):
    entrant: Entrant
    folder: Path  # that holds it
    choices: int  # it plays until it has made this many,
    matches: int  # in at least this many matches


class _Recorder(CheckedPlayer):
    offered: list[list[str]]

    def ask(self, events: list[Event], view: View, legal: list[str]) -> str | None:
        self.offered.append(list(legal))
        return super().ask(events, view, legal)


async def _play_probes(table: Table, probe: Probe, settings: Settings) -> Choices | str:
    """A table's job. Text says why the bot could not be run."""
    entrant, folder = probe.entrant, probe.folder
    try:
        if entrant.kind == "file" and runs_in_place(entrant):
            copy, *others = files_of(entrant, folder).values()
            if not others and not has_hash(Path(entrant.path), entrant.sha256):
                entrant = dataclasses.replace(entrant, path=str(copy))
        program = await build(table, entrant, folder, settings)
        if isinstance(program, BadInput):
            raise program
        player = _Recorder(program, settings, Peaks(), PATIENCE_SECONDS)
        table.pool.playing.append(player)
        return await _record(player, probe, settings)
    except BadInput as error:
        return str(error).partition("\n")[0]


async def _record(player: _Recorder, probe: Probe, settings: Settings) -> Choices | str:
    game, players = settings.load_game(), settings.players
    choices = Choices()
    deadline = monotonic() + SECONDS_PER_BOT
    for board in range(1, MOST_MATCHES + 1):
        seat = board % players
        occupants: list[Occupant] = [Opponent() for _ in range(players)]
        occupants[seat], player.offered, player.stop_at = player, [], deadline
        # Not the run's own boards, which a league may yet deal.
        fixture = Fixture(board, board, tuple(range(players)))
        record = await Match(game, f"audit of {settings.seed}", fixture, occupants).play()
        made = zip(record.movers, record.moves, record.micros, strict=True)
        own = [move for mover, move, micros in made if mover == seat and micros is not None][: player.moves]
        choices.append([legal.index(m) for m, legal in zip(own, player.offered, strict=False) if legal[1:]])
        times = [
            micros or 0 for mover, micros in zip(record.movers, record.micros, strict=True) if mover == seat
        ]
        choices.thinks |= sum(times) > THINKING_MICROS * len(own)
        if record.forfeits and not any(choices):
            return f"it {record.forfeits[0].detail}"
        if monotonic() > deadline or (board >= probe.matches and sum(map(len, choices)) >= probe.choices):
            break
    return choices


async def collect_choices(
    bots: Sequence[Probe], settings: Settings, jobs: int, on_bot: Callable[[], object]
) -> list[Choices | str]:
    """For each bot: its choices, or why it could not be run."""
    found: list[Choices | str] = [""] * len(bots)
    left = iter(enumerate(bots))

    async def work() -> None:
        table = TableProcess()
        try:
            for index, probe in left:
                found[index] = await table.run(_play_probes, probe, settings)
                on_bot()
        finally:
            table.close()

    async with trio.open_nursery() as nursery:
        for _ in range(min(jobs, len(bots))):
            nursery.start_soon(work)
    return found


def agreement(one: Choices, other: Choices) -> tuple[int, int]:
    """The positions that both met, and in how many of them they chose alike.

    Once two bots have chosen differently, the rest of that match is not the same for them.
    """
    positions = alike = 0
    for mine, theirs in zip(one, other, strict=False):
        for my_choice, their_choice in zip(mine, theirs, strict=False):
            positions += 1
            if my_choice != their_choice:
                break
            alike += 1
    return positions, alike
