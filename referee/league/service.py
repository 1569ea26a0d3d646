"""All that can be done to a league. The command line and the web both come here.

Each change is one transaction, is logged with its time, and works while a server runs.
"""

import contextlib
import datetime
import json
import secrets
import shutil
import sqlite3
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import trio

from referee.bots.build.cache import remember_run
from referee.bots.snapshots import copy_snapshot, has_hash
from referee.errors import BadInput, HostFault
from referee.league import database, names, schema, uploads
from referee.league.checking import Checker
from referee.league.course.roster import Enrolment, Roster, enrol
from referee.league.entries import Entry, LeagueLimits, Team, in_words
from referee.league.register import Register, hash_of
from referee.league.upgrade import OLD_FILE
from referee.records.settings import Settings
from referee.runs.verify import require_unaltered
from referee.store.database import explained
from referee.store.folders import new_folder
from referee.store.plans import LeaguePlan
from referee.store.reader import Store
from referee.store.schema import FILE_NAME, STARTING
from referee.store.writer import StoreWriter, new_store
from referee.system.files import atomic_write, flush
from referee.text import count


def create(folder: Path, settings: Settings, limits: LeagueLimits, anonymous: bool | None = None) -> "League":
    with new_folder(folder):
        remember_run(folder)
        (folder / uploads.UPLOADS).mkdir()
        with new_store(folder, replace(settings, duplicate=False).with_edition(), [], LeaguePlan()) as db:
            db.execute("PRAGMA journal_mode = WAL")
            for statement in schema.statements():
                db.execute(statement)
            db.execute(
                "INSERT INTO league (limits, anonymous) VALUES (?, ?)",
                [json.dumps(asdict(limits)), anonymous],
            )
        (folder / FILE_NAME).chmod(0o600)
        with database.transaction(folder, write=True) as db:
            db.execute("UPDATE league SET fingerprint = ?", [database.fingerprint(folder)])
    return League(folder)


class League(Register):
    def _act(self, team: str | None, text: str, statement: str, *values: object) -> None:
        with self.changing() as db:
            db.execute(statement, values)
            database.log(db, "act", team, text)

    # Teams

    def invite(self, given: Sequence[str]) -> dict[str, str]:
        """A new token for each of these teams, or for none. A known team's old one stops working."""
        wanted = [names.team_name(name) for name in given]
        wanted = [team.name if (team := self.find_team(name)) else name for name in wanted]
        if twice := next((name for name in wanted if wanted.count(name) > 1), None):
            raise BadInput(f'"{twice}" is named twice. Give each team a name of its own.')
        with self.changing() as db:
            for name in wanted:
                is_new = names.add_team(db, name)
                database.log(db, "act", name, "Invited." if is_new else "Invited again, with a new token.")
                db.execute("UPDATE teams SET removed = 0 WHERE name = ?", [name])
                db.execute("DELETE FROM tokens WHERE team = ?", [name])
            tokens = _tokens(db, set(wanted))
        return {name: tokens[name] for name in wanted}

    def invite_roster(self, roster: Roster) -> tuple[Enrolment, dict[str, str]]:
        """Put each student in a team. Also returns those teams' tokens, of which none is voided."""
        with self.changing() as db:
            enrolment = enrol(db, roster)
            hides = db.execute("UPDATE league SET anonymous = 1 WHERE anonymous IS NULL").rowcount
            if hides:
                database.log(db, "act", None, "Became anonymous, as it has a roster.")
                enrolment.notes.append("In public, teams now go by aliases. `league set` can change that.")
            tokens = _tokens(db, {student.team for student in enrolment.students})
        if hides:
            self._renew_published_final()
        return enrolment, tokens

    def tokens(self) -> dict[str, str]:
        """Every current team's."""
        with self.changing() as db:
            return _tokens(db, {name for (name,) in db.execute("SELECT name FROM teams")})

    @property
    def roster_column(self) -> str | None:
        column: str | None = self._value("SELECT roster_column FROM league")
        return column

    def remove(self, given: str) -> str:
        """Void a team's token, and return its name. Inviting it again brings it back, with its entries."""
        team = self.team(given)
        if len(team.students) > 1 and team.name != names.tidy(given):
            raise BadInput(f"That student is not alone in {team.name}. To remove the whole team, name it.")
        with self.changing() as db:
            db.execute("UPDATE teams SET removed = 1 WHERE name = ?", [team.name])
            db.execute("DELETE FROM tokens WHERE team = ?", [team.name])
            database.log(db, "act", team.name, "Removed.")
        return team.name

    def rename(self, given: str, new_name: str) -> str:
        old, new = self.team(given).name, names.team_name(new_name)
        with self.changing() as db:
            names.require_distinct(db, new, apart_from=old)
            db.execute("UPDATE teams SET name = ? WHERE name = ?", [new, old])
            for table in ("students", "tokens", "entries", "events"):
                db.execute(f"UPDATE {table} SET team = ? WHERE team = ?", [new, old])
            database.log(db, "act", new, f"Renamed from {old}.")
        self._renew_published_final()
        return new

    def _current_team(self, given: str) -> Team:
        team = self.team(given)
        if team.removed:
            raise BadInput(f"{team.name} was removed. Invite it again first.")
        return team

    def use(self, given: str, version: int) -> Entry:
        """Put this good version in play, until the team sends a newer one that passes."""
        team = self._current_team(given)
        entries = {entry.version: entry for entry in self.entries_of(team.name)}
        entry = entries.get(version)
        if entry is None or entry.status != "passed":
            good = ", ".join(str(number) for number in sorted(entries) if entries[number].status == "passed")
            problem = "does not exist" if entry is None else "has not passed its check"
            raise BadInput(f"Version {version} of {team.name} {problem}. Good versions: {good or 'none'}.")
        if not entry.in_time:
            raise BadInput(f"Version {version} of {team.name} came late. Give the team an extension first.")
        lead = "UPDATE entries SET precedence = 1 + (SELECT max(precedence) FROM entries) WHERE id = ?"
        self._act(team.name, f"Put version {version} in play.", lead, entry.id)
        return entry

    # Deadlines and limits

    def close_at(self, moment: datetime.datetime | None) -> None:
        text = f"Set the closing time to {in_words(moment) if moment else 'never'}."
        self._act(None, text, "UPDATE league SET closes_at = ?", moment and moment.timestamp())

    def extend(self, given: str, moment: datetime.datetime | None) -> Team:
        """The team's deadline is this moment or the league's, whichever is later. None takes it back."""
        name = self._current_team(given).name
        text = f"Extended the deadline to {in_words(moment)}." if moment else "Took back the extension."
        self._act(
            name, text, "UPDATE teams SET extended_to = ? WHERE name = ?", moment and moment.timestamp(), name
        )
        return self.team(name)

    def change(
        self, settings: Settings, limits: LeagueLimits, *, anonymous: bool | None, summary: str
    ) -> None:
        """Store new limits and quotas. If the bots' settings change, all verdicts are outdated."""
        before = self.settings()
        with self.changing() as db:
            db.execute(
                "UPDATE league SET limits = ?, anonymous = coalesce(?, anonymous)",
                [json.dumps(asdict(limits)), anonymous],
            )
            if settings != before:
                db.execute(
                    "UPDATE league SET bot_limits = ?, limits_number = limits_number + 1",
                    [json.dumps({key: settings.to_data()[key] for key in ("limits", "python", "install")})],
                )
            database.log(db, "act", None, f"Changed {summary}.")
        if anonymous is not None:
            self._renew_published_final()

    # Checks

    def check(
        self, wanted: Callable[[], list[Entry]], say: Callable[[str], None], jobs: int | None = None
    ) -> str:
        """Check the entries that `wanted` lists. Returns the teams that this machine failed for, in words."""
        unchecked = trio.run(Checker(self, say, jobs).check_all, wanted)
        return ", ".join(sorted({entry.team for entry in unchecked}))

    # Publishing

    def publish(self, final: Path) -> None:
        """Show a finished final on the league's site, from a copy, in place of any earlier one."""
        entries = {(entry.id, entry.version, entry.bot_sha256) for entry in self.entries()}
        with Store(final) as store:
            bots = store.entrants()
            if store.kind != "final":
                raise BadInput(f"{final} is not a final. Name the folder that `referee league final` made.")
            if not entries.issuperset((bot.id, bot.version, bot.sha256) for bot in bots):
                raise BadInput(f"{final} is the final of another league, not of {self.folder}.")
            if store.count() < store.plan.matches:
                raise BadInput(f"{final} is not finished. Finish it with: referee resume {final}")
            require_unaltered(store)
            self._copy_final(store, f"Published the final in {final.absolute()}.")

    def publish_grades(self, grades: Mapping[str, Mapping[str, Any]], grading: Path) -> None:
        """Show each team its own grade when it signs in, in place of any earlier one."""
        with self.changing() as db:
            db.execute("UPDATE teams SET grade = NULL")
            rows = [(json.dumps(grade), team) for team, grade in grades.items()]
            db.executemany("UPDATE teams SET grade = ? WHERE name = ?", rows)
            database.log(db, "act", None, f"Published the grades in {grading.absolute()}.")

    def entry_in_final(self, team: str) -> int | None:
        """The id of the entry that played for this team in the published final."""
        if (final := self.published_final()) is None:
            return None
        with Store(final) as store:
            played = store.names()
        return next((entry.id for entry in self.entries_of(team) if entry.id in played), None)

    def _renew_published_final(self) -> None:
        if final := self.published_final():
            with Store(final) as store:
                self._copy_final(store, "Gave the published final the present names.")

    def _copy_final(self, final: Store, note: str) -> None:
        earlier, copy = self.published_final(), self.folder / f"final-{secrets.token_hex(4)}"
        with new_folder(copy):
            final.copy_to(copy)
            with StoreWriter(copy) as store, database.transaction(self.folder) as db:
                database.update_names(db, store)
        self._act(None, note, "UPDATE league SET final = ?", copy.name)
        if earlier:
            shutil.rmtree(earlier, ignore_errors=True)

    # Backups

    def back_up(self, out: Path) -> tuple[str, list[Entry]]:
        """Copy the league, as it is at one moment, into a new folder.

        Returns what that holds, in words, and the entries whose uploads the league has lost.
        """
        if out.resolve().is_relative_to(self.folder.resolve()):
            raise BadInput(f"{out} is inside the league. Name a folder outside it, best on another disk.")
        # The store gets its name last, so a backup that was cut short cannot pass for a whole one.
        with new_folder(out), explained(out / FILE_NAME), atomic_write(out / FILE_NAME) as draft:
            draft.touch(0o600)
            with contextlib.closing(sqlite3.connect(draft)) as copy:
                with database.transaction(self.folder) as db:
                    db.backup(copy)
                with copy:
                    copy.execute("BEGIN")
                    database.bring_up_to_date(copy, self.folder)
                    copy.execute("UPDATE league SET fingerprint = 'backup'")
                entries, final = database.entries(copy), database.value(copy, "SELECT final FROM league")
                matches = Store(out, copy).count()
            lost = self._copy_files(entries, out)
            if final is not None:
                (out / final).mkdir()
                with Store(self.folder / final) as store:
                    store.copy_to(out / final)
        (out / STARTING).unlink()
        # The backup is whole even if the league's own disk is too full to note it.
        # An older league is not upgraded for the sake of a note.
        if not (self.folder / OLD_FILE).exists():
            with contextlib.suppress(HostFault), database.transaction(self.folder, write=True) as db:
                database.log(db, "backup", None, f"Made a backup in {out.absolute()}.")
        return f"{count(len(entries) - len(lost), 'upload')} and {count(matches, 'match')}", lost

    def _copy_files(self, entries: list[Entry], out: Path) -> list[Entry]:
        """Copy the uploads and the bots, which never change. Returns the entries that have no upload."""
        (out / uploads.UPLOADS).mkdir()
        lost = []
        for entry in entries:
            if has_hash(self.upload_path(entry), entry.sha256):
                flush(Path(shutil.copy2(self.upload_path(entry), out / entry.upload)))
            else:
                lost.append(entry)
        for sha256 in {entry.bot_sha256 for entry in entries if entry.bot_sha256}:
            copy_snapshot(self.folder, sha256, out)
        return lost


def _tokens(db: sqlite3.Connection, teams: Collection[str]) -> dict[str, str]:
    """Of those that are not removed. A team whose token is not on record gets a second one."""
    query = """SELECT name, max(token) FROM teams LEFT JOIN tokens ON team = name WHERE NOT removed
        GROUP BY name ORDER BY teams.rowid"""
    tokens = {name: token for name, token in db.execute(query) if name in teams}
    for name in [name for name, token in tokens.items() if token is None]:
        tokens[name] = secrets.token_hex(16)
        db.execute("INSERT INTO tokens VALUES (?, ?, ?)", [hash_of(tokens[name]), name, tokens[name]])
    return tokens
