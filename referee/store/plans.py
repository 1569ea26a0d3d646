"""What a run set out to do. Each kind of run has a plan of its own, which is stored as JSON.

A field that is added later needs a default, and that default must mean what older runs did.
"""

from dataclasses import dataclass
from typing import ClassVar


@dataclass(frozen=True, kw_only=True)
class Plan:
    kind: ClassVar[str]  # stored, so it never changes
    matches: int = 0  # the most that it plays. A league has no end
    # Every match up to this one is stored, so `verify` can tell a removed match from an unplayed one.
    complete_to: int = 0


@dataclass(frozen=True, kw_only=True)
class LeaguePlan(Plan):
    kind = "league"
