"""A match as the frames that the viewer draws. There is one at the start and one after each move.

A move that ends a deal has one more before its own, which shows the finished deal. `closings` lists those.

A frame is a row of slots: the SHARED ones, then PER_SEAT for each seat. A slot holds an index into
`pieces`, where each distinct value stands once, and a frame lists only the slots that changed, as
[slot, piece, slot, piece, ...]. Cards and the sheet's rows within a piece are indices too.

What one seat sees is nearly always the open frame with the other hands face down. So `exceptions` lists,
by seat and frame, only the slots where the game says otherwise. static/frames.js undoes all this.
"""

import bisect
import itertools
import operator
from collections.abc import Hashable, Sequence
from typing import Any

from referee.games import Event, Face, Game, Scene, ScoreSheet, SeatScene, SheetRow, State
from referee.records.match import MatchRecord
from referee.records.replay import Replay
from referee.records.settings import Settings
from referee.text import printable

SHARED = ("sheet", "lines", "caption", "piles")
PER_SEAT = ("hand", "figures", "tags", "played")


class Pieces:
    """Gives each distinct value an index, and turns sheets and scenes into slots."""

    def __init__(self) -> None:
        self.indices: dict[Hashable, int] = {None: 0}
        # A move leaves most of the table as it was, so what was last seen in each place is remembered.
        self._cards = {id(None): 0}  # by a face's id, which is much quicker than its hash
        self._faces: list[Face | None] = []  # keeps those ids from being used again
        self._seats: dict[int, tuple[SeatScene, tuple[Hashable, ...]]] = {}
        self._rows: dict[int, tuple[SheetRow, int]] = {}
        self._sheet: tuple[ScoreSheet | None, tuple[int, ...]] = None, ()

    def index(self, value: Hashable) -> int:
        return self.indices.setdefault(value, len(self.indices))

    def cards(self, faces: Sequence[Face | None]) -> tuple[int, ...]:
        try:
            return tuple(map(self._cards.__getitem__, map(id, faces)))
        except KeyError:
            self._faces += faces
            for face in filter(None, faces):
                self._cards[id(face)] = self.index(
                    (face.card, face.label, face.symbol, face.color, face.filled, face.paint)
                )
            return self.cards(faces)

    def card(self, face: Face | None) -> int:
        return self._cards[id(face)] if id(face) in self._cards else self.cards([face])[0]

    def sheet(self, sheet: ScoreSheet | None) -> tuple[int, ...]:
        if sheet is not self._sheet[0]:
            rows, known = sheet.rows if sheet else [], self._rows
            for at, row in enumerate(rows):
                if at not in known or known[at][0] is not row:
                    known[at] = row, self.index((row.label, tuple(row.cells), tuple(row.totals)))
            self._sheet = sheet, tuple([known[at][1] for at in range(len(rows))])
        return self._sheet[1]

    def scene(self, scene: Scene) -> list[Hashable]:
        card, known = self.card, self._seats
        piles = tuple([(p.label, card(p.top), p.count, p.named_color, p.named_paint) for p in scene.piles])
        slots: list[Hashable] = [scene.caption, piles]
        for at, seat in enumerate(scene.seats):
            if at not in known or known[at][0] is not seat:
                hand = self.cards(seat.hand)
                known[at] = seat, (hand, tuple(seat.figures.items()), tuple(seat.tags), card(seat.played))
            slots += known[at][1]
        return slots

    def changes(self, before: Sequence[Hashable], after: Sequence[Hashable]) -> list[int]:
        changed: list[int] = []
        indices, differs = self.indices, map(operator.ne, before, after) if before else itertools.repeat(True)
        for slot in itertools.compress(range(len(after)), differs):
            changed += slot, indices.setdefault(after[slot], len(indices))
        return changed


def with_other_hands_hidden(slots: list[Any], seat: int) -> list[Hashable]:
    hidden = slots.copy()
    for other, slot in enumerate(range(len(SHARED), len(slots), len(PER_SEAT))):
        if other != seat:
            hidden[slot] = (0,) * len(slots[slot])
    return hidden


class _HidesMoreThanHands(Exception):
    pass


def encode_match(settings: Settings, record: MatchRecord, names: Sequence[str]) -> dict[str, Any]:
    """`names` are by seat, for the game's own sentences. Notes and stderr are left out.

    Drawing is the cost. So only the mover's own scene is drawn, unless one shows that this game needs more.
    """
    try:
        return _Encoder(settings, record, names, every_seat=False).encode()
    except _HidesMoreThanHands:
        return _Encoder(settings, record, names, every_seat=True).encode()


class Recorder:
    """The frames of a match as it is played. With a `seat`, they hold only what that seat is shown."""

    def __init__(self, game: Game, state: State, names: Sequence[str], seat: int | None = None) -> None:
        self._game = game
        self._state = state
        self._names = names
        self._seat = seat
        self._sheet_after = game.running_sheet(state.players)
        self._bare = Scene("", [SeatScene([]) for _ in names])
        self._pieces = Pieces()
        self._frames: list[list[int]] = []
        self._closings: list[int] = []
        self._exceptions: list[dict[int, list[int]]] = [{} for _ in names]
        self._shown: list[Hashable] = []
        self._starts = [0]  # by frame, the index of its first event; and last, the count of events told

    def _events(self) -> list[Event]:
        return self._state.events if self._seat is None else self._state.seen_by(self._seat)

    def data(self) -> dict[str, Any]:
        sheet = self._sheet_after(self._events())
        about = ("heading", "legend", "measure", "target")
        return {
            "drawn": self._state.scene(self._seat) is not None,
            "sheet": sheet and {key: getattr(sheet, key) for key in about},
            "lowest_wins": self._game.lowest_wins,
            "pieces": list(self._pieces.indices),
            "frames": self._frames,
            "closings": self._closings,
            "exceptions": self._exceptions,
        }

    def add_position(self) -> None:
        events = self._events()
        sheet = self._pieces.sheet(self._sheet_after(events))
        if closing := self._state.closing_scene():
            opens_a_section = (
                at
                for at in range(self._starts[-1], len(events))
                if any(line.startswith("# ") for line in self._lines([events[at]]))
            )
            self._closings.append(len(self._frames))
            self._add_frame(sheet, events[self._starts[-1] : next(opens_a_section, None)], closing)
        self._add_frame(sheet, events[self._starts[-1] :], self._state.scene(self._seat) or self._bare)

    def _add_frame(self, sheet: Hashable, events: Sequence[Event], scene: Scene) -> None:
        slots = [sheet, self._lines(events), *self._pieces.scene(scene)]
        self._frames.append(self._pieces.changes(self._shown, slots))
        self._shown = slots
        self._starts.append(self._starts[-1] + len(events))

    def _lines(self, events: Sequence[Event]) -> tuple[str, ...]:
        describe, names = self._game.describe, self._names
        return tuple([printable(line) for event in events for line in describe(event, names)])


class _Encoder(Recorder):
    """A stored match with all hands open, and the exceptions for each seat."""

    def __init__(
        self, settings: Settings, record: MatchRecord, names: Sequence[str], every_seat: bool
    ) -> None:
        self._replay = Replay(settings, record)
        super().__init__(self._replay.game, self._replay.state, names)
        self._every_seat = every_seat
        self._checks_mover = not hasattr(self._state.scene, "hides_only_hands")

    def encode(self) -> dict[str, Any]:
        record = self._replay.record
        for _ in itertools.chain(self._replay.steps(), ["the end"]):
            self.add_position()
            if self._checks_mover:
                self._add_own_scenes(self._shown)
        for seat in range(self._state.players):
            self._add_own_lines(seat)
        moves = list(map(self._pieces.index, record.moves))
        return {**self.data(), "moves": moves, "movers": record.movers, "micros": record.micros}

    def _add_own_scenes(self, slots: list[Hashable]) -> None:
        for seat, exceptions in enumerate(self._exceptions):
            if self._every_seat or seat == self._state.to_move:
                own = [*slots[:2], *self._pieces.scene(self._state.scene(seat) or self._bare)]
                if changes := self._pieces.changes(with_other_hands_hidden(slots, seat), own):
                    if not self._every_seat:
                        raise _HidesMoreThanHands
                    exceptions[len(self._frames) - 1] = changes

    def _add_own_lines(self, seat: int) -> None:
        """For the frames with an event that this seat saw differently."""
        seen, starts = self._state.seen_by(seat), self._starts
        differing = itertools.compress(itertools.count(), map(operator.is_not, seen, self._state.events))
        for frame in sorted({bisect.bisect_right(starts, event) - 1 for event in differing}):
            lines = self._pieces.index(self._lines(seen[starts[frame] : starts[frame + 1]]))
            self._exceptions[seat].setdefault(frame, []).extend((SHARED.index("lines"), lines))
