"""A stream of seat results, reduced to sums whose size does not depend on the number of matches."""

import struct
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, starmap
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from referee.records.match import FORFEIT_KINDS, SeatResult, SeatRow

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]

CHUNK_ROWS = 2048
FIELDS = len(SeatResult._fields)


def bundle_count(bots: int) -> int:
    """Fewer for many bots, as each holds a count for every pair. Prime, so no schedule keeps step with it."""
    return 251 if bots <= 64 else 127 if bots <= 150 else 61 if bots <= 400 else 31


def as_array(results: Iterable[SeatRow]) -> Ints:
    """Packing is quicker than numpy's own ways of reading tuples."""
    try:
        packed = b"".join(starmap(struct.Struct(f"{FIELDS}q").pack, results))
    except struct.error as error:
        raise ValueError(f"a result is not whole numbers: {error}") from None
    return np.frombuffer(packed, np.int64).reshape(-1, FIELDS)


class SeatColumns(NamedTuple):
    """Results in the form that `Store.seat_columns` gives."""

    blocks: Iterable[Sequence[str]]


Results = Iterable[SeatRow] | SeatColumns


def whole_matches(results: Results) -> Iterator[Ints]:
    """The results as arrays with a row for each seat, never splitting the seats of one match."""
    if isinstance(results, SeatColumns):
        yield from (np.loadtxt(block, np.int64, delimiter=",", ndmin=2).T for block in results.blocks)
        return
    stream = iter(results)
    held = np.empty((0, FIELDS), np.int64)
    while (fresh := as_array(islice(stream, CHUNK_ROWS))).size:
        rows = np.concatenate([held, fresh])
        last = rows[:, 0] == rows[-1, 0]
        held = rows[last]
        yield rows[~last]
    yield held


class Tally:
    """Sums for the bots with these ids, indexed in that order. Any other bot's seats are passed over.

    Intervals need to know how results vary from set to set. So each set falls into a bundle, by its
    board, and the sums that the fit needs are kept a bundle. Bundles are as independent as sets are.
    """

    def __init__(self, ids: Sequence[int], results: Results) -> None:
        bots = self.bots = len(ids)
        self.bundles = bundle_count(bots)
        self.total_matches = 0
        self.total_decisions = 0

        self.matches, self.wins, self.places, self.scores = np.zeros((4, bots), np.int64)
        self.moves, self.micros, self.slowest_micros = np.zeros((3, bots), np.int64)
        self.forfeits = np.zeros((bots, 1 + len(FORFEIT_KINDS)), np.int64)  # by SeatResult.forfeit, from 1
        self.ahead = np.zeros((bots, bots), np.int64)
        self.tied = np.zeros((bots, bots), np.int64)
        self.bundle_points = np.zeros((self.bundles, bots))  # opponents left behind; a tie is a half
        self._bundle_meetings = np.zeros((self.bundles, bots * (bots - 1) // 2), np.int32)
        self._pairs = np.tril_indices(bots, -1)

        self._ids = np.array(ids, np.int64)
        for rows in whole_matches(results):
            self._add(rows)

    def bundle_meetings(self, bundles: Ints) -> Floats:
        """For each of these bundles, how often each bot met each other."""
        meetings = np.zeros((len(bundles), self.bots, self.bots))
        meetings[:, *self._pairs] = self._bundle_meetings[bundles]
        return meetings + meetings.swapaxes(1, 2)

    def _add(self, rows: Ints) -> None:
        match, _, bot_id, _, _, moves, *_ = rows.T
        self.total_matches += int(np.count_nonzero(np.diff(match))) + (len(rows) > 0)
        self.total_decisions += int(moves.sum())
        if not self.bots:
            return
        index_of = np.full(self._ids.max() + 2, -1)  # its last cell stands for every other id
        index_of[self._ids] = np.arange(self.bots)
        bot = index_of[bot_id.clip(-1, len(index_of) - 1)]
        if bot.min(initial=0) < 0:
            rows, bot = rows[bot >= 0], bot[bot >= 0]
        match, board, _, place, score, moves, micros, slowest, forfeit = rows.T
        bundle = board % self.bundles

        np.add.at(self.matches, bot, 1)
        np.add.at(self.wins, bot[place == 1], 1)
        np.add.at(self.places, bot, place)
        np.add.at(self.scores, bot, score)
        np.add.at(self.moves, bot, moves)
        np.add.at(self.micros, bot, micros)
        np.maximum.at(self.slowest_micros, bot, slowest)
        np.add.at(self.forfeits, (bot[forfeit != 0], forfeit[forfeit != 0]), 1)

        apart = 1
        while (first := np.flatnonzero(match[:-apart] == match[apart:])).size:
            first = first[bot[first] != bot[first + apart]]
            second = first + apart
            lead = np.sign(place[second] - place[first])
            self._add_meetings(bundle[first], bot[first], bot[second], lead)
            apart += 1

    def _add_meetings(self, bundle: Ints, one: Ints, other: Ints, lead: Ints) -> None:
        """`lead` is 1 where `one` finished ahead of `other`, 0 for a tie, and -1 where behind."""
        for bot, opponent, outcome in ((one, other, lead), (other, one, -lead)):
            cell = bot * self.bots + opponent
            np.add.at(self.ahead.reshape(-1), cell, outcome.clip(min=0))
            np.add.at(self.tied.reshape(-1), cell[outcome == 0], 1)
            np.add.at(self.bundle_points.reshape(-1), bundle * self.bots + bot, (outcome + 1) / 2)
        high, low = np.maximum(one, other), np.minimum(one, other)
        cell = bundle * self._bundle_meetings.shape[1] + high * (high - 1) // 2 + low
        np.add.at(self._bundle_meetings.reshape(-1), cell, np.int32(1))
