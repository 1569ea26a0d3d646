"""A comparison as a kind of run."""

from collections.abc import Collection
from dataclasses import replace
from functools import cached_property
from typing import Any

from referee.output import charts
from referee.output.blocks import Block, Listing, Verdict
from referee.output.grids import Sheet
from referee.records.replay import Replay
from referee.runs.compare import ComparePlan, text
from referee.runs.compare.judging import Judge, judge_of
from referee.runs.compare.matches import PairedMatches
from referee.runs.kind import Kind
from referee.runs.progress import say
from referee.runs.result import Result
from referee.runs.source import MatchSource
from referee.stats.comparison import Board, ComparisonResult
from referee.stats.ranking import Standings
from referee.store.reader import Store
from referee.store.writer import StoreWriter
from referee.text import command_for, count


class Compare(Kind):
    plan = ComparePlan
    title = "comparison"
    template = "runs/compare/page.html"
    may_end_early = True

    def __init__(self) -> None:
        self._judges: dict[ComparePlan, Judge] = {}

    def judge(self, store: Store) -> Judge:
        """It is kept, so that each match is judged once."""
        question = replace(store.plan_as(ComparePlan), complete_to=0, judged=())
        if question in self._judges:
            self._judges[question].catch_up(store)
        else:
            self._judges = {question: judge_of(store)}
        return self._judges[question]

    def source(self, store: Store) -> MatchSource:
        return PairedMatches(store, self.judge)

    def result(self, store: Store, exclude: Collection[str] = ()) -> Result:
        return CompareResult(store, exclude, self.judge(store).result(store))

    def extend(self, store: StoreWriter, matches: int | None) -> None:
        if matches is None:
            return
        comparison = self.judge(store).comparison
        if not comparison.is_settled:
            super().extend(store, matches)
            if matches - matches % 2 <= store.count():
                say(f"--matches {matches} adds no board: it is the total, and each board takes two.")
            return
        cure = "with a larger --identical-after" if comparison.identical else "with --precision"
        cure = "without --require" if comparison.question.require and comparison.forfeit_problem else cure
        say(
            f"This comparison was settled after {count(comparison.matches, 'match')}, so --matches "
            f"adds none.\nTo play more, start a new one {cure}."
        )


class CompareResult(Result):
    stands_alone = True

    def __init__(self, store: Store, exclude: Collection[str], judged: ComparisonResult) -> None:
        super().__init__(store, exclude)
        self.judged, comparison = judged, judged.comparison
        self.is_over, self.last_match = judged.is_over, comparison.matches
        self.linked_matches = [n for one in comparison.worst_boards for n in (one.new_match, one.old_match)]
        self.has_failed = comparison.requirement_met is False
        if not comparison.is_settled:
            more = command_for("resume", store.folder, "--matches", 4 * max(1, store.plan.matches // 2))
            self.advice.append(f"To play on: {more}")
        if comparison.question.strict and comparison.new_forfeits:
            self.has_failed = True
            self.advice.append(
                f"--strict fails: NEW forfeited {count(comparison.new_forfeits.total(), 'match')}."
            )

    @cached_property
    def standings(self) -> Standings:
        standings, judged = super().standings, self.judged
        is_undecided = judged.comparison.test.verdict == "undecided"
        return standings if is_undecided else standings.with_pair_separated(judged.new, judged.old)

    def data(self) -> dict[str, Any]:
        return text.verdict_data(self.judged, self.folder)

    def sheet(self) -> Sheet:
        row = text.csv_row(text.summary(self.judged))
        return list(row), [row]

    def blocks(self) -> list[Block]:
        data = self.data()
        worst = [
            (text.describe_board(board, data), board["replay_new"], board["replay_old"])
            for board in data["worst_boards"]
        ]
        listing = Listing(f"Where {data['new']} lost most against {data['old']}:", worst)
        verdict = Verdict(list(filter(None, [text.sentence(data), text.requirement_sentence(data)])))
        return [*([listing] if worst else []), *text.remarks(data), verdict]

    def page(self) -> dict[str, Any]:
        data = text.summary(self.judged)
        shown = {
            "within_margin": text.is_within_margin(data),
            "sentence": text.sentence(data),
            "requirement": text.requirement_sentence(data),
            "remarks": text.remarks(data),
            "chart": None if data["identical"] else charts.interval_chart(self.judged.history()),
            "worst": [_worst_board(self.store, board, data) for board in self.judged.comparison.worst_boards],
        }
        return {"verdict": data | shown}


def _worst_board(store: Store, board: Board, data: dict[str, Any]) -> dict[str, Any]:
    """Its words, and the move in each of its two matches at which they parted."""
    deal = board.costliest_deal
    new_at = old_at = (deal or board).first_difference.at
    if deal:  # it need not begin at the same move in both
        new, old = (
            Replay(store.settings, store.match(number)).finish().parts()[deal.number - 1]
            for number in (board.new_match, board.old_match)
        )
        old_at += old.first_move - new.first_move
    return {
        "words": text.describe_board(text.board_data(board, None), data),
        "seat": board.seat,
        "sides": [(data["new"], board.new_match, new_at), (data["old"], board.old_match, old_at)],
    }
