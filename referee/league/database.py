"""The register's SQLite file: making it, opening it for one transaction, and turning rows into data."""

import contextlib
import datetime
import json
import sqlite3
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from referee.errors import BadInput
from referee.league.entries import Entry, EventKind, LeagueLimits, Step, Team, now
from referee.league.schema import APPLICATION_ID, FILE_NAME, FORMAT_1, MIGRATIONS
from referee.records.settings import Limits, Settings
from referee.store import schema as store_schema
from referee.store.database import DamagedStore, explained
from referee.store.migrations import migrate
from referee.system.files import atomic_write

HOST_LOCK = "host.lock"
# SQLite's max() is NULL if either side is, and a league with no closing time has none for any team.
DEADLINE = "max(league.closes_at, coalesce(teams.extended_to, 0))"
IN_TIME = f"imported OR received < coalesce({DEADLINE}, 9e99)"
_ENTRIES = f"""SELECT id, team, version, status, received, filename, size, sha256, steps, upload, bot_sha256,
    delayed, precedence, imported, marked_late, limits_number,
    CASE WHEN anonymous THEN alias END AS alias,
    {IN_TIME} AS in_time,
    status IN ('passed', 'failed') AND checked_under < limits_number AS outdated
    FROM entries JOIN teams ON teams.name = team, league"""


def is_league(folder: Path) -> bool:
    """Whether the folder is a league, even one whose register is lost, which must be reported."""
    return (folder / FILE_NAME).is_file() or (
        (folder / "uploads").is_dir() and (folder / store_schema.FILE_NAME).is_file()
    )


def create(folder: Path, limits: LeagueLimits, seed_hash: str) -> None:
    path = folder / FILE_NAME
    with explained(path), atomic_write(path) as draft, contextlib.closing(sqlite3.connect(draft)) as db:
        db.execute("PRAGMA journal_mode = MEMORY")
        db.execute("PRAGMA synchronous = OFF")  # it is flushed once, when it is whole
        db.executescript(FORMAT_1)
        migrate(db, path, MIGRATIONS)
        with db:
            db.execute(
                "INSERT INTO league (limits, seed_hash, fingerprint) VALUES (?, ?, ?)",
                [json.dumps(asdict(limits)), seed_hash, fingerprint(folder, draft)],
            )


def fingerprint(folder: Path, register: Path) -> str:
    """Text that differs between a league and any copy of it, as no copy can keep a ctime."""
    with open(folder / HOST_LOCK, "ab"):
        return f"{register.stat().st_ino} {(folder / HOST_LOCK).stat().st_ctime_ns}"


@contextlib.contextmanager
def transaction(folder: Path, *, write: bool = False) -> Iterator[sqlite3.Connection]:
    """Open the register. A writer migrates an older format; a reader sees a migrated copy."""
    path = folder / FILE_NAME
    if not path.is_file():
        raise _missing(folder)
    try:
        with explained(path), contextlib.ExitStack() as stack:
            db = sqlite3.connect(f"{path.absolute().as_uri()}?mode=rw", uri=True, timeout=30)
            stack.callback(db.close)
            if db.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
                raise DamagedStore(path, "it is not a league's register")
            if write:
                db.execute("PRAGMA synchronous = EXTRA")
            elif db.execute("PRAGMA user_version").fetchone()[0] <= len(MIGRATIONS):
                db.backup(db := stack.enter_context(contextlib.closing(sqlite3.connect(":memory:"))))
            migrate(db, path, MIGRATIONS)
            db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            yield db
            db.commit()
    except DamagedStore as error:
        if error.path != path:
            raise
        raise BadInput(
            f"{path} is damaged ({error.cause}). Move it away. {_how_to_restore(folder)}"
        ) from None


def _missing(folder: Path) -> BadInput:
    if is_league(folder):
        return BadInput(f"{folder} is a league, but its {FILE_NAME} is missing. {_how_to_restore(folder)}")
    reason = f"it has no {FILE_NAME}" if folder.is_dir() else "there is no such folder"
    return BadInput(f"{folder} holds no league: {reason}. Make one with `referee league create`.")


def _how_to_restore(folder: Path) -> str:
    return f"Put back the newest copy that you have, if any, and then run: referee league repair {folder}"


def value(db: sqlite3.Connection, query: str, *values: object) -> Any:
    """The first column of the first row, or None."""
    row = db.execute(query, values).fetchone()
    return row[0] if row else None


def moment(seconds: float | None) -> datetime.datetime | None:
    return None if seconds is None else datetime.datetime.fromtimestamp(seconds, datetime.UTC)


def log(db: sqlite3.Connection, kind: EventKind, team: str | None, text: str) -> None:
    db.execute(
        "INSERT INTO events (time, kind, team, text) VALUES (?, ?, ?, ?)",
        [now().timestamp(), kind, team, text],
    )


def revision(db: sqlite3.Connection) -> int:
    """A number that rises with each upload and each act of the organiser. The store keeps it too."""
    return max(value(db, "SELECT max(id) FROM events WHERE kind = ?", k) or 0 for k in ("act", "upload"))


def with_bot_limits(db: sqlite3.Connection, settings: Settings) -> Settings:
    """These settings, with the limits and the Python that `league set` last chose, if it ever did."""
    changed = json.loads(value(db, "SELECT bot_limits FROM league") or "null")
    if changed is None:
        return settings
    return replace(settings, limits=Limits(**changed["limits"]), python=changed["python"])


def teams(db: sqlite3.Connection) -> list[Team]:
    query = f"""SELECT name, removed, invited_as, details, CASE WHEN anonymous THEN alias END, {DEADLINE},
        extended_to FROM teams, league ORDER BY teams.rowid"""
    return [
        Team(name, bool(removed), invited_as, details and json.loads(details), alias, *map(moment, times))
        for name, removed, invited_as, details, alias, *times in db.execute(query)
    ]


def entries(db: sqlite3.Connection, condition: str = "1", *values: object) -> list[Entry]:
    cursor = db.execute(f"{_ENTRIES} WHERE {condition} ORDER BY id", values)
    columns = [column[0] for column in cursor.description]
    return [_entry(dict(zip(columns, row, strict=True))) for row in cursor]


def _entry(fields: dict[str, Any]) -> Entry:
    fields["received"] = moment(fields["received"])
    fields["steps"] = tuple(Step(**step) for step in json.loads(fields["steps"]))
    for flag in ("delayed", "imported", "marked_late", "in_time", "outdated"):
        fields[flag] = bool(fields[flag])
    return Entry(**fields)
