"""Is NEW better than OLD?"""

from dataclasses import dataclass
from typing import Literal

from referee.store.plans import Plan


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
