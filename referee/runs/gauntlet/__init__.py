"""One bot against each of the others."""

from referee.runs.plain import RunPlan


class GauntletPlan(RunPlan):
    kind = "gauntlet"
