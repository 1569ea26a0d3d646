"""Runs whose bots are functions, played by the real loop into a real store."""

from pathlib import Path
from types import SimpleNamespace

import trio

from referee.games import load_game
from referee.records.match import Forfeit, MatchRecord
from referee.records.replay import final_result
from referee.records.settings import Settings
from referee.runs.kind import kind_of
from referee.runs.loop import play_matches
from referee.runs.result import write
from referee.store.writer import StoreWriter

ONE_DEAL = Settings("oh-well", load_game("oh-well").rules | {"hand_sizes": [5]}, 3, "in-process")


class FunctionTables:
    """An executor. `choose(entrant, turn)` gives a move, or None to crash."""

    sitting_seconds = 0.01

    def __init__(self, settings, choose, tables):
        self.settings, self.choose, self.tables = settings, choose, tables
        self.game = settings.load_game()

    async def play(self, sitting, deliver):
        for fixture in sitting.fixtures:
            await trio.lowlevel.checkpoint()
            deliver(self._match(fixture, [sitting.entrants[bot] for bot in fixture.seats]))

    def _match(self, fixture, seated):
        state, players = self.game.deal(len(seated), self.settings.seed, fixture.board), len(seated)
        moves, movers, micros, forfeits = [], [], [], {}
        while (seat := state.to_move) is not None:
            turn = SimpleNamespace(game=self.game.name, legal=state.legal(), view=state.view(seat))
            move = None if seat in forfeits else self.choose(seated[seat], turn)
            if move is None:
                forfeits.setdefault(seat, Forfeit(seat, "crash", len(moves), "exited"))
            moves.append(move or turn.legal[0])
            movers.append(seat)
            micros.append(move and 1)
            state.apply(moves[-1])
        by_seat = (
            *final_result(state, forfeits, self.game),
            state.statistics(),
            [""] * players,
            [1] * players,
        )
        return MatchRecord(*fixture, *by_seat, moves, movers, micros, {}, list(forfeits.values()))


def create(folder, entrants, plan, settings=ONE_DEAL):
    Path(folder).mkdir()
    return StoreWriter.create(Path(folder), settings, entrants, plan)


def play(store, choose, tables=1, stop_after=None):
    async def main():
        heard = []

        def on_match(record):
            heard.append(record)
            if len(heard) == stop_after:
                scope.cancel()

        with trio.CancelScope() as scope:
            await play_matches(
                kind_of(store).source(store), FunctionTables(store.settings, choose, tables), store, on_match
            )

    trio.run(main)


def result_of(store, exclude=()):
    return kind_of(store).result(store, exclude)


def table_of(store, format, exclude=(), **more):
    return write(result_of(store, exclude), format, **more)
