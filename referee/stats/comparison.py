"""NEW against OLD, judged one board at a time from the two matches played on it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

from referee.games import Part
from referee.records.match import MatchRecord
from referee.records.replay import Replay
from referee.records.settings import Settings
from referee.stats.sequential import ABOVE, BELOW, BettingTest, DealTest

By = Literal["deal", "match"]
Requirement = Literal["better", "no-worse"]

WORST_BOARDS_KEPT = 5
DEFAULT_IDENTICAL_AFTER = 60
DEFAULT_MARGIN = 1.0


@dataclass(frozen=True)
class Question:
    """What a comparison must find out before it stops. By default: is NEW better, or worse?"""

    require: Requirement | None = None
    margin: float = DEFAULT_MARGIN  # how much worse per match still counts as no worse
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
        lead_range = settings.load_game().part_lead_range(settings.players)
        if lead_range is None:
            raise ValueError(f"{settings.game} does not score in deals")
        self._settings = settings
        self._worst_lead, best_lead = lead_range
        self.bound = best_lead - self._worst_lead + 1e-9  # so that rounding never takes a deal past it

    def deals(self, record: MatchRecord) -> Sequence[Part]:
        return Replay(self._settings, record).finish().parts()

    def leads(self, record: MatchRecord, deals: Sequence[Part], seat: int) -> list[float] | None:
        """The seat's points less the others' mean, by deal. None if it forfeited."""
        if forfeit_index(record, seat) is not None:
            return None
        return [margin(deal.points, seat) / (len(deal.points) - 1) for deal in deals]

    def differences(self, new: list[float] | None, old: list[float] | None) -> list[float]:
        """In the deals that both played. A bot that forfeited has the worst lead in each of the other's.

        No way of playing does worse than that, so a forfeit cannot help, not even by ending a match sooner.
        """
        worst = [self._worst_lead] * len(new or old or [0])
        return [round(one - other, 10) for one, other in zip(new or worst, old or worst, strict=False)]

    def board(self, new: MatchRecord, old: MatchRecord, seat: int) -> list[float]:
        """The differences in the deals of one board."""
        new_deals = self.deals(new)
        old_deals = new_deals if new.moves == old.moves else self.deals(old)
        return self.differences(self.leads(new, new_deals, seat), self.leads(old, old_deals, seat))

    def costliest(self, new: MatchRecord, old: MatchRecord, seat: int) -> Deal | None:
        """The deal that cost NEW most, if any did. A forfeit's whole cost falls on its own deal."""
        new_deals, old_deals = self.deals(new), self.deals(old)
        costs = self.differences(self.leads(new, new_deals, seat), self.leads(old, old_deals, seat))
        if (forfeit_at := forfeit_index(new, seat)) is None:
            index, cost = costs.index(min(costs)), min(costs)
        else:
            index, cost = sum(deal.first_move <= forfeit_at for deal in new_deals) - 1, sum(costs)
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
        forfeit_is_worst: bool = True,
    ) -> None:
        # Without a range, points have no bound to bet on.
        self.measure: Literal["points", "places"] = "points" if score_range or by == "deal" else "places"
        self.by = by
        self.question = question or Question()
        self._span = score_span(players, score_range)  # a lead can be this much either way
        self.test = DealTest(scorer.bound) if scorer and by == "deal" else BettingTest(2 * self._span)
        self.is_settled = False
        self.worst_boards: list[Board] = []
        self.new_forfeits: Counter[str] = Counter()
        self.old_forfeits: Counter[str] = Counter()
        self.field_forfeits = 0
        self.boards_parted = 0  # where NEW and OLD chose differently
        self.boards_strayed = 0  # where a bot of the field did so first
        self._identical_after = identical_after
        self._scorer = scorer
        self._forfeit_is_worst = forfeit_is_worst

    @classmethod
    def of(
        cls,
        settings: Settings,
        by: By | None = None,
        identical_after: int = DEFAULT_IDENTICAL_AFTER,
        question: Question | None = None,
        scorer: DealScorer | None = None,
        forfeit_is_worst: bool = True,
    ) -> Self:
        """For matches played with these settings. `by` is `default_by` unless it is given."""
        usual = default_by(settings)
        scorer = scorer or (DealScorer(settings) if "deal" in (by, usual) else None)
        score_range = settings.load_game().score_range(settings.players)
        return cls(
            settings.players, score_range, identical_after, question, scorer, by or usual, forfeit_is_worst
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
        if self.forfeit_problem == "most" and self.matches >= self._identical_after:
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
        if self._scorer and self.by == "deal":
            differences = self._scorer.board(new, old, seat)
        else:
            new_margin, old_margin = (
                self.match_margin(record.scores, record.places, seat, forfeit_index(record, seat) is not None)
                for record in (new, old)
            )
            differences = [(new_margin - old_margin) / (len(new.seats) - 1)]
        self.test.add(*differences)
        self.new_forfeits.update(forfeit.kind for forfeit in new.forfeits if forfeit.seat == seat)
        self.old_forfeits.update(forfeit.kind for forfeit in old.forfeits if forfeit.seat == seat)
        self.field_forfeits += sum(forfeit.seat != seat for forfeit in (*new.forfeits, *old.forfeits))
        if parted := find_first_difference(new, old):
            self.boards_parted += parted.seat == seat
            self.boards_strayed += parted.seat != seat
            self._keep_if_among_worst(new, old, seat, round(sum(differences), 8), parted)
        fails_strict = bool(self.question.require and self.question.strict and self.new_forfeits)
        self.is_settled = (
            fails_strict or self._is_surely_identical or (self._is_answered() and self.is_precise)
        )

    def match_margin(self, scores: list[int], places: list[int], seat: int, forfeited: bool) -> int:
        """The seat's `margin` in a whole match, in this comparison's measure.

        A forfeit has the worst that there can be. Its score of 0 could help it: the stand-in may take
        points from the others, and in some games 0 is a good score.
        """
        if forfeited and self._forfeit_is_worst:
            return -self._span * (len(scores) - 1)
        return margin(scores, seat) if self.measure == "points" else -margin(places, seat)

    def _is_answered(self) -> bool:
        if self.question.require:
            return self.requirement_met or self.requirement_refuted
        return self.question.precision is not None or self.test.verdict != "undecided"

    def _keep_if_among_worst(
        self, new: MatchRecord, old: MatchRecord, seat: int, difference: float, parted: FirstDifference
    ) -> None:
        worst = self.worst_boards
        if difference >= (worst[-1].difference if len(worst) == WORST_BOARDS_KEPT else 0):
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
    played: int  # matches stored, judged or not
    is_over: bool  # it is settled, or has no match left to play
    history: Sequence[Interval] = ()
