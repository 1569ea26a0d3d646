"""A match as the frames that the viewer draws. Frame k is the table after k moves.

A frame is a row of slots: the SHARED ones, then PER_SEAT for each seat. A slot holds an index into
`pieces`, where each distinct value stands once, and a frame lists only the slots that changed, as
[slot, piece, slot, piece, ...]. Cards and the sheet's rows within a piece are indices too.

What one seat sees is nearly always the open frame with the other hands face down. So `exceptions` lists,
by seat and frame, only the slots where the game says otherwise. static/frames.js undoes all this.
"""

from collections.abc import Hashable, Sequence
from typing import Any

from referee.games import Event, Face, Game, Scene, ScoreSheet, SeatScene
from referee.records.match import MatchRecord
from referee.records.replay import Replay
from referee.records.settings import Settings
from referee.text import printable

SHARED = ("sheet", "lines", "caption", "piles")
PER_SEAT = ("hand", "figures", "tags", "played")
# A sheet is made from all the events so far. A very long match gets a fresh one only now and then.
SHEET_BUDGET = 3_000_000  # events read, in all


class Pieces:
    def __init__(self) -> None:
        self.indices: dict[Hashable, int] = {None: 0}

    def index(self, value: Hashable) -> int:
        return self.indices.setdefault(value, len(self.indices))

    def card(self, face: Face | None) -> int:
        return self.index((face.card, face.label, face.symbol, face.color, face.filled)) if face else 0

    def sheet(self, sheet: ScoreSheet | None) -> tuple[int, ...]:
        rows = sheet.rows if sheet else []
        return tuple(self.index((row.label, tuple(row.cells), tuple(row.totals))) for row in rows)

    def scene(self, scene: Scene) -> list[Hashable]:
        piles = tuple((pile.label, self.card(pile.top), pile.count) for pile in scene.piles)
        slots: list[Hashable] = [scene.caption, piles]
        for seat in scene.seats:
            hand = tuple(map(self.card, seat.hand))
            slots += [hand, tuple(seat.figures.items()), tuple(seat.tags), self.card(seat.played)]
        return slots

    def changes(self, before: Sequence[Hashable], after: Sequence[Hashable]) -> list[int]:
        changed = (slot for slot, value in enumerate(after) if not before or before[slot] != value)
        return [number for slot in changed for number in (slot, self.index(after[slot]))]


def with_other_hands_hidden(slots: list[Any], seat: int) -> list[Hashable]:
    hidden = slots.copy()
    for other, slot in enumerate(range(len(SHARED), len(slots), len(PER_SEAT))):
        if other != seat:
            hidden[slot] = (0,) * len(slots[slot])
    return hidden


def _lines(game: Game, events: Sequence[Event], names: Sequence[str]) -> tuple[str, ...]:
    return tuple(printable(line) for event in events for line in game.describe(event, names))


class _HidesMoreThanHands(Exception):
    pass


def encode_match(settings: Settings, record: MatchRecord, names: Sequence[str]) -> dict[str, Any]:
    """`names` are by seat, for the game's own sentences. Notes and stderr are left out.

    Drawing is the cost. So only the mover's own scene is drawn, unless one shows that this game needs more.
    """
    try:
        return _encode(settings, record, names, every_seat=False)
    except _HidesMoreThanHands:
        return _encode(settings, record, names, every_seat=True)


def _encode(
    settings: Settings, record: MatchRecord, names: Sequence[str], every_seat: bool
) -> dict[str, Any]:
    replay = Replay(settings, record)
    game, state, seats = replay.game, replay.state, range(settings.players)
    bare = Scene("", [SeatScene([]) for _ in seats])
    pieces = Pieces()
    frames: list[list[int]] = []
    exceptions: list[dict[int, list[int]]] = [{} for _ in seats]
    sheet_every = 1 + len(record.moves) ** 2 // SHEET_BUDGET
    shown: list[Hashable] = []
    told = 0

    def add_frame() -> None:
        nonlocal shown, told
        if len(frames) % sheet_every == 0 or state.to_move is None:
            sheet: Hashable = pieces.sheet(game.score_sheet(state.events, settings.players))
        else:
            sheet = shown[0]
        events = state.events[told:]
        lines = _lines(game, events, names)
        slots = [sheet, lines, *pieces.scene(state.scene() or bare)]
        for seat in seats:
            seen = state.seen_by(seat, told)
            its_lines = lines if seen == events else _lines(game, seen, names)
            expected = with_other_hands_hidden(slots, seat)
            its_scene = expected[2:]
            if every_seat or seat == state.to_move:
                its_scene = pieces.scene(state.scene(seat) or bare)
                if not every_seat and its_scene != expected[2:]:
                    raise _HidesMoreThanHands
            if (its_slots := [sheet, its_lines, *its_scene]) != expected:
                exceptions[seat][len(frames)] = pieces.changes(expected, its_slots)
        frames.append(pieces.changes(shown, slots))
        shown, told = slots, len(state.events)

    for _ in replay.steps():
        add_frame()
    add_frame()

    sheet = game.score_sheet(state.events, settings.players)
    moves = [pieces.index(move) for move in record.moves]
    return {
        "drawn": state.scene() is not None,
        "sheet": sheet and {key: getattr(sheet, key) for key in ("heading", "legend", "measure", "target")},
        "pieces": list(pieces.indices),
        "frames": frames,
        "exceptions": exceptions,
        "moves": moves,
        "movers": record.movers,
        "micros": record.micros,
    }
