"""Each kind of run, and the source of its matches."""

import pkgutil

from referee.runs.source import MatchSource
from referee.store.reader import Store

# By name, so that a command imports only the kind that it needs.
_SOURCES = {
    "run": "referee.runs.plain:ScheduledMatches",
    "final": "referee.runs.plain:ScheduledMatches",
    "compare": "referee.runs.compare:PairedMatches",
    "gauntlet": "referee.runs.gauntlet:GauntletMatches",
    "tune": "referee.runs.tune:TuningMatches",
    "grade": "referee.runs.grade:GradingMatches",
    # A league's own source needs its register. A stored league has no fixtures to work out again.
    "league": "referee.runs.source:MatchSource",
}


def source_for(store: Store) -> MatchSource:
    source: MatchSource = pkgutil.resolve_name(_SOURCES[store.plan.kind])(store)
    return source
