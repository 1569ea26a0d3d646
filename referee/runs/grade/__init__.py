"""Entries against fixed baselines."""

from dataclasses import dataclass, field
from typing import Any, Literal

from referee.store.plans import Plan


@dataclass(frozen=True, kw_only=True)
class GradePlan(Plan):
    """Its first bots are the baselines, then come their copies that fill the tables, then the entries."""

    kind = "grade"
    matches: int = 0  # `boards` is its limit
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
