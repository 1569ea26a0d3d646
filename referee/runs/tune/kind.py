"""A tuning as a kind of run."""

import shlex
from collections.abc import Collection
from typing import Any

from referee.bots.syntax import with_variables
from referee.errors import BadInput
from referee.output import charts
from referee.output.blocks import Block, Code, Grid, numbers
from referee.output.grids import Column, Sheet
from referee.records.entrant import Entrant
from referee.runs.compare.kind import CompareResult
from referee.runs.compare.text import sentence, summary
from referee.runs.kind import Kind
from referee.runs.progress import say
from referee.runs.result import Result
from referee.runs.source import MatchSource
from referee.runs.tune import TunePlan, text
from referee.runs.tune.cma import Parameter
from referee.runs.tune.matches import Progress, TuningMatches, tuning_of
from referee.runs.tune.result import TuningResult
from referee.store.reader import Store
from referee.store.writer import StoreWriter
from referee.text import command_for


class Tune(Kind):
    plan = TunePlan
    title = "tuning run"
    template = "runs/tune/page.html"
    is_ranked = False
    may_end_early = is_one_program = True

    def __init__(self) -> None:
        self._progress: Progress | None = None

    def progress(self, store: Store) -> Progress:
        """It is kept, so that each match is read once."""
        if self._progress is None or self._progress.plan.matches != store.plan.matches:
            self._progress = Progress(store)
        else:
            self._progress.store = store
            self._progress.catch_up()
        return self._progress

    def source(self, store: Store) -> MatchSource:
        return TuningMatches(store, self.progress)

    def result(self, store: Store, exclude: Collection[str] = ()) -> Result:
        return TuneResult(store, exclude, tuning_of(self.progress(store)))

    def extend(self, store: StoreWriter, matches: int | None) -> None:
        """A new total changes only the comparison at the end."""
        if matches is None:
            return
        progress = self.progress(store)
        searched = progress.stages[-1].after
        if progress.is_pointless or progress.judge.comparison.is_settled:
            say("This tuning run has its result, so --matches adds nothing.")
        elif matches < searched + 2:
            raise BadInput(
                f"The search alone takes {searched} matches. Give --matches at least {searched + 2}."
            )
        elif matches != store.plan.matches:
            super().extend(store, matches)
            say(f"The search keeps its {searched:,} matches. The check gets up to {matches - searched:,}.")

    def bots_that_must_start(self, store: Store) -> list[Entrant]:
        return store.entrants()[: 1 + store.plan_as(TunePlan).opponents]


class TuneResult(Result):
    stands_alone = True

    def __init__(self, store: Store, exclude: Collection[str], tuning: TuningResult) -> None:
        super().__init__(store, exclude)
        self.tuning, self.is_over = tuning, tuning.is_over
        self.check = tuning.confirmation and CompareResult(store, (), tuning.confirmation)
        self.first_forfeit = [one.forfeits[0][0] for one in tuning.candidates if one.forfeits][:1]
        self.linked_matches = self.first_forfeit + (self.check.linked_matches if self.check else [])
        if tuning.confirmation and not tuning.confirmation.comparison.is_settled:
            more = command_for("resume", store.folder, "--matches", store.plan.matches + 2000)
            self.advice.append(f"To check for longer: {more}")

    def data(self) -> dict[str, Any]:
        return text.tuning_data(self.tuning, self.folder)

    def _rows(self) -> list[dict[str, Any]]:
        start, best = self.tuning.start, self.tuning.best
        return [
            {"variable": name, "low": low, "high": high, "start": start.get(name), "best": best.get(name)}
            for name, low, high, _ in self.tuning.parameters
        ]

    def sheet(self) -> Sheet:
        rows, gained = self._rows(), str(self.tuning.gained).lower()
        for row in rows:
            row |= {"ignored": str(row["variable"] in self.tuning.ignored).lower(), "gained": gained}
        return list(rows[0]), rows

    def blocks(self) -> list[Block]:
        tuning, rows = self.tuning, self._rows()
        names, *figures = (
            Column(key, ["unset" if row[key] is None else str(row[key]) for row in rows]) for key in rows[0]
        )
        return [
            Grid(numbers(len(rows)), names._replace(align="left"), figures),
            *text.warnings(tuning, self.folder),
            *([f"On fresh boards, {sentence(summary(tuning.confirmation))}"] if tuning.confirmation else []),
            text.conclusion(tuning),
            *([Code([f"  {shlex.quote(tuning.spec)}"])] if tuning.gained else []),
        ]

    def page(self) -> dict[str, Any]:
        tuning = self.tuning
        return {
            "tuning": tuning,
            "conclusion": text.conclusion(tuning),
            "warnings": text.warnings(tuning),
            "first_forfeit": self.first_forfeit,
            "spec": with_variables("BOT", tuning.best),  # its own would show a path
            "searches": [(parameter, _search_chart(tuning, parameter)) for parameter in tuning.parameters],
            **(self.check.page() if self.check else {"verdict": None}),
        }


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
