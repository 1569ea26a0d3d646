"""All that can be done to a league. The command line and the web both come here.

Each change is one transaction on the register, is logged with its time, and works while a server runs.
"""

import contextlib
import datetime
import json
import secrets
import shutil
import sqlite3
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path

import trio

from referee.bots.snapshots import copy_listing, list_copy
from referee.errors import BadInput, HostFault
from referee.league import agreement, database, names, store_sync, uploads
from referee.league.checking import Checker
from referee.league.entries import Entry, LeagueLimits, Team, in_words
from referee.league.register import Register, hash_of
from referee.league.schema import FILE_NAME
from referee.records.settings import Settings
from referee.store import schema as store_schema
from referee.store.database import explained
from referee.store.folders import new_folder
from referee.store.plans import LeaguePlan
from referee.store.reader import Store
from referee.store.writer import StoreWriter
from referee.system.files import atomic_write, flush
from referee.text import count

HOST_FOLLOWS_SECONDS = 5


def create(folder: Path, settings: Settings, limits: LeagueLimits) -> "League":
    with new_folder(folder):
        folder.chmod(0o700)  # it will hold the seed and every team's source
        (folder / uploads.UPLOADS).mkdir()
        database.create(folder, limits, settings.seed_hash)
        StoreWriter.create(folder, replace(settings, duplicate=False), [], LeaguePlan()).close()
    return League(folder)


def repair(folder: Path) -> list[str]:
    """Make a lost or older register agree with the store. Returns what the organiser must be told."""
    notes = agreement.repair(folder)
    store_sync.refresh(League(folder))
    return notes


class League(Register):
    @contextlib.contextmanager
    def _act(self) -> Iterator[sqlite3.Connection]:
        """A change by the organiser. When the block ends, the table shows it."""
        with self._changing() as db:
            yield db
            revision = database.revision(db)
        try:
            store_sync.refresh(self)
        except HostFault:  # the change is made, and new tokens must not be lost. The next writer follows it
            return
        deadline = time.monotonic() + HOST_FOLLOWS_SECONDS
        while self._followed() < revision and time.monotonic() < deadline:
            time.sleep(0.05)

    def _followed(self) -> int:
        with Store(self.folder) as store:
            return store.register_revision

    # Teams

    def invite(self, given: Sequence[str]) -> dict[str, str]:
        """A new token for each of these teams, or for none. A known team's old one stops working."""
        wanted = [names.team_name(name) for name in given]
        if twice := next((name for name in wanted if wanted.count(name) > 1), None):
            raise BadInput(f'"{twice}" is named twice. Give each team a name of its own.')
        with self._act() as db:
            for name in wanted:
                is_new = names.add_team(db, name)
                database.log(db, "act", name, "Invited." if is_new else "Invited again, with a new token.")
            return {name: _new_token(db, name) for name in wanted}

    def invite_roster(self, roster: Mapping[str, Mapping[str, str]]) -> dict[str, str]:
        """Store each team's details, and return tokens for those that have none. No token is voided."""
        tokens = {}
        with self._act() as db:
            teams = database.teams(db)
            known = {team.name.casefold(): team for team in teams if team.details is None}
            known |= {team.invited_as.casefold(): team for team in teams}
            for listed, details in roster.items():
                team = known.get(listed.casefold())
                name = team.name if team else listed
                if team is None:
                    names.require_distinct(db, name, from_roster=True)  # another may have taken its name
                    names.add_team(db, name, from_roster=True)
                lacks_token = "SELECT token_sha256 IS NULL AND NOT removed FROM teams WHERE name = ?"
                if database.value(db, lacks_token, name):
                    tokens[name] = _new_token(db, name)
                    database.log(db, "act", name, "Invited from a roster.")
                merged = {**((team and team.details) or {}), **details}
                if team is None or merged != team.details:
                    db.execute("UPDATE teams SET details = ? WHERE name = ?", [json.dumps(merged), name])
                    if name not in tokens:
                        database.log(db, "act", name, "Took new details from a roster.")
        return tokens

    def remove(self, given: str) -> str:
        """Void a team's token, and return its name. Inviting it again brings it back, with its entries."""
        name = self.team(given).name
        with self._act() as db:
            db.execute("UPDATE teams SET token_sha256 = NULL, removed = 1 WHERE name = ?", [name])
            database.log(db, "act", name, "Removed.")
        return name

    def rename(self, given: str, new_name: str) -> str:
        old, new = self.team(given).name, names.team_name(new_name)
        with self._act() as db:
            names.require_distinct(db, new, apart_from=old)
            for table, column in (("teams", "name"), ("entries", "team"), ("events", "team")):
                db.execute(f"UPDATE {table} SET {column} = ? WHERE {column} = ?", [new, old])
            database.log(db, "act", new, f"Renamed from {old}.")
        self._renew_published_final()
        return new

    def use(self, given: str, version: int) -> Entry:
        """Put this good version in play, until the team sends a newer one that passes."""
        team = self.team(given)
        entries = {entry.version: entry for entry in self.entries_of(team.name)}
        entry = entries.get(version)
        if team.removed:
            raise BadInput(f"{team.name} was removed. Invite it again first.")
        if entry is None or entry.status != "passed":
            good = ", ".join(str(number) for number in sorted(entries) if entries[number].status == "passed")
            problem = "does not exist" if entry is None else "has not passed its check"
            raise BadInput(f"Version {version} of {team.name} {problem}. Good versions: {good or 'none'}.")
        if not entry.in_time:
            raise BadInput(f"Version {version} of {team.name} came late. Give the team an extension first.")
        with self._act() as db:
            top = "SELECT max(precedence) FROM entries WHERE team = ?"
            db.execute(f"UPDATE entries SET precedence = 1 + ({top}) WHERE id = ?", [team.name, entry.id])
            database.log(db, "act", team.name, f"Put version {version} in play.")
        return entry

    # Deadlines and limits

    def close_at(self, moment: datetime.datetime | None) -> None:
        with self._act() as db:
            db.execute("UPDATE league SET closes_at = ?", [moment and moment.timestamp()])
            database.log(
                db, "act", None, f"Set the closing time to {in_words(moment) if moment else 'never'}."
            )

    def extend(self, given: str, moment: datetime.datetime | None) -> Team:
        """The team's deadline is this moment or the league's, whichever is later. None takes it back."""
        name = self.team(given).name
        with self._act() as db:
            db.execute(
                "UPDATE teams SET extended_to = ? WHERE name = ?", [moment and moment.timestamp(), name]
            )
            text = f"Extended the deadline to {in_words(moment)}." if moment else "Took back the extension."
            database.log(db, "act", name, text)
        return self.team(name)

    def change(self, settings: Settings, limits: LeagueLimits, *, anonymous: bool, summary: str) -> None:
        """Store new limits and quotas. If the bots' limits or Python change, all verdicts are outdated."""
        before, was_anonymous = self.settings(), self.is_anonymous
        with self._act() as db:
            db.execute("UPDATE league SET limits = ?, anonymous = ?", [json.dumps(asdict(limits)), anonymous])
            names.give_aliases(db)
            if (settings.limits, settings.python) != (before.limits, before.python):
                db.execute(
                    "UPDATE league SET bot_limits = ?, limits_number = limits_number + 1",
                    [json.dumps({"limits": asdict(settings.limits), "python": settings.python})],
                )
            database.log(db, "act", None, f"Changed {summary}.")
        if anonymous != was_anonymous:
            self._renew_published_final()

    # Checks

    def check_waiting(self, say: Callable[[str], None], team: str | None = None) -> list[Entry]:
        """Check every entry that needs it, or one team's. Returns those that this machine could not check."""

        def wanted() -> list[Entry]:
            return [entry for entry in self.unchecked() if team in (None, entry.team)]

        unchecked = trio.run(Checker(self, say).check_all, wanted)
        store_sync.refresh(self)
        return unchecked

    # Copies

    def publish(self, final: Path) -> None:
        """Show a finished final on the league's site, from a copy, in place of any earlier one."""
        entries = {(entry.id, entry.version, entry.bot_sha256) for entry in self.entries()}
        with Store(final) as store:
            bots = store.entrants()
            if store.plan.kind != "final":
                raise BadInput(f"{final} is not a final. Name the folder that `referee league final` made.")
            if not entries.issuperset((bot.id, bot.version, bot.sha256) for bot in bots):
                raise BadInput(f"{final} is the final of another league, not of {self.folder}.")
            if store.count() < store.plan.matches:
                raise BadInput(f"{final} is not finished. Finish it with: referee resume {final}")
            self._copy_final(store, f"Published the final in {final.absolute()}.")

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
            with StoreWriter(copy) as store:
                store_sync.follow_names(self, store)
        with self._act() as db:
            db.execute("UPDATE league SET final = ?", [copy.name])
            database.log(db, "act", None, note.encode(errors="replace").decode())
        if earlier:
            shutil.rmtree(earlier, ignore_errors=True)

    def back_up(self, out: Path) -> str:
        """Copy the league, as it is at one moment, into a new folder. Returns what that holds, in words."""
        if out.resolve().is_relative_to(self.folder.resolve()):
            raise BadInput(f"{out} is inside the league. Name a folder outside it, best on another disk.")
        with new_folder(out):
            out.chmod(0o700)
            # The store goes first, so that the register knows all its bots. It gets its name last, as
            # a folder without it is no league, so a backup that was cut short cannot pass for a whole one.
            (draft := out / "unfinished").mkdir()
            with Store(self.folder) as store:
                store.copy_to(draft)
            self._copy_register(out)
            with database.transaction(out) as db:
                entries, final = database.entries(db), database.value(db, "SELECT final FROM league")
            self._copy_files(entries, out)
            if final is not None:
                (out / final).mkdir()
                with Store(self.folder / final) as store:
                    store.copy_to(out / final)
            (draft / store_schema.FILE_NAME).rename(out / store_schema.FILE_NAME)
            draft.rmdir()
            (out / store_schema.STARTING).unlink()
            flush(out)
        # The backup is whole even if the league's own disk is too full to note it.
        with contextlib.suppress(HostFault), database.transaction(self.folder, write=True) as db:
            database.log(
                db, "backup", None, f"Made a backup in {out.absolute()}.".encode(errors="replace").decode()
            )
        with Store(out) as store:
            return f"{count(len(entries), 'upload')} and {count(store.count(), 'match')}"

    def _copy_register(self, out: Path) -> None:
        with (
            database.transaction(self.folder) as db,
            explained(out / FILE_NAME),
            atomic_write(out / FILE_NAME) as draft,
            contextlib.closing(sqlite3.connect(draft)) as copy,
        ):
            db.backup(copy)
            with copy:
                copy.execute("UPDATE league SET fingerprint = 'backup'")

    def _copy_files(self, entries: list[Entry], out: Path) -> None:
        """Copy the uploads and the bots, which never change. One that the league has lost is left out."""
        (out / uploads.UPLOADS).mkdir()
        for entry in entries:
            if self.upload_path(entry).exists():
                flush(Path(shutil.copy2(self.upload_path(entry), out / entry.upload)))
        for path in {entry.entrant().path for entry in entries if entry.bot_sha256}:
            if (self.folder / path).is_dir():
                copy_listing(list_copy(self.folder / path), out / path)


def _new_token(db: sqlite3.Connection, team: str) -> str:
    token = secrets.token_hex(16)
    db.execute("UPDATE teams SET token_sha256 = ?, removed = 0 WHERE name = ?", [hash_of(token), team])
    return token
