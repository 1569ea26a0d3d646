"""Dealing a stored match again, and stepping through its moves."""

from collections.abc import Collection, Iterator

from referee.errors import BadInput
from referee.games import Game, IllegalMove, Luck, Result, State, places_by
from referee.records import messages
from referee.records.match import FAILED_AT_HELLO, FAILED_AT_START, MatchRecord
from referee.records.messages import Message, TimeBank
from referee.records.settings import Settings
from referee.text import printable


class BrokenRecord(BadInput):
    """A stored match that the rules could not have produced."""

    def __init__(self, number: int, reason: str) -> None:
        super().__init__(f"Match {number} does not replay: {reason}. `referee verify` checks a whole run.")
        self.reason = reason


def final_result(state: State, forfeited: Collection[int], game: Game | None = None) -> Result:
    """The game's own result, with the forfeited seats moved to its worst score and the last place.

    Without `game` they score 0, as they did at every game in matches that were stored before format 3.
    """
    result = state.result()
    if not forfeited:
        return result
    seats, worst = range(state.players), game.forfeit_score(result.scores) if game else 0
    among_the_rest = places_by([(seat not in forfeited, -result.places[seat]) for seat in seats])
    return Result(
        [worst if seat in forfeited else result.scores[seat] for seat in seats],
        [state.players if seat in forfeited else among_the_rest[seat] for seat in seats],
    )


class Replay:
    """`state` begins as it was dealt. Going through `steps()` plays it to the end."""

    def __init__(self, settings: Settings, record: MatchRecord) -> None:
        self.record = record
        self.game = settings.unchanged_game()
        self.luck = Luck(settings.seed, record.board)
        self.state = self.game.start(settings.players, self.luck)

    def steps(self) -> Iterator[int]:
        """Each move's index, while `state` is as it was just before that move."""
        record, state = self.record, self.state
        for index, (seat, move) in enumerate(zip(record.movers, record.moves, strict=True)):
            for forfeit in record.forfeits:
                if forfeit.at == index:
                    state.events.append(messages.forfeit_event(forfeit.seat))
            if state.to_move != seat:
                raise BrokenRecord(record.number, f"move {index} was not seat {seat}'s to make")
            yield index
            try:
                state.apply(move)
            except IllegalMove:
                raise BrokenRecord(
                    record.number, f"move {index}, {printable(move, 40)}, is illegal"
                ) from None
        if state.to_move is not None:
            raise BrokenRecord(record.number, "its moves stop before the game's end")

    def finish(self) -> State:
        for _ in self.steps():
            pass
        return self.state


def transcript(settings: Settings, record: MatchRecord, seat: int) -> Iterator[tuple[Message, int | None]]:
    """Every message that a seat was sent, a turn with its move's index. Use each before taking the next."""
    replay = Replay(settings, record)
    state = replay.state
    forfeit = next((forfeit for forfeit in record.forfeits if forfeit.seat == seat), None)
    yield messages.hello(settings), None
    if record.first_ids[seat] == FAILED_AT_HELLO:
        return
    yield messages.start(replay.luck, seat), None
    if record.first_ids[seat] == FAILED_AT_START:
        return
    bank = TimeBank(settings.limits)
    turn_id, told = record.first_ids[seat], 0
    for index in replay.steps():
        if state.to_move != seat:
            continue
        events, told = state.seen_by(seat, told), len(state.events)
        if forfeit and forfeit.at == index:
            # The replay has already announced the forfeit that this very turn led to.
            events.pop()
        yield messages.turn(turn_id, bank.time_ms, events, state.view(seat), state.legal()), index
        micros = record.micros[index]
        if micros is None:
            return
        bank.spend(micros)
        turn_id += 1
    yield messages.end(state.seen_by(seat, told), record.scores, record.places), None
