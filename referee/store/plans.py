"""What a run set out to do. Each kind of run has a plan of its own, which is stored as JSON.

A field that is added later needs a default, and that default must mean what older runs did.
"""

from dataclasses import asdict, dataclass, field
from typing import Any, ClassVar, Literal


@dataclass(frozen=True, kw_only=True)
class Plan:
    kind: ClassVar[str]  # stored, so it never changes
    matches: int  # the most that it plays
    # Every match up to this one is stored, so `verify` can tell a removed match from an unplayed one.
    complete_to: int = 0

    def to_data(self) -> dict[str, Any]:
        return asdict(self)

    @property
    def sharing_warning(self) -> str | None:
        """For whoever is about to show this run's matches to others."""
        return None


@dataclass(frozen=True, kw_only=True)
class RunPlan(Plan):
    kind = "run"
    strict: bool = False


@dataclass(frozen=True, kw_only=True)
class ComparePlan(Plan):
    kind = "compare"
    identical_after: int
    by: Literal["deal", "match"] = "match"
    require: Literal["better", "no-worse"] | None = None
    margin: float = 1.0
    precision: float | None = None
    forfeit_is_worst: bool = True  # by match; else a forfeit counts with its score of 0
    strict: bool = False


@dataclass(frozen=True, kw_only=True)
class GauntletPlan(Plan):
    kind = "gauntlet"
    strict: bool = False


@dataclass(frozen=True, kw_only=True)
class TunePlan(Plan):
    kind = "tune"
    parameters: list[dict[str, Any]]  # name, low, high and start
    opponents: int
    probe_boards: int
    rounds: int
    population: int  # candidates in a round
    round_boards: int
    by: Literal["deal", "match"]  # of the comparison at the end


@dataclass(frozen=True, kw_only=True)
class LeaguePlan(Plan):
    kind = "league"
    matches: int = 0  # a league has no end


@dataclass(frozen=True, kw_only=True)
class FinalPlan(Plan):
    kind = "final"
    # Every invited team and what became of it, so that the final stands alone. A public copy has none.
    teams: list[dict[str, Any]] = field(default_factory=list)
    league: str | None = None  # its league's folder, to name in the command that publishes it


@dataclass(frozen=True, kw_only=True)
class GradePlan(Plan):
    """Its first bots are the baselines, then come their copies that fill the tables, then the entries."""

    kind = "grade"
    boards: int = 400  # the most matches of one entry
    baselines: int
    by: Literal["deal", "match"]
    identical_after: int
    teams: list[dict[str, Any]]  # as in a final, each with the id of its `bot`, or None
    # Those that are over, so that showing them replays no match. `verify` works them out again.
    verdicts: list[dict[str, Any]] = field(default_factory=list)
    revealed: bool = False  # a public copy was made, so the boards are no longer secret
    # A public copy has neither of these.
    league_seed_hash: str | None = None
    entries: dict[str, int] = field(default_factory=dict)  # by a bot's id, its id in the league

    @property
    def sharing_warning(self) -> str | None:
        if self.revealed:
            return None
        return "Keep this from the teams: it shows the cards that a late entry of this grading would play."


def read_plan(kind: str, data: dict[str, Any]) -> Plan:
    return {plan.kind: plan for plan in Plan.__subclasses__()}[kind](**data)
