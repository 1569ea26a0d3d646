"""A match, before it is played (a fixture) and after (a record)."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

ForfeitKind = Literal["timeout", "illegal", "protocol", "crash", "resources"]
FORFEIT_KINDS: tuple[ForfeitKind, ...] = get_args(ForfeitKind)
FAILED_AT_HELLO, FAILED_AT_START = -1, 0


class Fixture(NamedTuple):
    number: int
    board: int  # the matches of one set share it
    seats: tuple[int, ...]  # entrant ids


class Forfeit(NamedTuple):
    seat: int
    kind: ForfeitKind
    at: int  # an index into the match's moves
    detail: str  # follows "It", and may quote the bot
    exit_status: int | None = None  # negative for a signal: -9 where the referee killed it
    wall_ms: float | None = None  # these two are for timeouts
    charged_ms: float | None = None


@dataclass(slots=True)
class MatchRecord:
    number: int
    board: int
    seats: tuple[int, ...]
    # By seat:
    scores: list[int]
    places: list[int]
    statistics: list[dict[str, int]]
    logs: list[str]  # the tail of stderr
    first_ids: list[int]  # the `id` of its first turn, or FAILED_AT_...
    # By decision:
    moves: list[str]
    movers: list[int]
    micros: list[int | None]  # the time charged; None for a stand-in's move
    notes: dict[int, str]
    forfeits: list[Forfeit]


class SeatResult(NamedTuple):
    """One seat of one match, without the moves: all that standings need."""

    match: int
    board: int
    bot: int
    place: int
    score: int
    moves: int  # its own, not a stand-in's
    micros: int  # charged for them in all
    slowest_micros: int
    forfeit: int  # 0 for none, else 1 + the kind's index in FORFEIT_KINDS


SeatRow = tuple[int, ...]  # a SeatResult, or a plain tuple of its fields


def seat_results(record: MatchRecord) -> list[SeatResult]:
    times: list[list[int]] = [[] for _ in record.seats]
    for seat, micros in zip(record.movers, record.micros, strict=True):
        if micros is not None:
            times[seat].append(micros)
    forfeits = {forfeit.seat: 1 + FORFEIT_KINDS.index(forfeit.kind) for forfeit in record.forfeits}
    return [
        SeatResult(
            record.number,
            record.board,
            bot,
            record.places[seat],
            record.scores[seat],
            len(times[seat]),
            sum(times[seat]),
            max(times[seat], default=0),
            forfeits.get(seat, 0),
        )
        for seat, bot in enumerate(record.seats)
    ]
