"""A plain run: every bot against every other."""

from dataclasses import dataclass

from referee.store.plans import Plan


@dataclass(frozen=True, kw_only=True)
class RunPlan(Plan):
    kind = "run"
    strict: bool = False
