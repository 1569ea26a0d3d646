"""NEW against OLD, judged one board at a time from the two matches played on it."""

import itertools
import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

from referee.games import Part
from referee.records.match import MatchRecord
from referee.records.replay import Replay
from referee.records.settings import Settings
from referee.stats.sequential import ABOVE, BELOW, BettingTest, ForfeitTest, Risks

By = Literal["deal", "match"]
Requirement = Literal["better", "no-worse"]

WORST_BOARDS_KEPT = 5
DEFAULT_IDENTICAL_AFTER = 60


@dataclass(frozen=True)
class Question:
    """What a comparison must find out before it stops. By default: is NEW better, or worse?"""

    require: Requirement | None = None
    margin: float = 0.0  # how much worse per match still counts as no worse
    precision: float | None = None  # the widest interval to stop at
    strict: bool = False  # with `require`: NEW's first forfeit settles it


class FirstDifference(NamedTuple):
    """The first decision at which two matches on one board differ. A move is None for a forfeit."""

    at: int  # an index into NEW's moves
    seat: int
    new_move: str | None
    old_move: str | None


class Deal(NamedTuple):
    number: int  # from 1
    difference: float
    first_difference: FirstDifference  # within this deal


class Board(NamedTuple):
    number: int
    seat: int  # NEW's, and OLD's
    new_match: int
    old_match: int
    difference: float
    first_difference: FirstDifference
    costliest_deal: Deal | None = None  # None unless the game scores in deals
    forfeit_at: int | None = None  # NEW's


class Judged(NamedTuple):
    """All that a comparison needs of one board. Its plan stores these, so showing it replays no match."""

    difference: float
    risks: Risks
    parted: Literal["bots", "field"] | None  # who was the first to choose differently
    new_forfeit: str | None  # its kind
    old_forfeit: str | None
    field_forfeits: int


def find_first_difference(
    new: MatchRecord, old: MatchRecord, new_start: int = 0, old_start: int = 0
) -> FirstDifference | None:
    """Where two matches first differ, looking from these indices into their moves."""
    new_forfeits, old_forfeits = (
        {(forfeit.at - start, forfeit.seat) for forfeit in record.forfeits if forfeit.at >= start}
        for record, start in ((new, new_start), (old, old_start))
    )
    new_moves, old_moves = new.moves[new_start:], old.moves[old_start:]
    pairs = enumerate(zip(new_moves, old_moves, strict=False))
    splits = [(at, new.movers[new_start + at]) for at, (one, other) in pairs if one != other][:1]
    # A forfeit may come well before the stand-in first plays something else.
    shared = min(len(new_moves), len(old_moves))
    forfeits = sorted(forfeit for forfeit in new_forfeits ^ old_forfeits if forfeit[0] < shared)
    if not forfeits and not splits:
        return None
    at, seat = min(forfeits + splits, key=lambda found: found[0])
    return FirstDifference(
        new_start + at,
        seat,
        None if (at, seat) in new_forfeits else new_moves[at],
        None if (at, seat) in old_forfeits else old_moves[at],
    )


def margin(points: list[int], seat: int) -> int:
    """The seat's lead over the others' mean, times their number. As an integer, it has no rounding."""
    return points[seat] * len(points) - sum(points)


def score_span(players: int, score_range: tuple[int, int] | None) -> int:
    """The most by which two scores can differ, or two places if there is no range."""
    # A forfeit scores 0, whatever the game's range.
    return max(*score_range, 0) - min(*score_range, 0) if score_range else players - 1


def forfeit_index(record: MatchRecord, seat: int) -> int | None:
    return next((forfeit.at for forfeit in record.forfeits if forfeit.seat == seat), None)


def default_by(settings: Settings) -> By:
    return "deal" if settings.load_game().part_lead_range(settings.players) else "match"


class DealScorer:
    """The deals of a match, and how two matches on one board differ in each."""

    def __init__(self, settings: Settings) -> None:
        game, players = settings.load_game(), settings.players
        lead_range, score_range = game.part_lead_range(players), game.score_range(players)
        if lead_range is None:
            raise ValueError(f"{settings.game} does not score in deals")
        self._settings, self._sign = settings, game.sign
        self._span = score_span(players, score_range) if score_range else math.inf
        self.worst_lead, best_lead = lead_range
        self.bound = best_lead - self.worst_lead + 1e-9  # so that rounding never takes a deal past it

    def deals(self, record: MatchRecord) -> Sequence[Part]:
        return Replay(self._settings, record).finish().parts()

    def leads(self, record: MatchRecord, deals: Sequence[Part], seat: int) -> list[float] | None:
        """How far the seat is ahead of the others' mean, by deal. None if it forfeited."""
        if forfeit_index(record, seat) is not None:
            return None
        return [self._sign * margin(deal.points, seat) / (len(deal.points) - 1) for deal in deals]

    def risk(self, other: list[float]) -> float:
        """What a forfeit loses against these leads: the most that any way of playing could lose.

        That is the worst lead in each deal, but no more in all than a score's span, in a match that ends
        when it hurts most. So a forfeit cannot help, not even by ending a match sooner.
        """
        totals = enumerate(itertools.accumulate(other or [0.0]), 1)
        return round(max(total + min(-deals * self.worst_lead, self._span) for deals, total in totals), 8)

    def weigh(self, new: list[float] | None, old: list[float] | None) -> tuple[float, Risks]:
        """A board's difference, over the deals that both played, and its risks."""
        new_risk, old_risk = (None if other is None else self.risk(other) for other in (old, new))
        if new is None or old is None:
            return (old_risk or 0.0) - (new_risk or 0.0), (new_risk, old_risk)
        return round(sum(one - other for one, other in zip(new, old, strict=False)), 8), (new_risk, old_risk)

    def board(self, new: MatchRecord, old: MatchRecord, seat: int) -> tuple[float, Risks]:
        new_deals = self.deals(new)
        old_deals = new_deals if new.moves == old.moves else self.deals(old)
        return self.weigh(self.leads(new, new_deals, seat), self.leads(old, old_deals, seat))

    def costliest(self, new: MatchRecord, old: MatchRecord, seat: int) -> Deal | None:
        """The deal that cost NEW most, if any did. A forfeit's whole cost falls on its own deal."""
        new_deals, old_deals = self.deals(new), self.deals(old)
        leads = self.leads(new, new_deals, seat), self.leads(old, old_deals, seat)
        if (at := forfeit_index(new, seat)) is not None:
            cost, index = self.weigh(*leads)[0], sum(deal.first_move <= at for deal in new_deals) - 1
        else:
            pairs = enumerate(zip(leads[0] or [], leads[1] or [], strict=False))
            cost, index = min(((round(one - other, 8), deal) for deal, (one, other) in pairs), default=(0, 0))
        if cost >= 0 or index >= len(old_deals):  # OLD's match may have ended before NEW forfeited
            return None
        parted = find_first_difference(new, old, new_deals[index].first_move, old_deals[index].first_move)
        return parted and Deal(index + 1, cost, parted)


class Comparison:
    """Add pairs of matches, in the order of their boards, until it `is_settled`. `of` makes one."""

    def __init__(
        self,
        players: int,
        score_range: tuple[int, int] | None,
        identical_after: int,
        question: Question | None = None,
        scorer: DealScorer | None = None,
        by: By = "match",
        sign: int = 1,  # the game's
    ) -> None:
        # Without a range, points have no bound to bet on.
        self.measure: Literal["points", "places"] = "points" if score_range or by == "deal" else "places"
        self.by = by
        self.question = question or Question()
        self._span = score_span(players, score_range)  # a lead can be this much either way
        self.test = ForfeitTest(scorer.bound) if scorer and by == "deal" else BettingTest(2 * self._span)
        self.is_settled = False
        self.boards: list[Judged] = []
        self.worst_boards: list[Board] = []
        self.new_forfeits: Counter[str] = Counter()
        self.old_forfeits: Counter[str] = Counter()
        self.field_forfeits = 0
        self.boards_parted = 0  # where NEW and OLD chose differently
        self.boards_strayed = 0  # where a bot of the field did so first
        self._identical_after = identical_after
        self._scorer = scorer
        self._sign = sign

    @classmethod
    def of(
        cls,
        settings: Settings,
        by: By | None = None,
        identical_after: int = DEFAULT_IDENTICAL_AFTER,
        question: Question | None = None,
        scorer: DealScorer | None = None,
    ) -> Self:
        """For matches played with these settings. `by` is `default_by` unless it is given."""
        usual = default_by(settings)
        scorer = scorer or (DealScorer(settings) if "deal" in (by, usual) else None)
        game, players = settings.load_game(), settings.players
        return cls(
            players, game.score_range(players), identical_after, question, scorer, by or usual, game.sign
        )

    @property
    def matches(self) -> int:
        return 2 * self.test.samples

    @property
    def identical(self) -> bool:
        """Whether they never chose differently. A board on which the field differed first does not count."""
        alike = self.matches - 2 * self.boards_strayed
        enough = alike >= self._identical_after or alike == self.matches > 0
        parted = self.boards_parted or self.new_forfeits.total() != self.old_forfeits.total()
        return enough and not parted and self.test.verdict == "undecided"

    @property
    def forfeit_problem(self) -> Literal["most", "more"] | None:
        """Whether NEW forfeited most of its matches, or else more of them than OLD did."""
        forfeits = self.new_forfeits.total()
        if 2 * forfeits > self.test.samples:
            return "most"
        return "more" if forfeits > self.old_forfeits.total() else None

    @property
    def requirement_met(self) -> bool | None:
        """None if nothing is required. A requirement that is still open is not met."""
        if self.question.require is None:
            return None
        if self.forfeit_problem == "most":  # two broken versions are equal, but neither may pass
            return False
        if self._is_surely_identical:
            return self.question.require == "no-worse"
        return self.test.shows(ABOVE, self._pass_mark)

    @property
    def requirement_refuted(self) -> bool:
        if self.question.require is None:
            return False
        if self.forfeit_problem == "most" and self.matches >= min(
            self._identical_after, DEFAULT_IDENTICAL_AFTER
        ):
            return True
        if self._is_surely_identical:
            return self.question.require == "better"
        return self.test.shows(BELOW, self._pass_mark)

    @property
    def _pass_mark(self) -> float:
        """The mean difference that NEW must be above. The margin allows weaker play, but no new forfeits."""
        has_margin = self.question.require == "no-worse" and not self.forfeit_problem
        return -self.question.margin if has_margin else 0

    @property
    def is_precise(self) -> bool:
        """Whether the interval is within half of the asked precision on each side of the mean."""
        if self.question.precision is None:
            return True
        mean, reach = self.test.mean, self.question.precision / 2
        return self.test.shows(ABOVE, mean - reach) and self.test.shows(BELOW, mean + reach)

    @property
    def _is_surely_identical(self) -> bool:
        return self.matches >= self._identical_after and self.identical

    def add(self, new: MatchRecord, old: MatchRecord, seat: int) -> None:
        """Judge one more board, on which both sat in `seat`."""
        self.count([self.weigh(new, old, seat)])
        self.keep_if_among_worst(new, old, seat, self.boards[-1].difference)

    def weigh(self, new: MatchRecord, old: MatchRecord, seat: int) -> Judged:
        kinds = [next((one.kind for one in each.forfeits if one.seat == seat), None) for each in (new, old)]
        if self._scorer and self.by == "deal":
            difference, risks = self._scorer.board(new, old, seat)
        else:
            new_margin = self.match_margin(new.scores, new.places, seat, bool(kinds[0]))
            old_margin = self.match_margin(old.scores, old.places, seat, bool(kinds[1]))
            difference, risks = (new_margin - old_margin) / (len(new.seats) - 1), (None, None)
        first = find_first_difference(new, old)
        in_field = sum(forfeit.seat != seat for forfeit in (*new.forfeits, *old.forfeits))
        parted: Literal["bots", "field"] | None = first and ("bots" if first.seat == seat else "field")
        return Judged(difference, risks, parted, kinds[0], kinds[1], in_field)

    def count(self, boards: Sequence[Judged]) -> None:
        """Add boards, of which only the last may settle the question."""
        for board in boards:
            self.boards.append(board)
            self.test.add(board.difference, board.risks)
            self.new_forfeits.update(filter(None, [board.new_forfeit]))
            self.old_forfeits.update(filter(None, [board.old_forfeit]))
            self.field_forfeits += board.field_forfeits
            self.boards_parted += board.parted == "bots"
            self.boards_strayed += board.parted == "field"
        fails_strict = bool(self.question.require and self.question.strict and self.new_forfeits)
        self.is_settled = (
            fails_strict or self._is_surely_identical or (self._is_answered() and self.is_precise)
        )

    def match_margin(self, scores: list[int], places: list[int], seat: int, forfeited: bool) -> int:
        """The seat's `margin` in a whole match, in this comparison's measure.

        A forfeit has the worst that there can be. Its score of 0 could help it: the stand-in may take
        points from the others, and in some games 0 is a good score.
        """
        if forfeited:
            return -self._span * (len(scores) - 1)
        return self._sign * margin(scores, seat) if self.measure == "points" else -margin(places, seat)

    def _is_answered(self) -> bool:
        if self.question.require:
            return self.requirement_met or self.requirement_refuted
        return self.question.precision is not None or self.test.verdict != "undecided"

    def keep_if_among_worst(self, new: MatchRecord, old: MatchRecord, seat: int, difference: float) -> None:
        worst = self.worst_boards
        is_among = difference < (worst[-1].difference if len(worst) == WORST_BOARDS_KEPT else 0)
        if not is_among or not (parted := find_first_difference(new, old)):
            return
        deal = self._scorer.costliest(new, old, seat) if self._scorer else None
        forfeit_at = forfeit_index(new, seat)
        worst.append(Board(new.board, seat, new.number, old.number, difference, parted, deal, forfeit_at))
        worst.sort(key=lambda board: board.difference)
        del worst[WORST_BOARDS_KEPT:]


class Interval(NamedTuple):
    """The mean difference and its 95% interval, as they stood after this many matches."""

    matches: int
    difference: float
    low: float
    high: float


@dataclass(frozen=True)
class ComparisonResult:
    """A stored comparison, finished or not."""

    comparison: Comparison
    new: str
    old: str
    field: Sequence[str]  # the opponents' names
    players: int
    played: int  # matches stored, judged or not
    is_over: bool  # it is settled, or has no match left to play
    history: Callable[[], Sequence[Interval]] = list  # only a page needs it
