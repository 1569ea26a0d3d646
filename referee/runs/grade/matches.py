"""A run that grades entries. On each board, every entry and baseline takes one seat among the same opponents.

Entries stop at different boards, and more may come later. So matches are numbered as they finish, and each
is known by its board and by the bot in that board's graded seat.
"""

import itertools
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from functools import cached_property
from typing import Any

from referee.records.entrant import Entrant
from referee.records.match import Fixture, MatchRecord
from referee.runs.compare.matches import fixtures_in_one_seat
from referee.runs.grade import GradePlan
from referee.runs.grade.format_2 import Format2Comparison
from referee.runs.grade.result import (
    Baseline,
    GradeComparison,
    Grader,
    Grading,
    Pair,
    PairResult,
    TeamGrade,
    weakest_first,
)
from referee.runs.source import MatchSource
from referee.stats.comparison import Comparison
from referee.store.database import DamagedStore, decoding
from referee.store.reader import PublicStore, Store
from referee.store.writer import StoreWriter
from referee.text import printable

_BASELINE = " (baseline)"  # after its label, as a team may have the same name
# An entry may play this many boards past those judged, or a quarter more. A verdict makes them waste.
BOARDS_AHEAD = 12


def baseline_entrants(bots: Mapping[str, Entrant], players: int) -> list[Entrant]:
    """The baselines, given by label, and then enough copies of each to fill a table."""
    named = [(label + _BASELINE, bot) for label, bot in bots.items()]
    named += [(f"{label} (opponent {n})", bot) for label, bot in bots.items() for n in range(1, players)]
    return [replace(bot, id=number, name=name) for number, (name, bot) in enumerate(named)]


def plan_of(store: Store) -> GradePlan:
    return store.plan_as(GradePlan)


def baselines_of(store: Store) -> dict[str, Entrant]:
    """By label, in the order given."""
    return {bot.name.removesuffix(_BASELINE): bot for bot in store.entrants()[: plan_of(store).baselines]}


def first_entry_id(store: Store) -> int:
    return plan_of(store).baselines * store.settings.players


def _pairs(plan: GradePlan) -> list[Pair]:
    """The baselines against each other, which puts their labels in order, and then each entry in play."""
    baselines = range(plan.baselines)
    among = [Pair(new, old) for old, new in itertools.combinations(baselines, 2)]
    # By id, as the order of play is public, and the roster's would undo an alias.
    return among + sorted(Pair(row["bot"], old) for row in plan.teams if row["bot"] for old in baselines)


def _stored_results(plan: GradePlan) -> dict[Pair, PairResult]:
    """Without those that stopped at a limit which has since been raised."""
    results = {Pair(*stored["pair"]): PairResult(**stored["result"]) for stored in plan.verdicts}
    return {pair: one for pair, one in results.items() if one.settled or one.matches >= plan.boards}


def _judge(store: Store, pairs: Collection[Pair], test: type[GradeComparison] = GradeComparison) -> Grader:
    """These pairs, as far as the stored matches go."""
    plan = plan_of(store)
    grader = Grader(store.settings, plan.by, plan.identical_after, plan.boards, pairs, test)
    for bot in sorted({bot for pair in pairs for bot in pair}):
        for result in sorted(store.results_of(bot), key=lambda result: result.board):
            grader.hear(bot, store.match(result.match))
    return grader


def _require_every_match(store: Store) -> None:
    """Or a match that someone removed would be played again, as a second chance."""
    expected = 1
    for number in store.numbers():
        if number != expected:
            break
        expected += 1
    else:
        if expected > store.plan.complete_to:
            return
    raise DamagedStore(store.path, f"match {expected} was stored, and is gone")


def grading_of(store: Store) -> Grading:
    """A stored grading's result, finished or not. It replays matches only for entries that are under way.

    From a `PublicStore`, it has only the teams that played, by their aliases, with nothing of the roster.
    """
    plan = plan_of(store)
    _require_every_match(store)
    with decoding(store.path):
        results = _stored_results(plan)
        grader = _judge(store, [pair for pair in _pairs(plan) if pair not in results])
        results |= grader.over | {pair: test.result() for pair, test in grader.open.items()}
        bots = {bot.id: bot for bot in store.entrants()}
        labels = {bot.id: label for label, bot in baselines_of(store).items()}
        order = weakest_first(list(labels), results)
        unfinished = {pair.new for pair in grader.open}
        teams = [
            TeamGrade(
                row["team"],
                row["status"],
                bots[row["bot"]] if row["bot"] else None,
                {labels[old]: results[Pair(row["bot"], old)] for old in order if row["bot"]},
                row["bot"] not in unfinished,
                row,
            )
            for row in (public_teams(store) if isinstance(store, PublicStore) else plan.teams)
        ]
        return Grading(
            [Baseline(labels[bot], bots[bot], _forfeits_in_any_seat(store, bot)) for bot in order],
            teams,
            [
                (labels[pair.old], labels[pair.new])
                for pair, result in results.items()
                if pair.new in labels and pair not in grader.open and result.verdict == "undecided"
            ],
            Comparison.of(store.settings, plan.by).measure,
            plan.boards,
            store.count(),
            not grader.open,
        )


def public_teams(store: Store) -> list[dict[str, Any]]:
    """The plan's rows as anyone may see them. They are sorted, as the roster's order would undo an alias."""
    rows = [
        {"team": row.get("alias") or row["team"], **{key: row[key] for key in ("status", "version", "bot")}}
        for row in plan_of(store).teams
        if row["bot"]
    ]
    return sorted(rows, key=lambda row: row["team"])


def _forfeits_in_any_seat(store: Store, baseline: int) -> int:
    copies = store.settings.players - 1
    first = plan_of(store).baselines + baseline * copies
    return sum(len(store.forfeits_of(bot)) for bot in (baseline, *range(first, first + copies)))


class GradingMatches(MatchSource):
    def __init__(self, store: Store) -> None:
        super().__init__(store)
        self._plan = plan_of(store)
        self._opponents = store.entrants()[self._plan.baselines : first_entry_id(store)]
        self._last_number = store.last_number()
        self._fixture_numbers = itertools.count(1)  # they only tell apart the matches under way
        self._verified: set[tuple[int, int]] = set()
        self._saved = 0

    @cached_property
    def grader(self) -> Grader:
        """Of the pairs that had no stored verdict when this was made."""
        _require_every_match(self.store)
        with decoding(self.store.path):
            stored = _stored_results(self._plan)
            return _judge(self.store, [pair for pair in _pairs(self._plan) if pair not in stored])

    @cached_property
    def _taken(self) -> dict[int, "_Boards"]:
        bots = {bot for pair in self.grader.open for bot in pair}
        return {bot: _Boards({result.board for result in self.store.results_of(bot)}) for bot in bots}

    @cached_property
    def total(self) -> int:
        """In all, if no pair that is open stops early."""
        return self.store.count() + sum(self._plan.boards - len(boards) for boards in self._taken.values())

    def _fixture(self, bot: int, board: int) -> Fixture:
        after = next(self._fixture_numbers)
        return next(fixtures_in_one_seat(self.store.settings, [bot], self._opponents, [board], after))

    def more_fixtures(self, wanted: int) -> list[Fixture]:
        """All of one bot, so that a table need not start other processes."""
        for bot, last in self._wishes():
            if boards := self._taken[bot].take(wanted, last):
                return [self._fixture(bot, board) for board in boards]
        return []

    def _wishes(self) -> Iterator[tuple[int, int]]:
        """Bots, each with the last board that it may play now. The most useful come first."""
        judged: dict[int, int] = {}
        for pair, comparison in self.grader.open.items():
            yield pair.old, self._taken[pair.new].through
            judged[pair.new] = min(comparison.test.samples, judged.get(pair.new, self._plan.boards))
        # The sort keeps the order of equals, so each table stays with one entry until that is graded.
        for bot in sorted(judged, key=lambda bot: self._taken[bot].through - judged[bot]):
            yield bot, min(self._plan.boards, judged[bot] + max(BOARDS_AHEAD, judged[bot] // 4))

    def field(self) -> range:
        return range(first_entry_id(self.store))

    def numbered(self, record: MatchRecord) -> MatchRecord:
        self._last_number += 1
        return replace(record, number=self._last_number)

    def hear(self, record: MatchRecord) -> None:
        self.grader.hear(self._graded_bot(record.seats), record)

    def _graded_bot(self, seats: Sequence[int]) -> int:
        opponents = {bot.id for bot in self._opponents}
        return next((bot for bot in seats if bot not in opponents), seats[0])

    def is_settled(self) -> bool:
        return not self.grader.open

    def is_over(self) -> bool:
        return self.is_settled()

    async def refresh(self) -> None:
        if len(self.grader.over) > self._saved:
            self.save()

    def save(self) -> None:
        """Store the verdicts that are over, after the matches that they rest on."""
        assert isinstance(self.store, StoreWriter)
        self.store.commit()
        results = _stored_results(self._plan) | self.grader.over
        verdicts = [{"pair": list(pair), "result": asdict(result)} for pair, result in results.items()]
        self.store.set_plan(replace(plan_of(self.store), verdicts=verdicts, complete_to=self.store.count()))
        self._saved = len(self.grader.over)

    def seating_fault(self, record: MatchRecord) -> str | None:
        bot = self._graded_bot(record.seats)
        if (
            not 0 < record.board <= self._plan.boards
            or record.seats != self._fixture(bot, record.board).seats
        ):
            return "its board or seating is not the one that the seed gives"
        if (bot, record.board) in self._verified:
            return f"its bot had played board {record.board} before"
        self._verified.add((bot, record.board))
        return None

    def result_fault(self) -> str | None:
        names = self.store.names()
        with decoding(self.store.path):
            for row in self._plan.teams:
                if row["bot"] and names.get(row["bot"]) != row["team"]:
                    return printable(f"The grade of {row['team']} was altered: it is that of another bot.")
            unproven = _stored_results(self._plan)
            for test in (GradeComparison, Format2Comparison):
                judged = _judge(self.store, unproven, test).over
                unproven = {p: one for p, one in unproven.items() if not one.agrees_with(judged.get(p))}
            for pair in unproven:
                which = f"{names.get(pair.new)} against {names.get(pair.old)}"
                return printable(f"The result of {which} was altered: its matches give another.")
        return None


class _Boards:
    """The boards that one bot has played, or is playing."""

    def __init__(self, played: set[int]) -> None:
        self._boards = played
        self.through = 0  # it has all up to this one
        self._advance()

    def __len__(self) -> int:
        return len(self._boards)

    def take(self, wanted: int, last: int) -> list[int]:
        """Up to `wanted` more, the lowest first, and none past `last`."""
        free = (board for board in range(self.through + 1, last + 1) if board not in self._boards)
        boards = list(itertools.islice(free, wanted))
        self._boards.update(boards)
        self._advance()
        return boards

    def _advance(self) -> None:
        while self.through + 1 in self._boards:
            self.through += 1
