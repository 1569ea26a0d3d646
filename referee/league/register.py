"""A league's register: its teams, tokens, entries, limits and log, as uploads and the host use them.

It is a SQLite file of its own because any number of processes write it, while the store of matches beside
it has one writer. The register is the truth about who plays, and that writer follows it (see `store_sync`).
The organiser's changes are in `service`.
"""

import contextlib
import datetime
import hashlib
import json
import math
import secrets
import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from referee.errors import BadInput, HostFault, suggest
from referee.league import database, names, uploads
from referee.league.agreement import require_agreement
from referee.league.entries import Entry, Event, LeagueLimits, Refusal, Status, Step, Team, in_words, now
from referee.league.schema import FILE_NAME
from referee.records.settings import Settings
from referee.store.reader import Store
from referee.text import count, printable

HOUR = 3600
MOST_REFUSALS_KEPT = 100  # for each team
# A copy of a league skips a random number of these blocks of boards, far past all that the original deals.
BOARD_BLOCK = 10**8
MOST_BLOCKS_SKIPPED = 10**6
_IN_PLAY = f"""SELECT id AS playing, team, max(precedence) AS top
    FROM entries JOIN teams ON teams.name = team, league
    WHERE status = 'passed' AND NOT removed AND ({database.IN_TIME}) GROUP BY team"""
_NOT_BELOW_THE_ONE_IN_PLAY = f"""SELECT id FROM entries LEFT JOIN ({_IN_PLAY}) USING (team)
    WHERE precedence >= coalesce(top, precedence)"""
_UNCHECKED = f"""NOT removed AND id IN (SELECT id FROM entries WHERE status IN ('waiting', 'checking')
    UNION ALL {_NOT_BELOW_THE_ONE_IN_PLAY} AND checked_under < (SELECT limits_number FROM league))"""


class Register:
    """Reads and changes league.sqlite.

    Cheap to make, safe to share between threads, and with nothing to close: each call opens the file.

    Calls block on the disk, so make them from a worker thread if an event loop must stay responsive.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.require_agreement()

    def require_agreement(self) -> None:
        self._value("SELECT 1")  # a folder that is no league is reported as that, not as lacking a run
        with Store(self.folder) as store, database.transaction(self.folder) as db:
            require_agreement(db, store)

    @contextlib.contextmanager
    def _changing(self) -> Iterator[sqlite3.Connection]:
        """A transaction that raises the revision, so it must not hide that the register is an old copy."""
        with database.transaction(self.folder, write=True) as db:
            with Store(self.folder) as store:
                require_agreement(db, store)
            yield db

    def _value(self, query: str, *values: object) -> Any:
        with database.transaction(self.folder) as db:
            return database.value(db, query, *values)

    # The league as a whole

    @property
    def limits(self) -> LeagueLimits:
        return LeagueLimits(**json.loads(self._value("SELECT limits FROM league")))

    @property
    def revision(self) -> int:
        with database.transaction(self.folder) as db:
            return database.revision(db)

    def settings(self, stored: Settings | None = None) -> Settings:
        """The settings for checks and new matches. The store takes a change once no match is under way."""
        if stored is None:
            with Store(self.folder) as store:
                stored = store.settings
        with database.transaction(self.folder) as db:
            return database.with_bot_limits(db, stored)

    @property
    def closes_at(self) -> datetime.datetime | None:
        """The closing time in UTC. An upload must come before it, unless its team has an extension."""
        return database.moment(self._value("SELECT closes_at FROM league"))

    @property
    def is_closed(self) -> bool:
        closes_at = self.closes_at
        return closes_at is not None and closes_at <= now()

    @property
    def takes_entries(self) -> bool:
        """Whether any team may still upload, counting extensions."""
        return not self.is_closed or any(team.deadline and team.deadline > now() for team in self.teams())

    @property
    def is_anonymous(self) -> bool:
        return bool(self._value("SELECT anonymous FROM league"))

    def published_final(self) -> Path | None:
        """The league's copy of its published final. It never changes: a new final gets a new folder."""
        name = self._value("SELECT final FROM league")
        return None if name is None else self.folder / str(name)

    def take_boards(self, number: int, after: int = 0) -> range:
        """Boards that were never given out before, by this league or by one that it was copied from."""
        with database.transaction(self.folder, write=True) as db:
            dealt, dealer = db.execute("SELECT boards_dealt, fingerprint FROM league").fetchone()
            fingerprint = database.fingerprint(self.folder, self.folder / FILE_NAME)
            first = max(after, dealt) + 1
            if dealer not in (None, fingerprint):
                first += BOARD_BLOCK * (1 + secrets.randbelow(MOST_BLOCKS_SKIPPED))
            db.execute(
                "UPDATE league SET boards_dealt = ?, fingerprint = ?", [first + number - 1, fingerprint]
            )
        return range(first, first + number)

    def events(self) -> list[Event]:
        """The earliest first."""
        with database.transaction(self.folder) as db:
            rows = db.execute("SELECT time, kind, team, text FROM events WHERE kind != 'upload' ORDER BY id")
            return [Event(datetime.datetime.fromtimestamp(time, datetime.UTC), *rest) for time, *rest in rows]

    # Teams

    def teams(self) -> list[Team]:
        """All teams, removed ones too, in the order that they were invited."""
        with database.transaction(self.folder) as db:
            return database.teams(db)

    def team(self, given: str) -> Team:
        known = {team.name: team for team in self.teams()}
        name = names.tidy(given)
        if name in known:
            return known[name]
        renamed = next((team.name for team in known.values() if team.invited_as == name), None)
        advice = f"It is now called {renamed}." if renamed else suggest(name, known)
        raise BadInput(f'{self.folder} has no team "{printable(given, 80)}". {printable(advice, 300)}')

    def team_for(self, token: str) -> str | None:
        """The team that has this token. Only hashes are compared, so the timing reveals no token."""
        name: str | None = self._value("SELECT name FROM teams WHERE token_sha256 = ?", hash_of(token))
        return name

    def require_team(self, token: str) -> str:
        team = self.team_for(token)
        if team is None:
            raise Refusal("token", "This league knows no such token. Ask its organiser for a new one.")
        return team

    # Uploads

    def admit(self, team: str, declared_size: int | None = None) -> None:
        """Raise the Refusal that `receive` would, as far as can be told before the upload is read."""
        limits = self.limits
        with database.transaction(self.folder) as db:
            _admit(db, team, now(), limits)
        uploads.require_small(declared_size or 0, limits)

    def receive(
        self,
        team: str,
        filename: str,
        data: bytes,
        received: datetime.datetime | None = None,
        *,
        may_be_new: bool = False,
        imported: bool = False,
        marked_late: bool = False,
    ) -> Entry:
        """Take an upload, or raise Refusal. When this returns it is on the disk, waiting to be checked.

        `received` is when its last byte came (by default, now), and is what the deadline is held to.
        `may_be_new` is for the organiser, who can enter a bot for a team that has no token. An `imported`
        upload was handed in to a course system, so neither the deadline nor the rate applies to it.
        """
        received, limits = received or now(), self.limits
        filename = uploads.safe_filename(filename)
        uploads.inspect(filename, data, limits)
        row = [received.timestamp(), filename, len(data), hashlib.sha256(data).hexdigest()]
        with uploads.kept(self.folder, data) as upload, self._changing() as db:
            if may_be_new and names.add_team(db, team := names.team_name(team)):
                database.log(db, "act", team, "Added by an upload of the organiser's.")
            if not imported:
                _admit(db, team, received, limits)
            number = db.execute(
                "INSERT INTO entries (team, received, filename, size, sha256, upload, imported, marked_late, "
                "version, precedence) SELECT ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, coalesce(max(version), 0) + 1, "
                "coalesce(max(precedence), 0) + 1 FROM entries WHERE team = ?1",
                [team, *row, upload, imported, marked_late],
            ).lastrowid
            database.log(db, "upload", team, f"Entry {number}.")
            return database.entries(db, "id = ?", number)[0]

    def log_refusal(self, team: str, words: str) -> None:
        """Log a refused upload. A repeat within a minute is left out, so a team cannot fill the disk."""
        refusals = "FROM events WHERE team = ?1 AND kind = 'refused'"
        recent = f"SELECT 1 {refusals} AND text = ?2 AND time > ?3"
        if self._value(recent, team, words, now().timestamp() - 60):
            return
        # The team must hear its refusal even if the disk is full.
        with contextlib.suppress(HostFault), database.transaction(self.folder, write=True) as db:
            database.log(db, "refused", team, words)
            latest = f"SELECT id {refusals} ORDER BY id DESC LIMIT {MOST_REFUSALS_KEPT}"
            db.execute(f"DELETE {refusals} AND id NOT IN ({latest})", [team])

    def upload_path(self, entry: Entry) -> Path:
        """Where the upload is stored. Offer it under `entry.filename`, and only to its own team."""
        return self.folder / entry.upload

    def remove_unfinished_uploads(self) -> None:
        uploads.sweep(self.folder, lambda path: bool(self._select("upload = ?", path)))

    # Entries

    def _select(self, condition: str, *values: object) -> list[Entry]:
        with database.transaction(self.folder) as db:
            return database.entries(db, condition, *values)

    def entry(self, number: int) -> Entry | None:
        return next(iter(self._select("id = ?", number)), None) if 0 < number < 2**63 else None

    def entries(self) -> list[Entry]:
        """The earliest first."""
        return self._select("1")

    def teams_of_entries(self) -> dict[int, Team]:
        """Each entry's team, by the entry's id. This is far quicker than reading the entries whole."""
        with database.transaction(self.folder) as db:
            teams = {team.name: team for team in database.teams(db)}
            return {number: teams[name] for number, name in db.execute("SELECT id, team FROM entries")}

    def entries_of(self, team: str) -> list[Entry]:
        """A team's entries, the latest first."""
        return self._select("team = ?", team)[::-1]

    def in_play(self) -> list[Entry]:
        """For each current team, the good entry that was last sent or chosen, of those that came in time."""
        return self._select(f"id IN (SELECT playing FROM ({_IN_PLAY}))")

    def unchecked(self) -> list[Entry]:
        """Of current teams, the earliest first. A verdict from before the limits changed no longer counts,
        but is renewed only if it could decide which entry plays."""
        return self._select(_UNCHECKED)

    def contenders(self) -> list[Entry]:
        """The unchecked entries that would be in play if they passed."""
        return self._select(f"{_UNCHECKED} AND in_time AND id IN ({_NOT_BELOW_THE_ONE_IN_PLAY})")

    def set_status(
        self,
        entry: Entry,
        status: Status,
        steps: Sequence[Step] = (),
        bot_sha256: str | None = None,
        *,
        delayed: bool = False,
    ) -> Entry:
        """Store an entry's status, and its verdict if it has one.

        Read `entry` before the settings that it is checked under: a verdict is dated by that reading.
        """
        with database.transaction(self.folder, write=True) as db:
            if entry.outdated and status in ("waiting", "checking"):  # its old verdict stands meanwhile
                db.execute("UPDATE entries SET delayed = ? WHERE id = ?", [delayed, entry.id])
            else:
                db.execute(
                    "UPDATE entries SET status = ?, steps = ?, bot_sha256 = coalesce(bot_sha256, ?), "
                    "delayed = ?, checked_under = ? WHERE id = ?",
                    [
                        *(status, json.dumps(list(map(asdict, steps))), bot_sha256),
                        *(delayed, entry.limits_number, entry.id),
                    ],
                )
            (updated,) = database.entries(db, "id = ?", entry.id)
            if entry.outdated and updated.status != entry.status:
                verdict = f"Version {entry.version} {status} its check under the new limits."
                database.log(db, "check", updated.team, verdict)
            return updated


def hash_of(token: str) -> bytes:
    """A token's hash, as it is stored.

    A token is 128 random bits, so it needs no salt and no slow hash.
    """
    return hashlib.sha256(token.strip().encode(errors="replace")).digest()


def _admit(db: sqlite3.Connection, team: str, moment: datetime.datetime, limits: LeagueLimits) -> None:
    query = f"SELECT {database.DEADLINE} FROM teams, league WHERE name = ? AND NOT removed"
    found = db.execute(query, [team]).fetchone()
    if found is None:
        raise Refusal("token", f"{team} is not in this league. Its organiser can invite it again.")
    deadline = database.moment(found[0])
    if deadline is not None and moment >= deadline:
        raise Refusal("closed", f"This league closed at {in_words(deadline)}, and takes no more entries.")
    query = "SELECT received FROM entries WHERE team = ? AND NOT imported ORDER BY id DESC LIMIT 1 OFFSET ?"
    oldest = database.value(db, query, team, limits.uploads_per_hour - 1)
    wait = 0 if oldest is None else math.ceil(oldest + HOUR - moment.timestamp())
    if wait > 0:
        raise Refusal(
            "rate",
            f"{team} has reached this league's limit of {count(limits.uploads_per_hour, 'upload')} "
            f"an hour. Try again in {count(math.ceil(wait / 60), 'minute')}. "
            "Meanwhile, `referee check` tests a bot at home.",
            wait,
        )
