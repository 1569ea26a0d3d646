"""A league's tables in run.sqlite: opening them for one transaction, and turning rows into data.

Any number of processes may write them, beside the one host that stores matches.
"""

import contextlib
import datetime
import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from referee.errors import BadInput
from referee.league import names, upgrade
from referee.league.entries import Entry, EventKind, Team, now
from referee.league.students import Student
from referee.records.settings import Limits, Settings
from referee.store.database import connect, explained
from referee.store.folders import FolderInUse, is_being_written
from referee.store.migrations import run_pending
from referee.store.schema import FILE_NAME, MIGRATIONS, STARTING
from referee.store.writer import StoreWriter
from referee.tools.check import Step

HOST_LOCK = "host.lock"
# SQLite's max() is NULL if either side is, and a league with no closing time has none for any team.
DEADLINE = "max(league.closes_at, coalesce(teams.extended_to, 0))"
IN_TIME = f"imported OR received < coalesce({DEADLINE}, 9e99)"
IN_PLAY = f"""SELECT id AS playing, team, max(precedence) AS top
    FROM entries JOIN teams ON teams.name = team, league
    WHERE status = 'passed' AND NOT removed AND ({IN_TIME}) GROUP BY team"""
_ALIAS = "CASE WHEN anonymous THEN alias END"
_ENTRIES = f"""SELECT id, team, version, status, received, filename, size, sha256, steps, upload, bot_sha256,
    delayed, precedence, imported, marked_late, limits_number, {_ALIAS} AS alias, {IN_TIME} AS in_time,
    status IN ('passed', 'failed') AND checked_under < limits_number AS outdated
    FROM entries JOIN teams ON teams.name = team, league"""


def is_league(folder: Path) -> bool:
    return (folder / FILE_NAME).is_file() and any((folder / its).exists() for its in (HOST_LOCK, "uploads"))


def fingerprint(folder: Path, file: str = FILE_NAME) -> str:
    """Text that differs between a league and any copy of it, as no copy can keep a ctime."""
    with open(folder / HOST_LOCK, "ab"):
        return f"{(folder / file).stat().st_ino} {(folder / HOST_LOCK).stat().st_ctime_ns}"


@contextlib.contextmanager
def transaction(folder: Path, *, write: bool = False) -> Iterator[sqlite3.Connection]:
    """A writer upgrades an older league first. A reader leaves it alone, and sees an upgraded copy."""
    if not (folder / FILE_NAME).is_file():
        raise _no_league(folder)
    with explained(folder / FILE_NAME), contextlib.closing(connect(folder, write=write, brief=True)) as db:
        if write:
            _upgrade(db, folder)
        elif not _has_tables(db):
            db.execute("PRAGMA query_only = OFF")
            with db:
                upgrade.take_in_old_file(db, folder, temporary=True)
        db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
        yield db
        db.commit()


def _has_tables(db: sqlite3.Connection) -> bool:
    return bool(value(db, "SELECT 1 FROM sqlite_master WHERE name = 'league'"))


def _upgrade(db: sqlite3.Connection, folder: Path) -> None:
    with db:
        db.execute("BEGIN IMMEDIATE")
        if bring_up_to_date(db, folder):
            if is_being_written(folder):
                raise FolderInUse(f"An earlier referee is serving {folder}. Stop it, and then try again.")
            prints = [fingerprint(folder), fingerprint(folder, upgrade.OLD_FILE)]
            db.execute("UPDATE league SET fingerprint = ? WHERE fingerprint = ?", prints)
            for file in folder.glob(f"{FILE_NAME}*"):
                file.chmod(0o600)  # it will hold the tokens
    (folder / upgrade.OLD_FILE).unlink(missing_ok=True)  # only now is all that it held on the disk


def bring_up_to_date(db: sqlite3.Connection, folder: Path) -> bool:
    """Migrate this league's store, or a copy, in a transaction. Returns whether it had a second file."""
    run_pending(db, folder / FILE_NAME, MIGRATIONS)
    if _has_tables(db):
        return False
    upgrade.take_in_old_file(db, folder, temporary=False)
    db.execute("DELETE FROM meta WHERE key = 'register_revision'")
    names.give_aliases(db)
    update_bots(db, folder)
    return True


def _no_league(folder: Path) -> BadInput:
    if (folder / STARTING).exists():
        return BadInput(f"{folder} is not whole: the command that made it was stopped. Give it again.")
    reason = f"it has no {FILE_NAME}" if folder.is_dir() else "there is no such folder"
    return BadInput(f"{folder} holds no league: {reason}. Make one with `referee league create`.")


def update_bots(db: sqlite3.Connection, folder: Path) -> None:
    """Make the table show just the entries in play, under their present names. Part of each change."""
    store = StoreWriter(folder, db)
    update_names(db, store)
    playing, stored = {row[0] for row in db.execute(IN_PLAY)}, set(store.names())
    for number in playing - stored:
        store.add_entrant(entries(db, "id = ?", number)[0].entrant())
    if stored - playing != store.retired():
        store.set_retired(stored - playing)
    if not is_being_written(folder):  # a host takes new limits once its tables are empty
        update_limits(db, store)


def update_names(db: sqlite3.Connection, store: StoreWriter) -> None:
    """Give a store's bots their present names and aliases. A final's bots have the league's ids."""
    query = f"SELECT id, team, {_ALIAS} FROM entries JOIN teams ON teams.name = team, league"
    present = {number: (team, alias) for number, team, alias in db.execute(query)}
    bots = [(bot, *present[bot.id]) for bot in store.entrants()]
    if aliases := {bot.id: alias for bot, _, alias in bots if bot.alias != alias}:
        store.set_aliases(aliases)
    if renamed := {bot.id: name for bot, name, _ in bots if bot.name != name}:
        store.rename(renamed)


def update_limits(db: sqlite3.Connection, store: StoreWriter) -> None:
    """No match may be under way, as each keeps its own limits."""
    if (settings := with_bot_limits(db, store.settings)) != store.settings:
        store.change_settings(settings)


def with_bot_limits(db: sqlite3.Connection, settings: Settings) -> Settings:
    """These settings, with those that `league set` last chose, if it ever did."""
    changed = json.loads(value(db, "SELECT bot_limits FROM league") or "null")
    return replace(settings, **changed | {"limits": Limits(**changed["limits"])}) if changed else settings


def value(db: sqlite3.Connection, query: str, *values: object) -> Any:
    """The first column of the first row, or None."""
    row = db.execute(query, values).fetchone()
    return row[0] if row else None


def moment(seconds: float | None) -> datetime.datetime | None:
    return None if seconds is None else datetime.datetime.fromtimestamp(seconds, datetime.UTC)


def log(db: sqlite3.Connection, kind: EventKind, team: str | None, text: str) -> None:
    row = [now().timestamp(), kind, team, text.encode(errors="replace").decode()]  # it may quote a path
    db.execute("INSERT INTO events (time, kind, team, text) VALUES (?, ?, ?, ?)", row)


def teams(db: sqlite3.Connection, condition: str = "1", *values: object) -> list[Team]:
    members = defaultdict(list)
    query = "SELECT heading, listed, details, team, id FROM students JOIN teams ON name = team"
    for heading, listed, details, team, number in db.execute(
        f"{query} WHERE {condition} ORDER BY id", values
    ):
        members[team].append(Student(heading, listed, json.loads(details), team, number))
    query = f"""SELECT name, removed, in_roster, invited_as, {_ALIAS}, {DEADLINE}, extended_to
        FROM teams, league WHERE {condition} ORDER BY teams.rowid"""
    return [
        Team(name, bool(removed), bool(in_roster), invited_as, members[name], alias, *map(moment, times))
        for name, removed, in_roster, invited_as, alias, *times in db.execute(query, values)
    ]


def entries(db: sqlite3.Connection, condition: str = "1", *values: object) -> list[Entry]:
    cursor = db.execute(f"{_ENTRIES} WHERE {condition} ORDER BY arrival", values)
    columns = [column[0] for column in cursor.description]
    return [_entry(dict(zip(columns, row, strict=True))) for row in cursor]


def _entry(fields: dict[str, Any]) -> Entry:
    fields["received"] = moment(fields["received"])
    fields["steps"] = tuple(Step(**step) for step in json.loads(fields["steps"]))
    for flag in ("delayed", "imported", "marked_late", "in_time", "outdated"):
        fields[flag] = bool(fields[flag])
    return Entry(**fields)
