"""Noticing that a league's register is older than its store, and bringing it up to date.

The store only ever follows the register. If it knows more, the register was restored from a copy. Going on
would give a new entry the id of another team's bot, so every change is refused until `repair` has run.
"""

import hashlib
import sqlite3
from collections import defaultdict
from pathlib import Path

from referee.bots.archives import make_zip
from referee.bots.snapshots import list_copy
from referee.errors import BadInput
from referee.league import database, names, uploads
from referee.league.entries import LeagueLimits, now
from referee.league.schema import FILE_NAME
from referee.records.entrant import Entrant
from referee.store.reader import Store
from referee.text import count


class Disagreement(BadInput):
    """A league's register and its store do not match."""


def require_agreement(db: sqlite3.Connection, store: Store) -> None:
    """Raise unless the register knows all that the store does.

    Open `store` before `db` is read or locked, so that the register cannot seem older than it is.
    """
    _require_same_league(db, store)
    if unknown := _unknown_entrants(db, store):
        lost = f"it does not know version {unknown[0].version} of {unknown[0].name}"
    elif database.revision(db) < store.register_revision:
        lost = "it lacks later uploads or changes"
    else:
        return
    raise Disagreement(
        f"{store.folder / FILE_NAME} is older than {store.path}: {lost}. Put back a newer copy, or restore "
        f"the whole folder, or go on from this copy with: referee league repair {store.folder}"
    )


def _require_same_league(db: sqlite3.Connection, store: Store) -> None:
    seed_hash = database.value(db, "SELECT seed_hash FROM league")
    if store.plan.kind != "league" or seed_hash not in (None, store.settings.seed_hash):
        raise Disagreement(
            f"{store.folder / FILE_NAME} and {store.path} are not of the same league. Put back the right one."
        )


def _unknown_entrants(db: sqlite3.Connection, store: Store) -> list[Entrant]:
    rows = db.execute("SELECT id, version, bot_sha256, filename FROM entries")
    # A copy that was made before an entry's check ended has no hash for it.
    known = {(number, version, sha256 or filename) for number, version, sha256, filename in rows}
    return [
        bot
        for bot in store.entrants()
        if known.isdisjoint([(bot.id, bot.version, bot.sha256), (bot.id, bot.version, bot.spec)])
    ]


def repair(folder: Path) -> list[str]:
    """Give the register every entry that the store has played. Returns what the organiser must be told."""
    notes = []
    with Store(folder) as store:
        if store.plan.kind != "league":
            raise BadInput(f"{folder} holds a run, not a league, so there is nothing to repair.")
        if not (folder / FILE_NAME).exists():
            database.create(folder, LeagueLimits(), store.settings.seed_hash)
            notes.append(f"Made a new {FILE_NAME}, with default quotas, no closing time and no tokens.")
        with database.transaction(folder, write=True) as db:
            _require_same_league(db, store)
            unknown = _unknown_entrants(db, store)
            if not (notes or unknown or database.revision(db) < store.register_revision):
                return ["The league's two files agree, so nothing was changed."]
            notes += _take_back(db, store, unknown)
            if any(bot.alias for bot in store.entrants()):  # lost changes must not reveal any names
                db.execute("UPDATE league SET anonymous = 1")
            names.give_aliases(db)
            if _has_other_limits(db, store):
                db.execute("UPDATE league SET limits_number = limits_number + 1")
                notes.append(
                    "The limits have changed since, so the server, `league play` or the final checks the "
                    "entries again."
                )
            # The store's limits stay in force, and the boards that the lost register dealt are unknown.
            db.execute("UPDATE league SET bot_limits = NULL, fingerprint = 'repaired'")
            number = max(store.register_revision, database.value(db, "SELECT max(id) FROM events") or 0) + 1
            text = f"Repaired the register, and took back {count(len(unknown), 'bot')} from the store."
            db.execute("INSERT INTO events VALUES (?, ?, 'act', NULL, ?)", [number, now().timestamp(), text])
    return [
        *notes,
        "Tokens, deadlines, removals, names, quotas and the published final are as in the restored copy: "
        "make later changes again. Later uploads that never played are not listed, but are in uploads/.",
    ]


def _has_other_limits(db: sqlite3.Connection, store: Store) -> bool:
    """Whether the register's verdicts were reached under limits that are no longer in force."""
    first = store.earlier_settings[0][1] if store.earlier_settings else store.settings
    return database.with_bot_limits(db, first) != store.settings


def _take_back(db: sqlite3.Connection, store: Store, unknown: list[Entrant]) -> list[str]:
    by_name = defaultdict(list)
    for bot in store.entrants():
        by_name[bot.name].append(bot)
    last_id = max([*store.names(), database.value(db, "SELECT max(id) FROM entries") or 0])
    for offset, bot in enumerate(unknown, 1):  # a newer entry may have been given this bot's id
        db.execute("UPDATE entries SET id = ? WHERE id = ?", [last_id + offset, bot.id])
    notes, retired = [], store.retired()
    for bot in unknown:
        # The team may have been renamed since the copy was made, so look for its other entries first.
        query = "SELECT team FROM entries WHERE id = ?"
        team = next(filter(None, (database.value(db, query, its.id) for its in by_name[bot.name])), bot.name)
        db.execute(
            "INSERT OR IGNORE INTO teams (name, invited_as, alias, removed) VALUES (?, ?, ?, ?)",
            [team, team, bot.alias, all(its.id in retired for its in by_name[bot.name])],
        )
        _add_entry(db, store.folder, team, bot, in_play=bot.id not in retired)
        notes.append(f"Took back version {bot.version} of {team}. Its time of receipt is an estimate.")
    return notes


def _add_entry(db: sqlite3.Connection, folder: Path, team: str, bot: Entrant, *, in_play: bool) -> None:
    copy = folder / bot.path
    if not copy.is_dir():
        raise BadInput(f"Version {bot.version} of {team} is not in {copy}. Put that folder back first.")
    data = make_zip(list_copy(copy))
    db.execute(
        "UPDATE entries SET version = 1 + (SELECT max(version) FROM entries WHERE team = ?1) "
        "WHERE team = ?1 AND version = ?2",
        [team, bot.version],
    )
    top = database.value(db, "SELECT max(precedence) FROM entries WHERE team = ?", team) or 0
    # The copy was made by its check. As it played, it came in time, even if that check ended later.
    deadline = database.value(db, f"SELECT {database.DEADLINE} FROM teams, league WHERE name = ?", team)
    received = min(copy.stat().st_mtime, (deadline or 9e99) - 1)
    with uploads.kept(folder, data) as upload:
        db.execute(
            "INSERT INTO entries (id, team, version, status, received, filename, size, sha256, upload, "
            "bot_sha256, precedence) VALUES (?, ?, ?, 'passed', ?, 'bot.zip', ?, ?, ?, ?, ?)",
            [
                *(bot.id, team, bot.version, received, len(data), hashlib.sha256(data).hexdigest()),
                *(upload, bot.sha256, top + 1 if in_play else -bot.id),
            ],
        )
