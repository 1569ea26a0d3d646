"""Seat results written out by hand."""

from referee.records.entrant import Entrant
from referee.records.match import SeatResult
from referee.runs.result import Result, write
from referee.stats.ranking import build_standings


def entrants(names, version=None):
    return [Entrant(bot, name, "file", name, name, f"{bot:064x}", version) for bot, name in enumerate(names)]


def results(matches, set_size=1):
    """Each match is {bot: place}."""
    for index, places in enumerate(matches):
        for bot, place in places.items():
            yield SeatResult(index + 1, index // set_size + 1, bot, place, 100 - 10 * place, 10, 5000, 900, 0)


def standings(names, matches, set_size=1, exclude=()):
    return build_standings("game", entrants(names), results(matches, set_size), exclude)


def in_order(*bots):
    return {bot: place for place, bot in enumerate(bots, start=1)}


class _Table(Result):
    legend = ""

    def __init__(self, standings, statistics):
        self.standings, self.statistics = standings, statistics


def render(standings, format, *, head_to_head=False, statistics=None):
    return write(
        _Table(standings, statistics), format, head_to_head=head_to_head, stats=statistics is not None
    )
