"""Searching for a bot's best numbers."""

from dataclasses import dataclass
from typing import Any, Literal

from referee.store.plans import Plan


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
