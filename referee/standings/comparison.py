"""NEW against OLD, judged one board at a time from the two matches played on it."""

from collections import Counter
from typing import Literal, NamedTuple

from referee.records.match import MatchRecord
from referee.standings.sequential import BettingTest

WORST_BOARDS_KEPT = 5


class FirstDifference(NamedTuple):
    """The first decision at which two matches on one board differ. A move is None for a forfeit."""

    at: int  # an index into either match's moves
    seat: int
    new_move: str | None
    old_move: str | None


class Board(NamedTuple):
    number: int
    seat: int  # NEW's, and OLD's
    new_match: int
    old_match: int
    difference: float
    first_difference: FirstDifference


def find_first_difference(new: MatchRecord, old: MatchRecord) -> FirstDifference | None:
    new_forfeits, old_forfeits = ({(f.at, f.seat) for f in record.forfeits} for record in (new, old))
    if new.moves == old.moves and new_forfeits == old_forfeits:
        return None
    moves = enumerate(zip(new.moves, old.moves, strict=False))
    split = next((at for at, (one, other) in moves if one != other), len(new.moves))
    # A forfeit may come well before the stand-in first plays something else.
    at, seat = min(new_forfeits ^ old_forfeits, default=(split + 1, 0))
    if at > split:
        at, seat = split, new.movers[split]
    return FirstDifference(
        at,
        seat,
        None if (at, seat) in new_forfeits else new.moves[at],
        None if (at, seat) in old_forfeits else old.moves[at],
    )


def margin(points: list[int], seat: int) -> int:
    """Over the mean of the other seats, times their number: a whole number, so equal margins stay equal."""
    return points[seat] * len(points) - sum(points)


class Comparison:
    """`score_range` is the game's. Without one, points have no bound to bet on, so places are measured."""

    def __init__(self, players: int, score_range: tuple[int, int] | None, identical_after: int) -> None:
        lowest, highest = score_range or (1, players)
        self.measure: Literal["points", "places"] = "points" if score_range else "places"
        # A forfeit scores 0, whatever the game's range. A margin can be a whole span either way.
        span = max(highest, 0) - min(lowest, 0) if score_range else highest - lowest
        self.test = BettingTest(2 * span)
        self.worst_boards: list[Board] = []
        self.new_forfeits: Counter[str] = Counter()
        self.old_forfeits: Counter[str] = Counter()
        self.boards_parted = 0  # where NEW and OLD chose differently
        self.boards_strayed = 0  # where a bot of the field did so first
        self._identical_after = identical_after

    @property
    def matches(self) -> int:
        return 2 * self.test.samples

    @property
    def identical(self) -> bool:
        """They never parted, over enough boards that were alike throughout, or over all so far."""
        alike = self.matches - 2 * self.boards_strayed
        enough = alike >= self._identical_after or alike == self.matches > 0
        return enough and not self.boards_parted and self.test.verdict == "undecided"

    @property
    def is_settled(self) -> bool:
        return self.test.verdict != "undecided" or (self.identical and self.matches >= self._identical_after)

    def add(self, new: MatchRecord, old: MatchRecord, seat: int) -> None:
        difference = (self._margin(new, seat) - self._margin(old, seat)) / (len(new.seats) - 1)
        self.test.add(difference)
        self.new_forfeits.update(forfeit.kind for forfeit in new.forfeits if forfeit.seat == seat)
        self.old_forfeits.update(forfeit.kind for forfeit in old.forfeits if forfeit.seat == seat)
        first_difference = find_first_difference(new, old)
        if first_difference is None:
            return
        if first_difference.seat == seat:
            self.boards_parted += 1
        else:
            self.boards_strayed += 1
        if difference < 0:
            self.worst_boards.append(
                Board(new.board, seat, new.number, old.number, difference, first_difference)
            )
            self.worst_boards.sort(key=lambda board: board.difference)
            del self.worst_boards[WORST_BOARDS_KEPT:]

    def _margin(self, record: MatchRecord, seat: int) -> int:
        return margin(record.scores, seat) if self.measure == "points" else -margin(record.places, seat)
