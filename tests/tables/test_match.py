"""One match, in-process, between seats that need no process."""

import pytest
import trio

from referee.games import load_game
from referee.records.match import FAILED_AT_HELLO, Fixture
from referee.tables import match as match_module
from referee.tables.match import Match
from referee.tables.wire import BotFault

GAME = load_game(hand_sizes=[3])


class Seat:
    next_id, micros, note, is_running = 1, 5, None, True

    def __init__(self, choose=lambda legal: legal[-1]):
        self.choose, self.heard, self.stopped = choose, [], False

    async def begin(self, start):
        self.start = start

    def ask(self, events, view, legal):
        self.heard += events
        return self.choose(legal)

    def tell(self, message):
        self.heard += message["events"]
        self.end = message

    def take_log(self):
        return ""

    def stop(self):
        self.stopped = True
        return 3, "last words"


def play(*seats):
    match = Match(GAME, "seed", Fixture(7, 2, (10, 11, 12)), seats)
    return match, trio.run(match.play)


def test_each_seat_hears_each_of_its_events_once_and_the_result():
    seats = [Seat() for _ in range(3)]
    match, record = play(*seats)
    for number, seat in enumerate(seats):
        assert seat.heard == match.state.seen_by(number)
        assert (seat.start["seat"], seat.end["scores"]) == (number, record.scores)
    assert (record.number, record.board, record.micros) == (7, 2, [5] * 12)


def test_an_illegal_move_forfeits_and_a_stand_in_finishes():
    cheat, other = Seat(lambda legal: "\x1b[2Jnonsense"), Seat()
    _, record = play(other, cheat, Seat())
    [forfeit] = record.forfeits
    assert (forfeit.seat, forfeit.kind, forfeit.exit_status) == (1, "illegal", 3)
    assert "nonsense" in forfeit.detail and "\x1b" not in forfeit.detail
    assert cheat.stopped and not hasattr(cheat, "end") and record.logs[1] == "last words"
    assert [micros is None for micros in record.micros] == [seat == 1 for seat in record.movers]
    assert record.places[1] == 3 and record.statistics[1] == {}
    assert {"type": "forfeit", "seat": 1} in other.heard


def test_a_seat_that_never_gets_ready_forfeits_before_the_first_move():
    class Stillborn(Seat):
        next_id, is_running = 0, False

        async def begin(self, start):
            raise BotFault("crash", "exited")

    _, record = play(Seat(), Seat(), Stillborn())
    assert [(forfeit.seat, forfeit.at) for forfeit in record.forfeits] == [(2, 0)]
    assert record.first_ids == [1, 1, FAILED_AT_HELLO]


def test_notes_stop_being_kept_when_a_seat_has_used_its_room(monkeypatch):
    monkeypatch.setattr(match_module, "MAX_NOTE_CHARACTERS_PER_SEAT", 10)
    talker = Seat()
    talker.note = "four"
    _, record = play(talker, Seat(), Seat())
    assert list(record.notes) == [at for at, seat in enumerate(record.movers) if seat == 0][:2]


def test_a_seat_holds_the_table_while_it_gets_ready_and_while_it_is_waited_for(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(match_module, "monotonic", lambda: now[0])

    class SlowToStart(Seat):
        async def begin(self, start):
            now[0] += 9

    class Queued(Seat):
        """It takes a second on the wall, of which half is charged."""

        micros = 500_000

        def ask(self, events, view, legal):
            self.move = legal[0]

        async def wait_for_move(self):
            now[0] += 1
            return self.move

    match, _ = play(SlowToStart(), Queued(), Seat())
    assert match.seconds_held() == pytest.approx({10: 9, 11: 4, 12: 0}, abs=0.001)


@pytest.mark.parametrize(("move", "held"), [(lambda legal: legal[0], 2), (lambda legal: "nonsense", 3)])
def test_a_second_of_loading_is_excused_unless_the_bot_forfeits(monkeypatch, move, held):
    now = [0.0]
    monkeypatch.setattr(match_module, "monotonic", lambda: now[0])

    class Loading(Seat):
        is_running = False

        async def begin(self, start):
            now[0] += 3

    match, _ = play(Seat(), Seat(), Loading(move))
    assert match.seconds_held()[12] == pytest.approx(held, abs=0.001)
