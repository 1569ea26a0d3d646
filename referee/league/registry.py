"""A league's register: its teams, tokens, entries and closing time.

It is a SQLite file of its own because any number of processes write it (uploads, `invite`, `remove`,
`close`), while the store of matches beside it has one writer. The register is the truth about who
plays, and that writer brings the store into line with it (see `roster`).
"""

import contextlib
import datetime
import hashlib
import json
import math
import secrets
import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from referee.errors import BadInput, suggest
from referee.league import names, uploads
from referee.league.entries import Entry, LeagueLimits, Refusal, Status, Step, Team, in_words, now
from referee.league.schema import APPLICATION_ID, FILE_NAME, FORMAT, SCHEMA
from referee.records.settings import Settings
from referee.store.database import DamagedStore, explained
from referee.store.folders import new_folder
from referee.store.plans import LeaguePlan
from referee.store.writer import StoreWriter
from referee.text import count, printable

HOUR = 3600
_ENTRY = "id, team, version, status, received, filename, size, sha256, steps, upload, bot_sha256, delayed"
_IN_TIME = "received < coalesce((SELECT closes_at FROM league), 9e99)"
_OF_A_CURRENT_TEAM = "team IN (SELECT name FROM teams WHERE NOT removed)"


def is_league(folder: Path) -> bool:
    return (folder / FILE_NAME).is_file()


def create(folder: Path, settings: Settings, limits: LeagueLimits) -> "League":
    with new_folder(folder):
        folder.chmod(0o700)  # it will hold the seed and every team's source
        (folder / uploads.UPLOADS).mkdir()
        with explained(folder / FILE_NAME), contextlib.closing(sqlite3.connect(folder / FILE_NAME)) as db:
            db.executescript(f"BEGIN; {SCHEMA}")
            db.execute("INSERT INTO league (limits) VALUES (?)", [json.dumps(asdict(limits))])
            db.commit()
        StoreWriter.create(folder, replace(settings, duplicate=False), [], LeaguePlan()).close()
    return League(folder)


class League:
    """Cheap to make, safe to share between threads, and with nothing to close: each call opens the file.

    Calls block on the disk, so make them from a worker thread if an event loop must stay lively.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._path = folder / FILE_NAME
        if not is_league(folder):
            reason = f"it has no {FILE_NAME}" if folder.is_dir() else "there is no such folder"
            raise BadInput(f"{folder} holds no league: {reason}. Make one with `referee league create`.")
        with self._open() as db:
            if db.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
                raise DamagedStore(self._path, "it is not a league's register")
            (found,) = db.execute("PRAGMA user_version").fetchone()
            if found > FORMAT:
                raise BadInput(
                    f"{self._path} has format {found}, and this referee reads up to {FORMAT}. "
                    "Upgrade referee."
                )
            self.limits = LeagueLimits(**json.loads(db.execute("SELECT limits FROM league").fetchone()[0]))

    @contextlib.contextmanager
    def _open(self, *, write: bool = False) -> Iterator[sqlite3.Connection]:
        """One transaction."""
        address = f"{self._path.absolute().as_uri()}?mode=rw"
        with explained(self._path), contextlib.closing(sqlite3.connect(address, uri=True, timeout=30)) as db:
            if write:
                db.execute("PRAGMA synchronous = EXTRA")
            db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            yield db
            db.commit()

    # The league as a whole

    @property
    def closes_at(self) -> datetime.datetime | None:
        """In UTC. An upload must be received before it."""
        with self._open() as db:
            return _closing_time(db)

    @property
    def is_closed(self) -> bool:
        closes_at = self.closes_at
        return closes_at is not None and closes_at <= now()

    def close_at(self, moment: datetime.datetime | None) -> None:
        with self._open(write=True) as db:
            db.execute("UPDATE league SET closes_at = ?", [moment and moment.timestamp()])

    def take_boards(self, number: int, after: int = 0) -> range:
        """Boards that were never given out before, and never will be again, whether played or not."""
        with self._open(write=True) as db:
            first = max(after, db.execute("SELECT boards_dealt FROM league").fetchone()[0]) + 1
            db.execute("UPDATE league SET boards_dealt = ?", [first + number - 1])
        return range(first, first + number)

    # Teams

    def teams(self) -> list[Team]:
        """In the order that they were invited, removed ones too."""
        with self._open() as db:
            return _teams(db)

    def invite(self, given: Sequence[str]) -> dict[str, str]:
        """A new token for each of these teams, or for none. A known team's old one stops working."""
        tokens = {names.team_name(name): secrets.token_hex(16) for name in given}
        if len(tokens) < len(given):
            tidied = [names.tidy(name) for name in given]
            twice = next(name for name in tokens if tidied.count(name) > 1)
            raise BadInput(f'"{twice}" is named twice. Give each team a name of its own.')
        with self._open(write=True) as db:
            _add_teams(db, list(tokens))
            db.executemany(
                "UPDATE teams SET token_sha256 = ?, removed = 0 WHERE name = ?",
                [(_hash_of(token), name) for name, token in tokens.items()],
            )
        return tokens

    def remove(self, given: str) -> str:
        """Its token stops working. Inviting it again brings it back, with its entries. Gives its name."""
        name, known = names.tidy(given), [team.name for team in self.teams()]
        if name not in known:
            raise BadInput(f'{self.folder} has no team "{printable(given, 80)}". {suggest(name, known)}')
        with self._open(write=True) as db:
            db.execute("UPDATE teams SET token_sha256 = NULL, removed = 1 WHERE name = ?", [name])
        return name

    def team_for(self, token: str) -> str | None:
        """Only hashes are compared, so the time that this takes says nothing of any token."""
        with self._open() as db:
            found = db.execute("SELECT name FROM teams WHERE token_sha256 = ?", [_hash_of(token)]).fetchone()
        return str(found[0]) if found else None

    def require_team(self, token: str) -> str:
        team = self.team_for(token)
        if team is None:
            raise Refusal("token", "This league knows no such token. Ask its organiser for a new one.")
        return team

    # Uploads

    def admit(self, team: str, declared_size: int | None = None) -> None:
        """Raise the Refusal that `receive` would, as far as can be told before the upload is read."""
        with self._open() as db:
            self._admit(db, team, now())
        uploads.require_small(declared_size or 0, self.limits)

    def _admit(self, db: sqlite3.Connection, team: str, moment: datetime.datetime) -> None:
        if not db.execute("SELECT 1 FROM teams WHERE name = ? AND NOT removed", [team]).fetchone():
            raise Refusal("token", f"{team} is not in this league. Its organiser can invite it again.")
        closes_at = _closing_time(db)
        if closes_at is not None and moment >= closes_at:
            raise Refusal(
                "closed", f"This league closed at {in_words(closes_at)}, and takes no more entries."
            )
        query = "SELECT received FROM entries WHERE team = ? ORDER BY version DESC LIMIT 1 OFFSET ?"
        oldest = db.execute(query, [team, self.limits.uploads_an_hour - 1]).fetchone()
        wait = math.ceil(oldest[0] + HOUR - moment.timestamp()) if oldest else 0
        if wait > 0:
            raise Refusal(
                "rate",
                f"{team} has reached this league's limit of {count(self.limits.uploads_an_hour, 'upload')} "
                f"an hour. Try again in {count(math.ceil(wait / 60), 'minute')}. "
                "Meanwhile, `referee check` tests a bot at home.",
                wait,
            )

    def receive(
        self,
        team: str,
        filename: str,
        data: bytes,
        received: datetime.datetime | None = None,
        *,
        may_be_new: bool = False,
    ) -> Entry:
        """Take an upload, or raise Refusal. When this returns it is on the disk, waiting to be checked.

        `received` is when its last byte came (by default, now), and is what the closing time is held to.
        `may_be_new` is for the organiser, who can enter a bot for a team that has no token.
        """
        received = received or now()
        filename = uploads.safe_filename(filename)
        uploads.inspect(filename, data, self.limits)
        sha256 = hashlib.sha256(data).hexdigest()
        upload = uploads.keep(self.folder, data)
        try:
            with self._open(write=True) as db:
                if may_be_new:
                    _add_teams(db, [team := names.team_name(team)])
                self._admit(db, team, received)
                (earlier,) = db.execute("SELECT count(*) FROM entries WHERE team = ?", [team]).fetchone()
                number = db.execute(
                    "INSERT INTO entries (team, version, received, filename, size, sha256, upload) "
                    "VALUES (?, ?, ?, ?, ?, ?, ?)",
                    [team, earlier + 1, received.timestamp(), filename, len(data), sha256, upload],
                ).lastrowid
                return _entries(db, "id = ?", number)[0]
        except BadInput:
            (self.folder / upload).unlink()
            raise

    def upload_path(self, entry: Entry) -> Path:
        """The very bytes that were sent. Offer them under `entry.filename`, to their own team alone."""
        return self.folder / entry.upload

    # Entries

    def _select(self, condition: str, *values: object) -> list[Entry]:
        with self._open() as db:
            return _entries(db, condition, *values)

    def entry(self, number: int) -> Entry | None:
        return next(iter(self._select("id = ?", number)), None) if 0 < number < 2**63 else None

    def entries_of(self, team: str) -> list[Entry]:
        """The latest first."""
        return self._select("team = ?", team)[::-1]

    def unchecked(self) -> list[Entry]:
        """Of current teams, the earliest first."""
        return self._select(f"status IN ('waiting', 'checking') AND {_OF_A_CURRENT_TEAM}")

    def in_play(self) -> list[Entry]:
        """Each current team's last good entry, of those received before the closing time."""
        good = f"status = 'passed' AND {_IN_TIME} AND {_OF_A_CURRENT_TEAM}"
        return self._select(f"id IN (SELECT max(id) FROM entries WHERE {good} GROUP BY team)")

    def set_status(
        self,
        entry: Entry,
        status: Status,
        steps: Sequence[Step] = (),
        bot_sha256: str | None = None,
        *,
        delayed: bool = False,
    ) -> Entry:
        with self._open(write=True) as db:
            db.execute(
                "UPDATE entries SET status = ?, steps = ?, bot_sha256 = ?, delayed = ? WHERE id = ?",
                [status, json.dumps(list(map(asdict, steps))), bot_sha256, delayed, entry.id],
            )
            return _entries(db, "id = ?", entry.id)[0]


def _hash_of(token: str) -> bytes:
    """A token is 128 random bits, so it needs no salt and no slow hash."""
    return hashlib.sha256(token.strip().encode(errors="replace")).digest()


def _moment(seconds: float) -> datetime.datetime:
    return datetime.datetime.fromtimestamp(seconds, datetime.UTC)


def _closing_time(db: sqlite3.Connection) -> datetime.datetime | None:
    (seconds,) = db.execute("SELECT closes_at FROM league").fetchone()
    return None if seconds is None else _moment(seconds)


def _teams(db: sqlite3.Connection) -> list[Team]:
    rows = db.execute("SELECT name, removed FROM teams ORDER BY rowid")
    return [Team(name, bool(removed)) for name, removed in rows]


def _add_teams(db: sqlite3.Connection, wanted: Sequence[str]) -> None:
    known = {team.name for team in _teams(db)}
    owners = {look: name for name in known for look in names.looks_of(name)}
    for name in wanted:
        if name in known:
            continue
        for look in sorted(names.looks_of(name)):
            if owners.setdefault(look, name) != name:
                raise BadInput(
                    f'"{name}" could be mistaken for the team "{owners[look]}". '
                    "Spell it just so if it is that team, or else choose a name that looks different."
                )
        db.execute("INSERT INTO teams (name) VALUES (?)", [name])


def _entries(db: sqlite3.Connection, condition: str, *values: object) -> list[Entry]:
    rows = db.execute(f"SELECT {_ENTRY} FROM entries WHERE {condition} ORDER BY id", values)
    return [_entry(dict(zip(_ENTRY.split(", "), row, strict=True))) for row in rows]


def _entry(fields: dict[str, Any]) -> Entry:
    fields["received"] = _moment(fields["received"])
    fields["steps"] = tuple(Step(**step) for step in json.loads(fields["steps"]))
    fields["delayed"] = bool(fields["delayed"])
    return Entry(**fields)
