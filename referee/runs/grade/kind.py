"""A grading as a kind of run. Only taking in entries needs the league."""

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

from referee.errors import BadInput
from referee.output.blocks import Block
from referee.output.gradebook import gradebook_cells, where_the_gradebook_is, write_gradebook
from referee.output.grids import Sheet
from referee.records.entrant import Entrant
from referee.runs.grade import GradePlan, text
from referee.runs.grade.matches import (
    GradingMatches,
    baselines_of,
    first_entry_id,
    grading_of,
    plan_of,
    public_teams,
)
from referee.runs.kind import Kind
from referee.runs.result import Result
from referee.runs.source import MatchSource
from referee.runs.verify import require_unaltered
from referee.store.publish import PUBLIC, publish
from referee.store.reader import Store
from referee.store.writer import StoreWriter
from referee.text import command_for


class Grade(Kind):
    plan = GradePlan
    title = "grading"
    template = "runs/grade/page.html"
    bot_template = "runs/grade/bot.html"
    is_ranked = False
    may_end_early = is_of_teams = True

    def __init__(self, league: Path = Path("LEAGUE"), *, reveals: bool = False) -> None:
        self._league, self._reveals = league, reveals

    def source(self, store: Store) -> MatchSource:
        return GradingMatches(store)

    def result(self, store: Store, exclude: Collection[str] = ()) -> "GradeResult":
        return GradeResult(store, exclude)

    def extend(self, store: StoreWriter, matches: int | None) -> None:
        """The limit is of each entry. It is the same for all, so it can only rise."""
        plan = plan_of(store)
        if plan.league_seed_hash is None:
            raise BadInput(f"{store.folder} is a public copy, which has no bots. Resume the grading itself.")
        if not plan.teams:
            raise BadInput(f"{store.folder} has no entries yet. Run `referee league grade` on it again.")
        if matches is not None and matches < plan.boards:
            raise BadInput(
                f"{store.folder} gives each entry up to {plan.boards:,} matches, and all must have the same "
                "chance. Leave the number out, or give a higher one."
            )
        store.set_plan(replace(plan, boards=matches or plan.boards))

    def bots_that_must_start(self, store: Store) -> list[Entrant]:
        return list(baselines_of(store).values())

    def hosts_own_bots(self, store: Store) -> Collection[int]:
        return range(first_entry_id(store))

    def finish(self, store: StoreWriter) -> Result:
        require_unaltered(store)
        result = self.result(store)
        write_gradebook(store.folder, *text.gradebook_rows(result.grading))
        result.advice = ["", where_the_gradebook_is(store.folder)]
        show = command_for("league", Path("publish"), self._league, store.folder)
        result.advice.append(f"To show each team its own verdict: {show}")
        if self._reveals or plan_of(store).revealed:
            # The copy gives away the boards, so the grading takes no new entry from now on.
            store.set_plan(replace(plan_of(store), revealed=True))
            plan = replace(plan_of(store), teams=public_teams(store), entries={}, league_seed_hash=None)
            publish(store, store.folder / PUBLIC, plan)
            result.advice.append(f"For anyone to `referee verify`: {store.folder / PUBLIC}")
        else:
            again = command_for("league", Path("grade"), self._league, "--out", store.folder)
            result.advice.append(f"To add late or corrected entries: {again}")
        return result

    def why_cards_are_hidden(self, store: Store) -> str | None:
        if plan_of(store).revealed:
            return None
        return "No cards are shown until `league grade --public`, as a late entry would play the same ones."


class GradeResult(Result):
    """A PublicStore leaves out the roster, and the teams that did not play."""

    stands_alone = True

    def __init__(self, store: Store, exclude: Collection[str]) -> None:
        super().__init__(store, exclude)
        grading = grading_of(store)
        self.grading = replace(grading, teams=[team for team in grading.teams if team.team not in exclude])
        self.is_over, self.warnings = grading.is_finished, text.warnings(grading)
        self.progress = (
            f"{sum(team.is_finished for team in grading.teams):,} of {len(grading.teams):,} entries"
        )

    def data(self) -> dict[str, Any]:
        data = text.grading_data(self.grading)
        if self.folder is None:  # a baseline is named by its path
            data["baselines"] = [baseline | {"bot": None} for baseline in data["baselines"]]
        return data

    def sheet(self) -> Sheet:
        return gradebook_cells(*text.gradebook_rows(self.grading))

    def blocks(self) -> list[Block]:
        return text.grading_blocks(self.grading)

    def page(self) -> dict[str, Any]:
        teams, absent = self.grading.teams, defaultdict(list)
        for row in plan_of(self.store).teams:
            if not row["bot"] and row["status"] != "removed":
                absent[row["status"]].append(row.get("alias") or row["team"])
        return {
            "grading": self.grading,
            "teams": [(team, text.team_data(team)) for team in teams],
            "reached": Counter(team.reached for team in teams if team.is_finished),
            "warnings": self.warnings,
            # Sorted, as the roster's order would undo an alias.
            "not_graded": sorted((status, sorted(names)) for status, names in absent.items()),
            "result_in_words": text.result_in_words,
        }
