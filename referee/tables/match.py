"""Refereeing one match."""

from collections.abc import Callable, Sequence
from time import monotonic
from typing import Protocol

import trio

from referee.games import Event, Game, Luck, View
from referee.games.faults import BrokenRule, check_turn, game_bug
from referee.records import messages
from referee.records.match import FAILED_AT_HELLO, FAILED_AT_START, Fixture, Forfeit, MatchRecord
from referee.records.messages import Message
from referee.records.replay import final_result
from referee.tables.pausing import pause_the_resting
from referee.tables.wire import BotFault
from referee.text import printable

MAX_NOTE_CHARACTERS_PER_SEAT = 32_000
# Quick moves never yield to trio, which has memory to check and a parent to listen to.
YIELD_EVERY_SECONDS = 0.05
# Every bot needs a new process now and then, so this much of its loading is not held against it.
USUAL_LOAD_SECONDS = 1.0


class Occupant(Protocol):
    """Who holds a seat: a bot (see `Player` for what these mean), or a person."""

    next_id: int
    micros: int
    note: str | None

    @property
    def is_running(self) -> bool: ...
    async def begin(self, start: Message) -> None: ...
    def ask(self, events: list[Event], view: View, legal: list[str]) -> str | None: ...
    async def wait_for_move(self) -> str: ...
    def tell(self, message: Message) -> None: ...
    def take_log(self) -> str: ...
    def stop(self) -> tuple[int | None, str]: ...


class Match:
    def __init__(self, game: Game, seed: str, fixture: Fixture, occupants: Sequence[Occupant]) -> None:
        players = len(occupants)
        self._luck = Luck(seed, fixture.board)
        self._game = game
        self.state = game.start(players, self._luck)
        self._seated: list[Occupant | None] = list(occupants)  # None where a stand-in plays
        self.after_move: Callable[[], None] | None = None
        self._told = [0] * players
        self._uncharged = [0.0] * players  # seconds waited for a seat, beyond its moves' charges
        self._waiting_since: dict[int, float] = {}
        self._excused = [0.0 if occupant.is_running else USUAL_LOAD_SECONDS for occupant in occupants]
        self._note_room = [MAX_NOTE_CHARACTERS_PER_SEAT] * players
        self._record = MatchRecord(
            *fixture,
            scores=[],
            places=[],
            statistics=[],
            logs=[""] * players,
            first_ids=[0] * players,
            moves=[],
            movers=[],
            micros=[],
            notes={},
            forfeits=[],
        )

    async def play(self) -> MatchRecord:
        await self._begin()
        try:
            await self._take_turns()
            return self._end()
        except (TypeError, ValueError, OverflowError, IndexError):
            self._blame_game()
            raise

    def _blame_game(self) -> None:
        """Raise GameBug if the game gave us something that we cannot send or use."""
        try:
            for seat in range(self.state.players):
                check_turn(self.state, seat)
        except BrokenRule as error:
            raise game_bug(self._game.name, error) from None

    async def _begin(self) -> None:
        faults: dict[int, BotFault] = {}

        async def begin(seat: int, occupant: Occupant) -> None:
            self._waiting_since[seat] = monotonic()
            try:
                await occupant.begin(messages.start(self._luck, seat))
                self._record.first_ids[seat] = occupant.next_id
            except BotFault as fault:
                faults[seat] = fault
                self._record.first_ids[seat] = FAILED_AT_START if occupant.next_id else FAILED_AT_HELLO
            self._uncharged[seat] += monotonic() - self._waiting_since.pop(seat)
            self._excused[seat] = min(self._excused[seat], self._uncharged[seat])

        # New processes load side by side. Running ones answer at once, for less than a task costs.
        async with trio.open_nursery() as nursery:
            for seat, occupant in enumerate(self._seated):
                assert occupant is not None
                if occupant.is_running:
                    await begin(seat, occupant)
                else:
                    nursery.start_soon(begin, seat, occupant)
        for seat in sorted(faults):
            self._forfeit(seat, faults[seat])

    async def _take_turns(self) -> None:
        state, seated, told, record = self.state, self._seated, self._told, self._record
        yield_at = monotonic() + YIELD_EVERY_SECONDS
        while (seat := state.to_move) is not None:
            legal = state.legal()
            occupant = seated[seat]
            if occupant is None:
                move = legal[0]
                record.micros.append(None)
            else:
                events = state.seen_by(seat, told[seat])
                told[seat] += len(events)
                try:
                    answer = occupant.ask(events, state.view(seat), legal)
                    move = await self._wait_for_move(seat, occupant) if answer is None else answer
                    if occupant.note is not None:  # with an illegal move too, which it may explain
                        self._keep_note(seat, occupant.note)
                    if move not in legal:
                        raise BotFault("illegal", printable(state.explain(printable(move, 60)), 400))
                except BotFault as fault:
                    self._forfeit(seat, fault)
                    continue
                record.micros.append(occupant.micros)
            record.moves.append(move)
            record.movers.append(seat)
            state.apply(move)
            if self.after_move:
                self.after_move()
            if monotonic() > yield_at:
                await trio.lowlevel.checkpoint()
                yield_at = monotonic() + YIELD_EVERY_SECONDS

    async def _wait_for_move(self, seat: int, occupant: Occupant) -> str:
        pause_the_resting()  # for a person too
        self._waiting_since[seat] = monotonic()
        try:
            move = await occupant.wait_for_move()
        finally:
            self._uncharged[seat] += monotonic() - self._waiting_since.pop(seat)
        self._uncharged[seat] -= occupant.micros / 1e6
        return move

    def seconds_held(self) -> dict[int, float]:
        """By bot, how long it has kept this match waiting so far, in wall time."""
        held = [waited - excused for waited, excused in zip(self._uncharged, self._excused, strict=True)]
        for seat, since in self._waiting_since.items():
            held[seat] += monotonic() - since
        for seat, micros in zip(self._record.movers, self._record.micros, strict=True):
            held[seat] += (micros or 0) / 1e6
        return {bot: max(0.0, seconds) for bot, seconds in zip(self._record.seats, held, strict=True)}

    def _keep_note(self, seat: int, note: str) -> None:
        self._note_room[seat] -= len(note)
        if self._note_room[seat] >= 0:
            self._record.notes[len(self._record.moves)] = note

    def _forfeit(self, seat: int, fault: BotFault) -> None:
        occupant, self._seated[seat] = self._seated[seat], None
        assert occupant is not None
        self._excused[seat] = 0.0  # or it could have a new process for every match
        exit_status, self._record.logs[seat] = occupant.stop()
        at = len(self._record.moves)
        self._record.forfeits.append(
            Forfeit(seat, fault.kind, at, fault.detail, exit_status, fault.wall_ms, fault.charged_ms)
        )
        self.state.events.append(messages.forfeit_event(seat))

    def _end(self) -> MatchRecord:
        state, record = self.state, self._record
        forfeited = [forfeit.seat for forfeit in record.forfeits]
        record.scores, record.places = final_result(state, forfeited, self._game)
        record.statistics = state.statistics()
        for seat, occupant in enumerate(self._seated):
            if occupant is None:
                record.statistics[seat] = {}  # they would be mostly the stand-in's
            else:
                record.logs[seat] = occupant.take_log()
                occupant.tell(
                    messages.end(state.seen_by(seat, self._told[seat]), record.scores, record.places)
                )
        return record
