"""What a run's first page leads with. A kind of run that is not named here leads with its table."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from referee.output import charts
from referee.records.replay import Replay
from referee.runs.compare import text as verdict
from referee.runs.compare.judging import Judge, judge_of
from referee.runs.gauntlet.matches import gauntlet_of
from referee.runs.gauntlet.text import gauntlet_data, opponent_data
from referee.runs.grade import text as grading
from referee.runs.grade.matches import grading_of
from referee.runs.tune import text as tuning
from referee.runs.tune.cma import Parameter
from referee.runs.tune.matches import tuning_of
from referee.runs.tune.result import TuningResult
from referee.stats.comparison import Board, ComparisonResult
from referee.store.reader import Store


@dataclass(frozen=True)
class Outcome:
    """It is public, so it holds no path and no command."""

    template: str = "table"
    values: Mapping[str, Any] = field(default_factory=dict)  # for the template
    data: Mapping[str, Any] = field(default_factory=dict)  # is added to table.json
    is_over: bool | None = None  # None if it is over when all its planned matches are stored
    last_match: int | None = None  # that counts in the table
    linked_matches: tuple[int, ...] = ()
    progress: str = ""  # such as "3 of 8 entries", if it is not counted in matches


class OutcomeReader:
    """For one run. It keeps a comparison's judge, so that each match is judged once."""

    def __init__(self) -> None:
        self._judge: Judge | None = None

    def read(self, store: Store) -> Outcome:
        match store.plan.kind:
            case "compare":
                self._judge = self._judge or judge_of(store, history=True)
                self._judge.catch_up(store)
                return _of_comparison(store, self._judge.result(store))
            case "gauntlet":
                return _of_gauntlet(store)
            case "tune":
                return _of_tuning(store)
            case "grade":
                return _of_grading(store)
        return Outcome()


def _of_comparison(store: Store, result: ComparisonResult) -> Outcome:
    data, worst = verdict.summary(result), result.comparison.worst_boards
    shown = {
        **data,
        "sentence": verdict.sentence(data),
        "requirement": verdict.requirement_sentence(data),
        "remarks": verdict.remarks(data),
        "chart": None if data["identical"] else charts.interval_chart(result.history),
        "worst": [_worst_board(store, board, data) for board in worst],
    }
    linked = tuple(number for board in worst for number in (board.new_match, board.old_match))
    return Outcome("comparison", {"verdict": shown}, data, result.is_over, data["matches"], linked)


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
        "words": verdict.describe_board(verdict.board_data(board, store.folder), data),
        "seat": board.seat,
        "sides": [(data["new"], board.new_match, new_at), (data["old"], board.old_match, old_at)],
    }


def _of_gauntlet(store: Store) -> Outcome:
    result = gauntlet_of(store)
    figures = list(map(opponent_data, result.rows))
    ends = (row[end] for row in figures for end in ("low", "high"))
    axis = charts.axis_around((row.lead for row in result.rows), ends, _score_span(store) / 3)
    rows = list(zip(result.rows, figures, strict=True))
    return Outcome("gauntlet", {"gauntlet": result, "rows": rows, "leads": axis}, gauntlet_data(result))


def _score_span(store: Store) -> int:
    lowest, highest = store.settings.load_game().score_range(store.settings.players) or (0, 100)
    return highest - lowest


def _of_grading(store: Store) -> Outcome:
    """`store` is a PublicStore, which leaves out the roster and the teams that did not play."""
    result = grading_of(store)
    teams = [(team, grading.team_data(team)) for team in result.teams]
    reached = Counter(team.reached for team in result.teams if team.is_finished)
    values = {"grading": result, "teams": teams, "reached": reached, "warnings": grading.warnings(result)}
    data = {"teams": [figures for _, figures in teams]}
    progress = f"{reached.total():,} of {len(teams):,} entries"
    return Outcome("grading", values, data, result.is_finished, progress=progress)


def _of_tuning(store: Store) -> Outcome:
    result = tuning_of(store)
    check = _of_comparison(store, result.confirmation) if result.confirmation else Outcome()
    failed = [candidate.forfeits[0][0] for candidate in result.candidates if candidate.forfeits][:1]
    values = {
        "tuning": result,
        "conclusion": tuning.conclusion(result),
        "warnings": tuning.warnings(result),
        "first_forfeit": failed,
        "variables": ",".join(f"{name}={value}" for name, value in result.best.items()),
        "searches": [(parameter, _search_chart(result, parameter)) for parameter in result.parameters],
        "verdict": check.values.get("verdict"),
    }
    return Outcome("tuning", values, {}, result.is_over, None, (*failed, *check.linked_matches))


def _search_chart(result: TuningResult, parameter: Parameter) -> charts.Chart | None:
    """By round, the values that were tried and the one that seemed best."""
    name, low, high, start = parameter
    if name in result.ignored or not result.rounds:
        return None
    rounds = list(enumerate(result.rounds, 1))
    return charts.Chart(
        charts.Axis(0, result.planned_rounds, whole=True),
        charts.Axis(low, high, whole=parameter.is_whole),
        line=[(0, start), *((number, one.estimate[name]) for number, one in rounds)],
        dots=[(number, tried.values[name]) for number, one in rounds for tried in one.candidates],
    )
