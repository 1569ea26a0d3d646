"""The final: an ordinary run of each team's last good entry, with a gradebook and a copy to publish."""

import contextlib
import dataclasses
import math
import secrets
from collections.abc import Callable, Iterator
from pathlib import Path

import trio

from referee.errors import BadInput, HostFault
from referee.league import store_sync, unpacking
from referee.league.checking import Checker
from referee.league.course.gradebook import team_rows
from referee.league.service import League
from referee.output.gradebook import write_gradebook
from referee.output.grids import flatten
from referee.records.match import FORFEIT_KINDS
from referee.records.settings import Settings
from referee.runs.run import ExecutorOptions, Run, open_executor
from referee.store.folders import new_folder
from referee.store.plans import FinalPlan
from referee.store.publish import publish
from referee.store.reader import Store
from referee.store.writer import StoreWriter
from referee.tables.schedule import equal_shares
from referee.text import count

PUBLIC = "public"
_COLUMNS = [
    *("team", "status", "rank", "version", "received", "sha256", "matches", "wins", "mean_place"),
    *("mean_score", "rating", "rating_low", "rating_high", "mean_move_ms"),
    *(f"forfeits_{kind}" for kind in FORFEIT_KINDS),
]


def round_up_evenly(settings: Settings, bots: int, matches: int) -> int:
    """The fewest matches, from this many up, that give every bot the same number."""
    step = equal_shares(settings, bots)
    return math.ceil(matches / step) * step


def check_contenders(
    league: League, run: str, where: ExecutorOptions, say: Callable[[str], None], *, skip_unchecked: bool
) -> None:
    """Check the entries that would play if they passed. `run` is what they are wanted for, in a word."""
    if waiting := league.contenders():
        say(f"Checking {count(len(waiting), 'upload')} received in time.")
        unchecked = trio.run(Checker(league, say, where.jobs).check_all, league.contenders)
        store_sync.refresh(league)
        if unchecked and not skip_unchecked:
            teams = ", ".join(sorted({entry.team for entry in unchecked}))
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
        folder.chmod(0o700)  # it will hold the seed and every team's source
        for entry in entries:
            unpacking.provide(league, entry, folder)
        wanted = matches or math.ceil(league.limits.matches_per_bot * len(entries) / settings.players)
        plan = FinalPlan(matches=wanted, teams=teams, league=str(league.folder.absolute()))
        with StoreWriter.create(folder, settings, [e.entrant() for e in entries], plan) as writer:
            yield Run(writer, executor)


def write_results(store: Store) -> tuple[Path, Path]:
    """Write a finished final's gradebook and its public copy. Each appears whole or not at all."""
    # Imported only now, so that numpy does not delay the first match.
    from referee.output.standings_data import row_data
    from referee.runs.standings import standings_of

    assert isinstance(store.plan, FinalPlan)
    # Those who played come first, by rank, and then the rest as they were invited.
    teams = {row["team"]: row for row in store.plan.teams}
    played = [flatten(row_data(row)) | teams.pop(row.entrant.name) for row in standings_of(store).rows]
    gradebook = write_gradebook(store.folder, _COLUMNS, [*played, *teams.values()])
    publish(
        store,
        store.folder / PUBLIC,
        FinalPlan(matches=store.plan.matches, complete_to=store.plan.complete_to),
    )
    return gradebook, store.folder / PUBLIC
