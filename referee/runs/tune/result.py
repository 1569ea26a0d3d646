"""What a tuning run has found: the best values, and the variables that do nothing or do harm."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from referee.records.match import MatchRecord
from referee.runs.tune.cma import Parameter, Values
from referee.stats.comparison import ComparisonResult, find_first_difference, forfeit_index


class Candidate(NamedTuple):
    """One set of values, and how it did on the boards of its round."""

    values: Values
    score: float  # its mean lead over the other seats
    matches: int
    forfeits: list[tuple[int, str]]  # each one's match and kind


class FinishedRound(NamedTuple):
    matches: int  # played in the whole run by its end
    candidates: list[Candidate]
    estimate: Values  # of the best values, after this round


class BadRange(NamedTuple):
    """Values of one variable at which every candidate forfeited."""

    name: str
    low: float
    high: float


@dataclass(frozen=True)
class TuningResult:
    parameters: list[Parameter]
    matches: int
    is_over: bool
    probe_boards: int
    probes: list[Candidate]  # the start, then each variable at LOW and HIGH; empty until all are played
    ignored: list[str]  # variables that changed no move in the probes
    planned_rounds: int
    rounds: list[FinishedRound]
    start: Values  # these two lack any variable that is left to the bot's own default
    best: Values  # so far
    spec: str  # names the bot with the best values
    confirmation: ComparisonResult | None  # best against start, once the search has ended

    @property
    def candidates(self) -> list[Candidate]:
        return self.probes + [candidate for finished in self.rounds for candidate in finished.candidates]

    @property
    def gained(self) -> bool:
        return self.confirmation is not None and self.confirmation.comparison.test.verdict == "better"


def always_forfeited(candidates: Sequence[Candidate]) -> bool:
    return bool(candidates) and all(len(candidate.forfeits) == candidate.matches for candidate in candidates)


def changes_no_move(pairs: Iterable[tuple[MatchRecord, MatchRecord, int]]) -> bool:
    """Whether two variants never chose differently. Each pair is their matches on a board, and their seat."""
    whole_matches = 0
    for one, other, seat in pairs:
        parted = find_first_difference(one, other)
        if parted and parted.seat == seat:
            return False
        whole_matches += not parted and forfeit_index(one, seat) is None
    return whole_matches > 0


def bad_ranges(parameters: Sequence[Parameter], candidates: Sequence[Candidate]) -> list[BadRange]:
    """A few ranges that hold candidates that forfeited, and none that did not. The fullest comes first."""
    unexplained = [candidate.values for candidate in candidates if candidate.forfeits]
    clean = [candidate.values for candidate in candidates if not candidate.forfeits]
    ranges: list[BadRange] = []
    while clean and len(ranges) < 2 * len(parameters):
        # Those between the same two clean values of a variable belong together.
        groups: dict[tuple[str, int], list[Values]] = {}
        for name, *_ in parameters:
            safe = [values[name] for values in clean if name in values]
            for values in unexplained:
                if name in values and values[name] not in safe:
                    below = sum(value < values[name] for value in safe)
                    groups.setdefault((name, -1 if below == len(safe) else below), []).append(values)
        # One candidate alone shows nothing, unless it lies beyond every clean one.
        telling = {key: group for key, group in groups.items() if len(group) > 2 or key[1] in (0, -1)}
        if not telling:
            break
        (name, _), group = max(telling.items(), key=lambda item: len(item[1]))
        ranges.append(BadRange(name, *(end(values[name] for values in group) for end in (min, max))))
        unexplained = [values for values in unexplained if values not in group]
    return ranges
