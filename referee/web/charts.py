"""The geometry of the rating chart and the heat map."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from referee.standings.ranking import Meetings, Row, Standings

SHADES = 10  # the style sheet has a class for each of 0 to this
MOST_TICKS = 5


class Axis:
    """One scale for all the ratings. A newcomer's huge interval is cut off rather than squash the rest."""

    def __init__(self, rows: Sequence[Row]) -> None:
        ratings = [0.0, *(row.rating for row in rows if row.rating is not None)]
        ends = [end for row in rows for end in (row.rating_low, row.rating_high) if end is not None]
        reach = max(max(ratings) - min(ratings), 200) / 2
        low = max(min(ratings + ends), min(ratings) - reach)
        high = min(max(ratings + ends), max(ratings) + reach)
        padding = max((high - low) * 0.05, 10)
        self.low, self.high = low - padding, high + padding

    def at(self, rating: float) -> str:
        return f"{min(max((rating - self.low) / (self.high - self.low), 0), 1):.1%}"

    @property
    def ticks(self) -> range:
        least = (self.high - self.low) / MOST_TICKS
        step = next(size * 10**power for power in range(9) for size in (1, 2, 5) if size * 10**power >= least)
        return range(math.ceil(self.low / step) * step, math.floor(self.high) + 1, step)


class Cell(NamedTuple):
    meetings: Meetings
    percent: int
    shade: int


def cell(meetings: Meetings) -> Cell | None:
    share = meetings.share
    return None if share is None else Cell(meetings, round(share * 100), round(share * SHADES))


def heat_rows(standings: Standings, most: int) -> Iterator[tuple[Row, list[Cell | None]]]:
    positions = range(min(most, len(standings.rows)))
    for one in positions:
        yield standings.rows[one], [cell(standings.meetings(one, other)) for other in positions]
