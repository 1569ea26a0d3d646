"""Entries against fixed baselines: the test of `compare` for each pair, and the label that each reaches."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from referee.games import Part
from referee.records.entrant import Entrant
from referee.records.match import MatchRecord
from referee.records.settings import Settings
from referee.stats.comparison import By, Comparison, DealScorer
from referee.stats.sequential import Verdict


class Pair(NamedTuple):
    """Two bots' ids. `old` is a baseline, and `new` is an entry or another baseline."""

    new: int
    old: int


@dataclass(frozen=True)
class PairResult:
    verdict: Verdict
    difference: float  # per match
    low: float | None  # None if they are identical, or no board is judged
    high: float | None
    matches: int  # judged, of each of the two
    identical: bool
    settled: bool  # more matches would not be played, whatever the limit
    forfeits: dict[str, int]  # of `new` in those matches, by kind

    def agrees_with(self, other: "PairResult | None") -> bool:
        """Equal, but for the figures' last digits, which another machine may round differently."""
        if other is None:
            return False
        limits = ((self.low, other.low), (self.high, other.high), (self.difference, other.difference))
        close = all(a == b or (a is not None and b is not None and abs(a - b) < 1e-4) for a, b in limits)
        return close and replace(self, low=other.low, high=other.high, difference=other.difference) == other


@dataclass(frozen=True)
class Baseline:
    label: str
    bot: Entrant
    forfeits: int  # in any seat


@dataclass(frozen=True)
class TeamGrade:
    team: str
    status: str  # as in a final's gradebook
    bot: Entrant | None  # None unless it has an entry in play
    results: dict[str, PairResult]  # by label, the weakest baseline first
    is_finished: bool
    roll: Mapping[str, Any]  # what the league said of it: version, received, deadline, alias, details

    @property
    def reached(self) -> str | None:
        """The label of the strongest baseline that it is shown to be better than."""
        beaten = [label for label, result in self.results.items() if result.verdict == "better"]
        return beaten[-1] if beaten else None

    @property
    def matches(self) -> int:
        return max((result.matches for result in self.results.values()), default=0)

    @property
    def forfeits(self) -> Counter[str]:
        """By kind, in the matches that were judged."""
        longest = max(self.results.values(), key=lambda result: result.matches, default=None)
        return Counter(longest.forfeits if longest else {})


@dataclass(frozen=True)
class Grading:
    """A stored grading, finished or not."""

    baselines: list[Baseline]  # the weakest first
    teams: list[TeamGrade]  # as they were invited
    too_close: list[tuple[str, str]]  # labels of baselines that the test could not tell apart
    measure: str  # points or places
    max_matches: int  # of one entry
    played: int  # matches stored
    is_finished: bool


class GradeComparison(Comparison):
    """A comparison that gives its result as a `PairResult`."""

    def result(self) -> PairResult:
        test = self.test
        low, high = (None if self.identical else test.interval()) or (None, None)
        forfeits = dict(self.new_forfeits)
        return PairResult(
            test.verdict, test.mean, low, high, test.samples, self.identical, self.is_settled, forfeits
        )


class _RememberingScorer(DealScorer):
    """Replays a match once, however many pairs it counts for."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.known: dict[int, Sequence[Part]] = {}

    def deals(self, record: MatchRecord) -> Sequence[Part]:
        if record.number not in self.known:
            self.known[record.number] = super().deals(record)
        return self.known[record.number]


class Grader:
    """Judges each pair on boards 1, 2, 3 and so on, so the order in which matches finish cannot matter."""

    def __init__(
        self,
        settings: Settings,
        by: By,
        identical_after: int,
        boards: int,
        pairs: Iterable[Pair],
        test: type[GradeComparison],
    ) -> None:
        self._scorer = _RememberingScorer(settings) if by == "deal" else None
        self._boards = boards
        self.open = {pair: test.of(settings, by, identical_after, scorer=self._scorer) for pair in pairs}
        self.over: dict[Pair, PairResult] = {}
        self._baselines = {pair.old for pair in self.open}
        self._records: dict[tuple[int, int], MatchRecord] = {}  # by bot and board

    def hear(self, bot: int, record: MatchRecord) -> None:
        """Take a match in which this bot had the graded seat."""
        pairs = [pair for pair in self.open if bot in pair]
        if pairs:
            self._records[bot, record.board] = record
        for pair in pairs:
            self._judge(pair)

    def _judge(self, pair: Pair) -> None:
        comparison = self.open[pair]
        while pair in self.open:
            board = comparison.test.samples + 1
            new, old = self._records.get((pair.new, board)), self._records.get((pair.old, board))
            if new is None or old is None:
                return
            comparison.add(new, old, new.seats.index(pair.new))
            if comparison.is_settled or board >= self._boards:
                self.over[pair] = self.open.pop(pair).result()
            self._forget_if_judged(pair.new, board)

    def _forget_if_judged(self, bot: int, board: int) -> None:
        """A class's matches would not all fit in memory."""
        if bot in self._baselines:
            return
        if all(test.test.samples >= board for pair, test in self.open.items() if pair.new == bot):
            record = self._records.pop((bot, board))
            if self._scorer:
                self._scorer.known.pop(record.number, None)


def weakest_first(baselines: Sequence[int], results: Mapping[Pair, PairResult]) -> list[int]:
    """By how many of the others each is ahead of. Only a tie leaves them in the order given."""
    ahead = Counter(
        pair.new if result.difference > 0 else pair.old
        for pair, result in results.items()
        if pair.new in baselines and result.difference
    )
    return sorted(baselines, key=lambda bot: ahead[bot])
