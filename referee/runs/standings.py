"""The standings of a stored run."""

from collections import defaultdict
from collections.abc import Collection

from referee.errors import BadInput, suggest
from referee.output.standings_data import Statistics
from referee.stats.ranking import Standings, build_standings
from referee.stats.tally import SeatColumns
from referee.store.database import decoding
from referee.store.reader import Store
from referee.text import printable


def standings_of(store: Store, exclude_names: Collection[str] = (), last: int | None = None) -> Standings:
    """Without the bots of these names, and without a league's old versions and removed teams.

    With `last`, later matches are left out.
    """
    entrants = store.entrants()
    names = dict.fromkeys(entrant.name for entrant in entrants)
    for name in exclude_names:
        if name not in names:
            raise BadInput(printable(f"{store.folder} has no bot named {name!r}. {suggest(name, names)}"))
    left_out = store.retired() | {entrant.id for entrant in entrants if entrant.name in exclude_names}
    with decoding(store.path):
        return build_standings(store.settings.game, entrants, SeatColumns(store.seat_columns(last)), left_out)


def statistics_of(store: Store, last: int | None = None) -> Statistics:
    totals: defaultdict[int, dict[str, int]] = defaultdict(dict)
    with decoding(store.path):
        for bot, figures in store.statistics(last):
            total = totals[bot]
            for name, number in dict(figures).items():
                total[name] = total.get(name, 0) + number
    return dict(totals)
