"""Each kind of run, and the source of its matches."""

import pkgutil

from referee.runs.source import MatchSource
from referee.store.reader import Store

# By name, so that a command imports only the kind that it needs.
_SOURCES = {
    "run": "referee.runs.plain.matches:ScheduledMatches",
    "final": "referee.runs.plain.matches:ScheduledMatches",
    "compare": "referee.runs.compare.matches:PairedMatches",
    "gauntlet": "referee.runs.gauntlet.matches:GauntletMatches",
    "tune": "referee.runs.tune.matches:TuningMatches",
    "grade": "referee.runs.grade.matches:GradingMatches",
    # A league's own source needs its register. A stored league has no fixtures to work out again.
    "league": "referee.runs.source:MatchSource",
}


def source_for(store: Store) -> MatchSource:
    source: MatchSource = pkgutil.resolve_name(_SOURCES[store.plan.kind])(store)
    return source
