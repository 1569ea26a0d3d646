"""Leagues of formats 1 and 2, which kept their teams and entries in a second file, league.sqlite."""

import contextlib
import json
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from referee.errors import BadInput
from referee.league import schema
from referee.league.entries import BETWEEN_MEMBERS
from referee.league.students import role_of
from referee.records.settings import Settings
from referee.store.database import DamagedStore, decoding
from referee.store.schema import FILE_NAME

OLD_FILE = "league.sqlite"
_APPLICATION_ID = 0x5245464C
Rows = list[dict[str, Any]]


def take_in_old_file(db: sqlite3.Connection, folder: Path, *, temporary: bool) -> None:
    """Make the league's tables from the old file. Raises BadInput unless that fits the store."""
    path, meta = folder / OLD_FILE, {key: json.loads(text) for key, text in db.execute("SELECT * FROM meta")}
    if meta["kind"] != "league":
        raise BadInput(
            f"{folder} holds a run, not a league. Name a folder that `referee league create` made."
        )
    if not path.is_file():
        raise _refusal(folder, "is missing")
    try:
        with decoding(path):
            old = _read(path)
            if fault := _disagreement(old, db, meta):
                raise _refusal(folder, fault)
            rows = list(_new_rows(old))
    except DamagedStore as error:
        raise _refusal(folder, f"is damaged ({error.cause})") from None
    for statement in schema.statements(temporary=temporary):
        db.execute(statement)
    for table, row in rows:
        marks = ", ".join("?" * len(row))
        db.execute(f"INSERT INTO {table} ({', '.join(row)}) VALUES ({marks})", list(row.values()))


def _refusal(folder: Path, fault: str) -> BadInput:
    return BadInput(
        f"{folder / OLD_FILE} {fault}, so this league cannot be upgraded. Nothing was changed. Put back the "
        f"copy that belongs with its {FILE_NAME}, or restore the whole folder. Or run `referee league repair "
        f"{folder}` with referee 0.2, and then try again."
    )


def _read(path: Path) -> dict[str, Rows]:
    with contextlib.closing(sqlite3.connect(path, timeout=30)) as db:
        if db.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
            raise ValueError("it is not a league's")
        db.row_factory = sqlite3.Row
        db.execute("BEGIN")
        has_log = db.execute("PRAGMA user_version").fetchone()[0] > 1
        tables = ["league", "teams", "entries", *(["events"] if has_log else [])]
        found = {name: list(map(dict, db.execute(f"SELECT * FROM {name} ORDER BY rowid"))) for name in tables}
        return {"events": [], **found}


def _disagreement(old: dict[str, Rows], db: sqlite3.Connection, meta: dict[str, Any]) -> str | None:
    """The store only ever followed the old file. If it knows more, that file is an older copy."""
    if old["league"][0].get("seed_hash") not in (None, Settings.from_data(meta["settings"]).seed_hash):
        return "is another league's"
    known = {(entry["id"], entry["version"]): entry for entry in old["entries"]}
    for bot, version, name, sha256, spec in db.execute("SELECT id, version, name, sha256, spec FROM bots"):
        entry = known.get((bot, version))
        # A copy that was made before an entry's check ended has no hash for it.
        if entry is None or (entry["bot_sha256"] or entry["filename"]) not in (sha256, spec):
            return f"is older than {FILE_NAME}: it does not know version {version} of {name}"
    changes = [event["id"] for event in old["events"] if event["kind"] in ("act", "upload")]
    if max(changes, default=0) < meta.get("register_revision", 0):
        return f"is older than {FILE_NAME}: it lacks later uploads or changes"
    return None


def _new_rows(old: dict[str, Rows]) -> Iterator[tuple[str, dict[str, Any]]]:
    (league,) = old["league"]
    league.pop("seed_hash", None)
    limits = league["limits"].replace("_an_hour", "_per_hour").replace("_a_bot", "_per_bot")
    chose_names = any("--anonymous from yes to no" in event["text"] for event in old["events"])
    anonymous = league.get("anonymous") or (False if chose_names else None)
    yield "league", league | {"limits": limits, "anonymous": anonymous}
    for team in old["teams"]:
        name, details = team["name"], team.pop("details", None)
        if token := team.pop("token_sha256"):
            yield "tokens", {"sha256": token, "team": name}
        team.setdefault("invited_as", name)
        yield "teams", team | {"in_roster": details is not None}
        members = [] if details is None else _members(json.loads(details))
        for cells in members:
            student = {"team": name, "heading": "Team" if members[1:] else "", "listed": team["invited_as"]}
            yield "students", student | {"details": json.dumps(cells)}
    yield from (("entries", {"precedence": entry["version"], **entry}) for entry in old["entries"])
    yield from (("events", event) for event in old["events"] if event["kind"] != "upload")


def _members(details: dict[str, str]) -> list[dict[str, str]]:
    """A group's rows were joined: a cell has what its members share, or else each one's."""
    parts = {heading: cell.split(BETWEEN_MEMBERS) for heading, cell in details.items()}
    size = max((len(its) for heading, its in parts.items() if role_of(heading) != "other"), default=1)
    return [
        {heading: its[at] if len(its) == size else details[heading] for heading, its in parts.items()}
        for at in range(size)
    ]
