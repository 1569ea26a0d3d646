"""Is NEW better than OLD?"""

from dataclasses import dataclass
from typing import Literal

from referee.stats.comparison import Judged
from referee.store.plans import Plan


@dataclass(frozen=True, kw_only=True)
class ComparePlan(Plan):
    kind = "compare"
    identical_after: int
    by: Literal["deal", "match"] = "match"
    require: Literal["better", "no-worse"] | None = None
    margin: float = 1.0
    precision: float | None = None
    strict: bool = False
    # The boards so far, so that showing them replays no match. `verify` works them out again.
    judged: tuple[Judged, ...] = ()
