"""Grading a league: starting it, taking in late entries, and giving each team its grade."""

import contextlib
import random
import secrets
import tempfile
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from referee.bots.spec import resolve_bots
from referee.errors import BadInput
from referee.league import uploads
from referee.league.course.marks import Mark
from referee.league.final import with_copies
from referee.league.service import League
from referee.league.status import team_rows, team_statuses
from referee.records.entrant import Entrant
from referee.runs.driver import ExecutorOptions, Run, open_executor, reopen, require_starting
from referee.runs.grade import GradePlan
from referee.runs.grade.kind import Grade
from referee.runs.grade.matches import baseline_entrants, baselines_of, first_entry_id, grading_of, plan_of
from referee.runs.grade.result import TeamGrade
from referee.runs.grade.text import team_data
from referee.runs.result import Result
from referee.runs.verify import require_unaltered
from referee.stats.comparison import DEFAULT_IDENTICAL_AFTER, default_by
from referee.store.folders import new_folder
from referee.store.reader import Store
from referee.store.writer import StoreWriter
from referee.text import command_for, printable

NOT_GRADED = "not graded"


class LeagueGrade(Grade):
    def finish(self, store: StoreWriter) -> Result:
        teams = with_copies(store, plan_of(store).teams, list(baselines_of(store).values()))
        store.set_plan(replace(plan_of(store), teams=teams))
        return super().finish(store)


@contextlib.contextmanager
def begin_grading(
    league: League,
    baselines: Mapping[str, str],
    boards: int | None,
    out: str | None,
    where: ExecutorOptions,
    check_entries: Callable[[], None],
) -> Iterator[Run]:
    """A new grading whose baselines, given as specs by label, all start. It has no entries yet."""
    settings = replace(league.settings(), seed=secrets.token_hex(16))
    with new_folder(out) as folder, open_executor(settings, folder, where) as executor:
        bots = _resolve(baselines, folder, portable=settings.sandbox or where.cluster is not None)
        entrants = baseline_entrants(bots, settings.players)
        require_starting(executor, entrants[: len(bots)])
        check_entries()
        if not league.in_play():
            status = command_for("league", Path("status"), league.folder)
            raise BadInput(f"{league.folder} has no entry in play to grade. To see why: {status}")
        plan = GradePlan(
            boards=boards or GradePlan.boards,
            baselines=len(bots),
            by=default_by(settings),
            identical_after=DEFAULT_IDENTICAL_AFTER,
            teams=[],
            league_seed_hash=league.settings().seed_hash,
        )
        with StoreWriter.create(folder, settings, entrants, plan) as writer:
            yield Run(writer, executor)


def _resolve(baselines: Mapping[str, str], folder: Path, *, portable: bool) -> dict[str, Entrant]:
    bots = dict(
        zip(baselines, resolve_bots(list(baselines.values()), folder, portable=portable), strict=True)
    )
    labels: dict[object, str] = {}
    for label, bot in bots.items():
        if (first := labels.setdefault((bot.sha256, bot.variables), label)) != label:
            raise BadInput(f"The baselines {first} and {label} are the same bot. Give each label its own.")
    return bots


@contextlib.contextmanager
def reopen_grading(
    league: League,
    baselines: Mapping[str, str],
    folder: Path,
    where: ExecutorOptions,
    check_entries: Callable[[], None],
) -> Iterator[Run]:
    """An earlier grading of this league. Any baselines that are given must be the ones that it has."""
    with Store(folder) as store:
        _require_grading_of(league, store, "Name a new folder with --out.")
        if replace(league.settings(), seed=store.settings.seed) != store.settings:
            raise BadInput(
                f"The league's limits have changed since {folder} began, and all teams must be graded under "
                "the ones that they were checked under. Grade everyone again in a new folder."
            )
        if baselines:
            _require_same_baselines(store, baselines)
    with reopen(folder, where) as run:
        check_entries()
        yield run


def _require_grading_of(league: League, store: Store, cure: str) -> None:
    if store.kind != GradePlan.kind or plan_of(store).league_seed_hash != league.settings().seed_hash:
        raise BadInput(f"{store.folder} is not a grading of {league.folder}. {cure}")


def _require_same_baselines(store: Store, baselines: Mapping[str, str]) -> None:
    stored = baselines_of(store)
    with tempfile.TemporaryDirectory() as scratch:
        given = _resolve(baselines, Path(scratch), portable=False)
    if given.keys() != stored.keys():
        problem = f"has the baselines {', '.join(stored)}"
    elif changed := [
        label
        for label, bot in given.items()
        if (bot.sha256, bot.variables) != (stored[label].sha256, stored[label].variables)
    ]:
        problem = (
            f"began with another bot as {changed[0]} ({printable(stored[changed[0]].spec, 80)} as it was)"
        )
    else:
        return
    raise BadInput(
        f"{store.folder} {problem}, and all teams must meet the same ones. Leave --baseline out to go on "
        "with those, or grade everyone again in a new folder."
    )


def take_entries(league: League, store: StoreWriter) -> None:
    """Bring a grading up to date with the league's teams and entries.

    A team's earlier entries keep their matches, so sending the same files again gives no second chance.
    """
    plan, teams = plan_of(store), league.teams_of_entries()
    rows, entries = team_rows(league)
    stored, ids = store.entrants(), dict(plan.entries)
    owners = {bot: teams[ids[str(bot.id)]] for bot in stored if ids.get(str(bot.id)) in teams}
    known = {(team.name, bot.sha256): bot.id for bot, team in owners.items()}
    new = [entry for entry in entries if (entry.team, entry.bot_sha256) not in known]
    if new and plan.revealed:
        raise BadInput(
            f"The boards of {store.folder} are no longer secret, since --public, so it cannot grade the new "
            f"entry of {', '.join(entry.team for entry in new)}. Grade in a new folder."
        )
    for entry in entries:
        uploads.provide(league, entry, store.folder)
    # Ids are public, so they follow no order of the teams.
    for number, entry in enumerate(random.sample(new, len(new)), stored[-1].id + 1):
        store.add_entrant(replace(entry.entrant(), id=number))
        known[entry.team, entry.entrant().sha256], ids[str(number)] = number, entry.id
    store.set_aliases({bot.id: team.alias for bot, team in owners.items()})
    if renamed := {bot.id: team.name for bot, team in owners.items() if bot.name != team.name}:
        store.rename(renamed)
    playing = {entry.team: known[entry.team, entry.entrant().sha256] for entry in entries}
    store.set_retired({bot for bot in store.names() if bot >= first_entry_id(store)} - set(playing.values()))
    seen = {row["bot"]: {"copy_of": row["copy_of"]} for row in plan.teams if "copy_of" in row}
    rows = [row | {"bot": (bot := playing.get(row["team"]))} | seen.get(bot, {}) for row in rows]
    store.set_plan(replace(plan, teams=rows, entries=ids))


def grades_in(league: League, folder: Path) -> tuple[list[str], dict[str, TeamGrade | str]]:
    """The labels of a finished grading that verifies. And each team's grade, or else its status.

    A team whose entry is not the one that was graded is `not graded`.
    """
    with Store(folder) as store:
        _require_grading_of(league, store, "Name the folder that `referee league grade` made.")
        require_unaltered(store)
        grading, ids, teams = grading_of(store), plan_of(store).entries, league.teams_of_entries()
    if not (grading.is_finished and grading.teams):
        raise BadInput(f"{folder} is not finished. Finish it with: {command_for('resume', folder)}")
    graded = {
        teams[ids[str(one.bot.id)]].name: one
        for one in grading.teams
        if one.bot and ids[str(one.bot.id)] in teams
    }
    waiting = {entry.team for entry in league.contenders()}
    grades: dict[str, TeamGrade | str] = {}
    for one in team_statuses(league):
        name, grade = one.team.name, graded.get(one.team.name)
        is_same = (grade and grade.bot and grade.bot.sha256) == (one.playing and one.playing.bot_sha256)
        if one.team.removed:
            grades[name] = one.status
        else:
            grades[name] = (grade or one.status) if is_same and name not in waiting else NOT_GRADED
    return [baseline.label for baseline in grading.baselines], grades


def publish_grades(league: League, folder: Path) -> list[str]:
    """Returns the teams that are `not graded`."""
    _, grades = grades_in(league, folder)
    shown = ("status", "reached", "version", "baselines")
    own = {
        team: {"status": grade} if isinstance(grade, str) else {key: team_data(grade)[key] for key in shown}
        for team, grade in grades.items()
    }
    league.publish_grades(own, folder)
    return [team for team, grade in grades.items() if grade == NOT_GRADED]


def marks_of(league: League, folder: Path, numbers: Mapping[str, str]) -> dict[str, Mark]:
    """Each team's, given the number for each label."""
    labels, grades = grades_in(league, folder)
    if numbers.keys() != set(labels):
        needed = " ".join(f"--mark {label}=NUMBER" for label in labels)
        raise BadInput(f"{folder} has the labels {', '.join(labels)}. Give a mark for each: {needed}")

    def mark(grade: TeamGrade | str) -> Mark:
        if isinstance(grade, TeamGrade):
            copy = grade.roll.get("copy_of")
            return Mark(
                numbers.get(grade.reached or "", "0"), f"may have handed in a copy of {copy}" if copy else ""
            )
        if grade == NOT_GRADED:
            return Mark(None, "has an entry that is not the graded one. Run `league grade` on it again")
        return Mark(None, "was removed") if grade == "removed" else Mark("0", f"gets 0 ({grade})")

    return {team: mark(grade) for team, grade in grades.items()}
