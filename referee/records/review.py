"""A review of one bot, as data."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Finding:
    """A decision that had a better move."""

    match: int
    seat: int
    at: int  # an index into the match's moves, so also the number of moves before it
    deal: int | None  # from 1; None in a game that is not scored in parts
    move: str
    better: str
    cost: float  # in the seat's own points
    low: float  # the 95% interval of `cost`
    high: float
    position: list[str]  # what the seat saw, as lines


@dataclass(frozen=True, slots=True)
class Pattern:
    """How often each outcome came in one situation, for the bot and for its opponents."""

    by: str
    value: int
    bot: dict[str, int]
    field: dict[str, int]


@dataclass(frozen=True, slots=True)
class Patterns:
    matches: int
    rows: list[Pattern]
    weakness: str | None
    statistics: dict[str, dict[str, float | None]]  # by name, then "bot" or "field": the mean per match


@dataclass(frozen=True, slots=True)
class Review:
    bot: str
    bot_id: int
    version: int | None
    game: str
    match: int | None  # if only one was asked for
    matches: int  # that it played, or 1
    patterns: Patterns
    play_outs: str | None  # whose they are; None if the game has no tracker
    decisions: int  # that had a choice, and were reviewed
    complete: bool  # False if the time ended before the decisions did
    costliest: list[Finding]
    bias: float = 0.0  # what the play-outs may put between two equal moves


def share(counts: dict[str, int], outcome: str) -> str:
    """`43%`, or `-` if there are no cases."""
    total = sum(counts.values())
    return f"{counts[outcome] / total:.0%}" if total else "-"
