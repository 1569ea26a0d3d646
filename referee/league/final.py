"""The final: an ordinary run of each team's last good entry, with a gradebook and a copy to publish."""

import contextlib
import dataclasses
import math
import secrets
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from referee.errors import BadInput, HostFault
from referee.league import uploads
from referee.league.service import League
from referee.league.status import team_rows
from referee.output.gradebook import Row, gradebook_cells, where_the_gradebook_is, write_gradebook
from referee.output.grids import Sheet, flatten
from referee.records.entrant import Entrant
from referee.records.match import FORFEIT_KINDS
from referee.records.settings import Settings
from referee.runs import progress
from referee.runs.driver import ExecutorOptions, Run, open_executor
from referee.runs.kind import Kind
from referee.runs.plain.kind import ScheduledMatches
from referee.runs.result import Result
from referee.runs.source import MatchSource
from referee.runs.verify import require_unaltered
from referee.store.folders import new_folder
from referee.store.plans import Plan
from referee.store.publish import PUBLIC, publish
from referee.store.reader import Store
from referee.store.writer import StoreWriter
from referee.system.resources import available_cores
from referee.tables.schedule import equal_shares
from referee.text import command_for, count
from referee.tools.audit.plagiarism import CopyAudit

_COLUMNS = [
    *("team", "status", "rank", "version", "received", "sha256", "matches", "wins", "mean_place"),
    *("mean_score", "rating", "rating_low", "rating_high", "mean_move_ms"),
    *(f"forfeits_{kind}" for kind in FORFEIT_KINDS),
]


@dataclass(frozen=True, kw_only=True)
class FinalPlan(Plan):
    kind = "final"
    # Every invited team and what became of it, so that the final stands alone. A public copy has none.
    teams: list[dict[str, Any]] = field(default_factory=list)
    league: str | None = None  # its league's folder, to name in the command that publishes it


def round_up_evenly(settings: Settings, bots: int, matches: int, say: Callable[[str], None] | None) -> int:
    """The fewest matches, from this many up, that give every bot the same number."""
    step = equal_shares(settings, bots)
    total = math.ceil(matches / step) * step
    if say and total != matches:
        say(f"Playing {total:,} matches, not {matches:,}, so that all play equally often.")
    return total


def check_contenders(
    league: League, run: str, where: ExecutorOptions, say: Callable[[str], None], *, skip_unchecked: bool
) -> None:
    """Check the entries that would play if they passed. `run` is what they are wanted for, in a word."""
    if waiting := league.contenders():
        say(f"Checking {count(len(waiting), 'upload')} received in time.")
        if (teams := league.check(league.contenders, say, where.jobs)) and not skip_unchecked:
            raise HostFault(
                f"This machine could not check the last entry of {teams}, so the {run} has not begun. "
                "Fix that, or pass --skip-unchecked to play each team's last good entry anyway."
            )


@contextlib.contextmanager
def begin_final(
    league: League,
    matches: int | None,
    out: str | None,
    where: ExecutorOptions,
    say: Callable[[str], None],
    *,
    skip_unchecked: bool = False,
) -> Iterator[Run]:
    settings = dataclasses.replace(league.settings(), seed=secrets.token_hex(16))
    with new_folder(out) as folder, open_executor(settings, folder, where) as executor:
        check_contenders(league, "final", where, say, skip_unchecked=skip_unchecked)
        teams, entries = team_rows(league)
        if len(entries) < settings.players:
            raise BadInput(
                f"A table seats {settings.players}, and {league.folder} has {count(len(entries), 'bot')} in "
                "play. To seat a bot of your own (before the closing time): "
                f"referee submit sample:heuristic --to {league.folder} --name house"
            )
        for entry in entries:
            uploads.provide(league, entry, folder)
        wanted = matches or math.ceil(league.limits.matches_per_bot * len(entries) / settings.players)
        total = round_up_evenly(settings, len(entries), wanted, say if matches else None)
        plan = FinalPlan(matches=total, teams=teams, league=str(league.folder.absolute()))
        with StoreWriter.create(folder, settings, [e.entrant() for e in entries], plan) as writer:
            yield Run(writer, executor)


def with_copies(store: Store, rows: list[Row], baselines: Sequence[Entrant] = ()) -> list[Row]:
    """A gradebook's rows, each with `copy_of`. This runs the bots of those that do not have it yet."""
    unseen = {row["team"] for row in rows if row["version"] and "copy_of" not in row}
    retired = store.retired()
    bots = [bot for bot in store.entrants() if bot.name in unseen and bot.id not in retired]
    audit = CopyAudit(store.folder, store.settings, bots, baselines)
    found = audit.copies_of_common_bots(available_cores()) if bots else {}
    return [{"copy_of": found.get(row["team"]), **row} for row in rows]


class Final(Kind):
    plan = FinalPlan
    title = "final"
    is_of_teams = True

    def source(self, store: Store) -> MatchSource:
        return ScheduledMatches(store)

    def extend(self, store: StoreWriter, matches: int | None) -> None:
        super().extend(store, matches)
        bots = len(store.entrants())
        super().extend(store, round_up_evenly(store.settings, bots, store.plan.matches, progress.say))

    def bots_that_must_start(self, store: Store) -> list[Entrant]:
        return []

    def finish(self, store: StoreWriter) -> Result:
        """The gradebook and the public copy each appear whole or not at all."""
        require_unaltered(store)
        plan = store.plan_as(FinalPlan)
        store.set_plan(dataclasses.replace(plan, teams=with_copies(store, plan.teams)))
        result = _Gradebook(store)
        write_gradebook(store.folder, _COLUMNS, result.rows())
        publish(store, store.folder / PUBLIC, FinalPlan(matches=plan.matches, complete_to=plan.complete_to))
        league = Path(plan.league or "LEAGUE")
        league = league.relative_to(Path.cwd()) if league.is_relative_to(Path.cwd()) else league
        show = command_for("league", Path("publish"), league, store.folder)
        result.advice = [
            "",
            where_the_gradebook_is(store.folder),
            f"For anyone to `referee verify`: {store.folder / PUBLIC}",
            f"To show it on the league's site: {show}",
        ]
        return result


class _Gradebook(Result):
    def rows(self) -> list[Row]:
        """Those who played come first, by rank, and then the rest as they were invited."""
        from referee.output.standings_data import row_data  # only now, as numpy would delay the first match

        teams = {row["team"]: row for row in self.store.plan_as(FinalPlan).teams}
        played = [flatten(row_data(row)) | teams.pop(row.entrant.name) for row in self.standings.rows]
        return [*played, *teams.values()]

    def sheet(self) -> Sheet:
        return gradebook_cells(_COLUMNS, self.rows())
