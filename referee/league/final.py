"""The final: an ordinary run of each team's last good entry, with a gradebook and a copy to publish."""

import contextlib
import dataclasses
import math
import secrets
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import trio

from referee.errors import BadInput, HostFault
from referee.league import copies, store_sync
from referee.league.checking import Checker
from referee.league.entries import Entry, Team, iso
from referee.league.registry import League
from referee.play.schedule import equal_shares
from referee.records.match import FORFEIT_KINDS
from referee.records.settings import Settings
from referee.runs.run import ExecutorOptions, Run, open_executor
from referee.store.folders import new_folder
from referee.store.plans import FinalPlan
from referee.store.publish import publish
from referee.store.reader import Store
from referee.store.writer import StoreWriter
from referee.system.files import atomic_write
from referee.text import count

GRADEBOOK = "gradebook.csv"
PUBLIC = "public"
_COLUMNS = [
    *("team", "status", "rank", "version", "received", "sha256", "matches", "wins", "mean_place"),
    *("mean_score", "rating", "rating_low", "rating_high", "mean_move_ms"),
    *(f"forfeits_{kind}" for kind in FORFEIT_KINDS),
]


def evened(settings: Settings, bots: int, matches: int) -> int:
    """The fewest matches, from this many up, that give every bot the same number."""
    step = equal_shares(settings, bots)
    return math.ceil(matches / step) * step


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
    with Store(league.folder) as store:
        settings = dataclasses.replace(store.settings, seed=secrets.token_hex(16))
    with new_folder(out) as folder, open_executor(settings, folder, where) as executor:
        if owed := _owed_a_check(league):
            say(f"Checking {count(len(owed), 'upload')} received in time.")
            trio.run(Checker(league, settings, say, where.jobs).check_all, owed)
            store_sync.refresh(league)
            if not skip_unchecked:
                _require_checked(league, owed)
        entries = league.in_play()
        if len(entries) < settings.players:
            raise BadInput(
                f"A table seats {settings.players}, and {league.folder} has {count(len(entries), 'bot')} in "
                "play. To seat a bot of your own (before the closing time): "
                f"referee submit sample:heuristic --to {league.folder} --name house"
            )
        folder.chmod(0o700)  # it will hold the seed and every team's source
        for entry in entries:
            copies.provide(league, entry, folder)
        wanted = matches or math.ceil(league.limits.matches_a_bot * len(entries) / settings.players)
        in_play = {entry.team: entry for entry in entries}
        roll = [_roll_call(league, team, in_play.get(team.name)) for team in league.teams()]
        plan = FinalPlan(matches=wanted, teams=roll)
        with StoreWriter.create(folder, settings, [e.entrant() for e in entries], plan) as writer:
            yield Run(writer, executor)


def _in_time(league: League, entries: list[Entry]) -> list[Entry]:
    closes_at = league.closes_at
    return [entry for entry in entries if closes_at is None or entry.received < closes_at]


def _owed_a_check(league: League) -> list[Entry]:
    """Those that would be their team's entry in the final, if they passed."""
    playing = {entry.team: entry.version for entry in league.in_play()}
    return [e for e in _in_time(league, league.unchecked()) if e.version > playing.get(e.team, 0)]


def _require_checked(league: League, tried: list[Entry]) -> None:
    numbers = {entry.id for entry in tried}
    if teams := sorted({entry.team for entry in _owed_a_check(league) if entry.id in numbers}):
        raise HostFault(
            f"This machine could not check the last entry of {', '.join(teams)}, so the final has not begun. "
            "Mend that, or pass --skip-unchecked to play each team's last good entry all the same."
        )


def _roll_call(league: League, team: Team, playing: Entry | None) -> dict[str, Any]:
    if playing is not None:
        return {"team": team.name, "status": "played", "received": iso(playing.received)}
    sent = league.entries_of(team.name)
    in_time = _in_time(league, sent)
    if team.removed:
        status = "removed"
    elif not in_time:
        status = "late" if sent else "no entry"
    else:
        status = "failed check" if all(entry.is_decided for entry in in_time) else "not checked"
    return {"team": team.name, "status": status}


def gradebook(store: Store) -> str:
    """Those who played, best first, and then the rest as they were invited."""
    # Imported only now, so that numpy does not delay the first match.
    from referee.render.grids import csv_grid, flatten
    from referee.render.standings_data import row_data
    from referee.runs.standings import standings_of

    assert isinstance(store.plan, FinalPlan)
    roll = {line["team"]: line for line in store.plan.teams}
    played = [flatten(row_data(row)) | roll.pop(row.entrant.name) for row in standings_of(store).rows]
    return csv_grid(_COLUMNS, [*played, *roll.values()])


def write_results(store: Store) -> tuple[Path, Path]:
    """The gradebook and the public copy of a finished final. Each appears whole or not at all."""
    with atomic_write(store.folder / GRADEBOOK) as draft:
        draft.write_text(gradebook(store) + "\n", encoding="utf-8")
    publish(
        store,
        store.folder / PUBLIC,
        FinalPlan(matches=store.plan.matches, complete_to=store.plan.complete_to),
    )
    return store.folder / GRADEBOOK, store.folder / PUBLIC
