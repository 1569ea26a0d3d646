"""The geometry of the charts and the heat map."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from referee.stats.comparison import Interval
from referee.stats.ranking import Meetings, Row, Standings

SHADES = 10  # the style sheet has a class for each of 0 to this
MOST_TICKS = 5


class Axis:
    """A scale from `low` to `high`. What lies beyond it is drawn at its end."""

    def __init__(self, low: float, high: float, *, whole: bool = False) -> None:
        self.low, self.high = low, high if high > low else low + 1
        least = max((self.high - self.low) / MOST_TICKS, whole)
        unit = 10.0 ** math.floor(math.log10(least))
        step = next(size * unit for size in (1, 2, 5, 10) if size * unit >= least)
        self.ticks = [n * step for n in range(math.ceil(self.low / step), math.floor(self.high / step) + 1)]

    def percent(self, value: float) -> float:
        return round(100 * min(max((value - self.low) / (self.high - self.low), 0), 1), 1)

    def at(self, value: float) -> str:
        return f"{self.percent(value)}%"

    def down(self, value: float) -> str:
        """From the top of a chart."""
        return f"{100 - self.percent(value):.1f}%"


def axis_around(middles: Iterable[float | None], ends: Iterable[float | None], least_span: float) -> Axis:
    """One scale for many intervals, and 0. A very wide interval is cut off, or it would squash the rest."""
    inner = [0.0, *(value for value in middles if value is not None)]
    outer = [*inner, *(value for value in ends if value is not None)]
    reach = max(max(inner) - min(inner), least_span) / 2
    low, high = max(min(outer), min(inner) - reach), min(max(outer), max(inner) + reach)
    padding = max(high - low, least_span / 4) * 0.05
    return Axis(low - padding, high + padding)


def rating_axis(rows: Sequence[Row]) -> Axis:
    ends = (end for row in rows for end in (row.rating_low, row.rating_high))
    return axis_around((row.rating for row in rows), ends, 200)


class Chart(NamedTuple):
    """A line, with a band around it or dots beside it. Each is a list of (x, y)."""

    x: Axis
    y: Axis
    line: Sequence[tuple[float, float]]
    band: Sequence[tuple[float, float]] = ()
    dots: Sequence[tuple[float, float]] = ()

    def points(self, points: Sequence[tuple[float, float]]) -> str:
        """For an SVG shape in a box of 100 by 100."""
        return " ".join(f"{self.x.percent(x)},{100 - self.y.percent(y):.1f}" for x, y in points)


def interval_chart(history: Sequence[Interval]) -> Chart | None:
    """A comparison's interval as the matches came in. The scale suits the last one."""
    if len(history) < 2:
        return None
    last = history[-1]
    width = max(last.high - last.low, 0.01)
    y = Axis(min(last.low - width, -width / 4), max(last.high + width, width / 4))
    band = [(one.matches, one.high) for one in history] + [(one.matches, one.low) for one in history[::-1]]
    line = [(one.matches, one.difference) for one in history]
    return Chart(Axis(0, last.matches, whole=True), y, line, band)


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
