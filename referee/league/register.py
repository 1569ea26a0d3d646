"""A league's teams, tokens, entries, limits and log, as uploads and the host use them.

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
from referee.league.entries import Entry, Event, LeagueLimits, Refusal, Status, Team, in_words, now
from referee.league.students import Directory
from referee.records.settings import Settings
from referee.store.reader import Store
from referee.text import count, printable
from referee.tools.check import Step

HOUR = 3600
MOST_REFUSALS_KEPT = 100  # for each team
# A copy of a league skips a random number of these blocks of boards, far past all that the original deals.
BOARD_BLOCK = 10**8
MOST_BLOCKS_SKIPPED = 10**6
MOST_FIRST_ID, LONGEST_ID_STEP = 100_000, 100
_NOT_BELOW_THE_ONE_IN_PLAY = f"""SELECT id FROM entries LEFT JOIN ({database.IN_PLAY}) USING (team)
    WHERE precedence >= coalesce(top, precedence)"""
_UNCHECKED = f"""NOT removed AND id IN (SELECT id FROM entries WHERE status IN ('waiting', 'checking')
    UNION ALL {_NOT_BELOW_THE_ONE_IN_PLAY} AND checked_under < (SELECT limits_number FROM league))"""


class Register:
    """Reads and changes a league's tables.

    Cheap to make, safe to share between threads, and with nothing to close: each call opens the file.

    Calls block on the disk, so make them from a worker thread if an event loop must stay responsive.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._value("SELECT 1")  # raises unless it is a league

    @contextlib.contextmanager
    def changing(self) -> Iterator[sqlite3.Connection]:
        """One transaction. When it ends, the table shows the change."""
        with database.transaction(self.folder, write=True) as db:
            yield db
            database.update_bots(db, self.folder)

    def catch_up(self) -> None:
        """Wait for any change that is under way, and upgrade an older league."""
        with self.changing():
            pass

    def _value(self, query: str, *values: object) -> Any:
        with database.transaction(self.folder) as db:
            return database.value(db, query, *values)

    # The league as a whole

    @property
    def limits(self) -> LeagueLimits:
        return LeagueLimits(**json.loads(self._value("SELECT limits FROM league")))

    def settings(self, stored: Settings | None = None) -> Settings:
        """The settings for checks and new matches. The store takes a change once no match is under way."""
        with database.transaction(self.folder) as db:
            return database.with_bot_limits(db, stored or Store(self.folder, db).settings)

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
        extended = "SELECT 1 FROM teams WHERE extended_to > ? AND NOT removed"
        return not self.is_closed or bool(self._value(extended, now().timestamp()))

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
            fingerprint = database.fingerprint(self.folder)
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
            rows = db.execute("SELECT time, kind, team, text FROM events ORDER BY id")
            return [Event(datetime.datetime.fromtimestamp(time, datetime.UTC), *rest) for time, *rest in rows]

    # Teams

    def teams(self) -> list[Team]:
        """All teams, removed ones too, in the order that they were invited."""
        with database.transaction(self.folder) as db:
            return database.teams(db)

    def find_team(self, given: str) -> Team | None:
        """The team of this name, or else of the student with this id, login, e-mail address or name."""
        name = names.tidy(given).encode(errors="replace").decode()
        with database.transaction(self.folder) as db:
            if named := database.teams(db, "name = ?", name):
                return named[0]
            teams = {team.name: team for team in database.teams(db)}
        students = Directory(student for team in teams.values() for student in team.students)
        found = {student.team for student in students.with_id(name) or students.called(name)}
        found = {team for team in found if not teams[team].removed} or found
        if len(found) > 1:
            listed = printable(", ".join(sorted(found)), 300)
            raise BadInput(f'"{printable(given, 80)}" fits several teams: {listed}. Name the team.')
        return teams[found.pop()] if found else None

    def team(self, given: str) -> Team:
        if team := self.find_team(given):
            return team
        name, teams = names.tidy(given), self.teams()
        renamed = next((team.name for team in teams if team.invited_as == name), None)
        advice = f"It is now called {renamed}." if renamed else suggest(name, [team.name for team in teams])
        what = "team or student" if any(team.students for team in teams) else "team"
        raise BadInput(f'{self.folder} has no {what} "{printable(given, 80)}". {printable(advice, 300)}')

    def grade_of(self, team: str) -> dict[str, Any] | None:
        """Its own part of the published grading."""
        grade = self._value("SELECT grade FROM teams WHERE name = ?", team)
        return None if grade is None else dict(json.loads(grade))

    def team_for(self, token: str) -> str | None:
        """The team that has this token. Only hashes are compared, so the timing reveals no token."""
        name: str | None = self._value("SELECT team FROM tokens WHERE sha256 = ?", hash_of(token))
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
        downloaded: float | None = None,
        marked_late: bool = False,
    ) -> Entry:
        """Take an upload, or raise Refusal. When this returns it is on the disk, waiting to be checked.

        `received` is when its last byte came (by default, now), and is what the deadline is held to.
        `may_be_new` is for the organiser, who can enter a bot for a team that has no token. `downloaded`
        is for work that was handed in to a course system: neither the deadline nor the rate applies to it,
        and it goes below any entry that may be newer.
        """
        received, limits = received or now(), self.limits
        filename = uploads.safe_filename(filename)
        uploads.inspect(filename, data, limits)
        row = [received.timestamp(), filename, len(data), hashlib.sha256(data).hexdigest()]
        with uploads.kept(self.folder, data) as upload, database.transaction(self.folder, write=True) as db:
            if may_be_new and names.add_team(db, team := names.team_name(team)):
                database.log(db, "act", team, "Added by an upload of the organiser's.")
            if downloaded is None:
                _admit(db, team, received, limits)
            is_below = downloaded is not None and _may_be_newer(db, team, downloaded)
            precedence = "min(precedence) - 1" if is_below else "coalesce(max(precedence), 0) + 1"
            number = _new_id(db, team)
            db.execute(
                "INSERT INTO entries (team, id, received, filename, size, sha256, upload, downloaded, "
                "marked_late, imported, version, precedence) SELECT ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, "
                f"?8 IS NOT NULL, coalesce(max(version), 0) + 1, {precedence} FROM entries WHERE team = ?1",
                [team, number, *row, upload, downloaded, marked_late],
            )
            return database.entries(db, "id = ?", number)[0]

    def newer_version(self, team: str, downloaded: float) -> int | None:
        """The team's leading version, if that may be newer than work in a download of this time."""
        with database.transaction(self.folder) as db:
            return _may_be_newer(db, team, downloaded)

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
        return self._select(f"id IN (SELECT playing FROM ({database.IN_PLAY}))")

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
        with self.changing() as db:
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


def _new_id(db: sqlite3.Connection, team: str) -> int:
    """Ids are public, and rise within a team. Behind aliases, they say nothing of the order of the teams."""
    if not database.value(db, "SELECT anonymous FROM league"):
        return int(database.value(db, "SELECT coalesce(max(id), 0) + 1 FROM entries"))
    last = database.value(db, "SELECT max(id) FROM entries WHERE team = ?", team)
    number = int(last or 1 + secrets.randbelow(MOST_FIRST_ID))
    while database.value(db, "SELECT 1 FROM entries WHERE id = ?", number):
        number += 1 + secrets.randbelow(LONGEST_ID_STEP)
    return number


def _may_be_newer(db: sqlite3.Connection, team: str, downloaded: float) -> int | None:
    # A download does not say when its work was handed in, so any upload of the team's may be newer.
    query = f"""SELECT version, NOT imported OR downloaded > ? FROM entries JOIN teams ON name = team, league
        WHERE team = ? AND status != 'failed' AND ({database.IN_TIME}) ORDER BY precedence DESC"""
    version, is_newer = db.execute(query, [downloaded, team]).fetchone() or (None, False)
    return version if is_newer else None


def _admit(db: sqlite3.Connection, team: str, moment: datetime.datetime, limits: LeagueLimits) -> None:
    query = f"SELECT {database.DEADLINE} FROM teams, league WHERE name = ? AND NOT removed"
    found = db.execute(query, [team]).fetchone()
    if found is None:
        raise Refusal("token", f"{team} is not in this league. Its organiser can invite it again.")
    deadline = database.moment(found[0])
    if deadline is not None and moment >= deadline:
        raise Refusal("closed", f"This league closed at {in_words(deadline)}, and takes no more entries.")
    query = "SELECT received FROM entries WHERE team = ? AND NOT imported ORDER BY version DESC"
    oldest = database.value(db, f"{query} LIMIT 1 OFFSET ?", team, limits.uploads_per_hour - 1)
    wait = 0 if oldest is None else math.ceil(oldest + HOUR - moment.timestamp())
    if wait > 0:
        raise Refusal(
            "rate",
            f"{team} has reached this league's limit of {count(limits.uploads_per_hour, 'upload')} "
            f"an hour. Try again in {count(math.ceil(wait / 60), 'minute')}. "
            "Meanwhile, `referee check` tests a bot at home.",
            wait,
        )
