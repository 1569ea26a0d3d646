"""Writing a run. Whoever stores its matches holds `folders.locked` on its folder."""

import contextlib
import dataclasses
import datetime
import json
import os
import sqlite3
import threading
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Self

from referee import __version__
from referee.records.entrant import Entrant
from referee.records.match import MatchRecord, seat_results
from referee.records.settings import Settings
from referee.store.database import explained
from referee.store.packing import squeeze
from referee.store.plans import Plan
from referee.store.reader import Store
from referee.store.schema import FILE_NAME, SCHEMA, STARTING
from referee.system.files import atomic_write

_compact_json = json.JSONEncoder(separators=(",", ":")).encode


@contextlib.contextmanager
def new_store(
    folder: Path, settings: Settings, entrants: Sequence[Entrant], plan: Plan
) -> Iterator[sqlite3.Connection]:
    """A store with no matches, to fill. It appears in `folder` when the block ends, whole or not at all."""
    meta = {
        "kind": plan.kind,
        "settings": settings.to_data(),
        "plan": dataclasses.asdict(plan),
        "created": datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds"),
        "referee": __version__,
    }
    with (
        explained(folder / FILE_NAME),
        atomic_write(folder / FILE_NAME) as draft,
        contextlib.closing(sqlite3.connect(draft.absolute().as_uri(), uri=True)) as db,
    ):
        db.execute("PRAGMA journal_mode = OFF")
        db.execute("PRAGMA synchronous = OFF")  # it is flushed once, when it is whole
        db.executescript(SCHEMA)
        db.executemany("INSERT INTO meta VALUES (?, ?)", [(k, json.dumps(v)) for k, v in meta.items()])
        for entrant in entrants:
            _add_bot(db, entrant)
        db.commit()
        yield db
        db.commit()
    (folder / STARTING).unlink(missing_ok=True)


def _add_bot(db: sqlite3.Connection, entrant: Entrant) -> None:
    # A path need not be UTF-8, and SQLite's text must be.
    row = {name: _text_or_bytes(value) for name, value in dataclasses.asdict(entrant).items()}
    db.execute(
        "INSERT INTO bots (id, name, kind, spec, path, sha256, version, variables, git_commit, alias) "
        "VALUES (:id, :name, :kind, :spec, :path, :sha256, :version, :variables, :commit, :alias)",
        row | {"variables": json.dumps(entrant.variables)},
    )


def _text_or_bytes(value: object) -> object:
    is_raw = isinstance(value, str) and any("\udc80" <= char <= "\udcff" for char in value)
    return os.fsencode(str(value)) if is_raw else value


class StoreWriter(Store):
    """`add` only queues a match. `commit` stores all that is queued, or none of it."""

    _writes = True

    def __init__(self, folder: Path, db: sqlite3.Connection | None = None) -> None:
        super().__init__(folder, db)
        self._joins_transaction = db is not None
        self._data_version = None  # changes when another connection writes
        self._lock = threading.RLock()  # commits come from a worker thread
        self._queued: list[MatchRecord] = []
        self._entrants = {entrant.id: entrant for entrant in self.entrants()}

    @classmethod
    def create(cls, folder: Path, settings: Settings, entrants: Sequence[Entrant], plan: Plan) -> Self:
        with new_store(folder, settings, entrants, plan) as db:
            # With a write-ahead log, readers and the writer never wait for each other.
            db.execute("PRAGMA journal_mode = WAL")
        return cls(folder)

    def set_plan(self, plan: Plan) -> None:
        """What `plan` has no field for stays as it is."""
        data = self._plan_data | dataclasses.asdict(plan)
        with self._transaction():
            self._db.execute("UPDATE meta SET value = ? WHERE key = 'plan'", [json.dumps(data)])
        self._use_plan(data)

    def add_entrant(self, entrant: Entrant) -> None:
        with self._transaction():
            _add_bot(self._db, entrant)
        self._entrants[entrant.id] = entrant

    def set_retired(self, bots: Collection[int]) -> None:
        """These, and no others."""
        with self._transaction():
            self._db.executemany(
                "UPDATE bots SET retired = ? WHERE id = ?", [(b in bots, b) for b in self._entrants]
            )

    def set_aliases(self, aliases: Mapping[int, str | None]) -> None:
        with self._transaction():
            rows = [(alias, bot) for bot, alias in aliases.items()]
            self._db.executemany("UPDATE bots SET alias = ? WHERE id = ?", rows)
        self._entrants = {entrant.id: entrant for entrant in self.entrants()}

    def rename(self, names: Mapping[int, str]) -> None:
        """A digest covers the bots' names, so their matches get new digests."""
        digests = list(self.digests_after_renaming(names))
        with self._transaction():
            rows = [(name, bot) for bot, name in names.items()]
            self._db.executemany("UPDATE bots SET name = ? WHERE id = ?", rows)
            self._db.executemany("UPDATE matches SET digest = ? WHERE number = ?", digests)
        self._entrants = {entrant.id: entrant for entrant in self.entrants()}

    def change_settings(self, settings: Settings) -> None:
        """For the matches that are added from now on. No match may be under way."""
        self.commit()
        earlier = [*self.earlier_settings, (self.last_number(), self.settings)]
        self._set_meta(
            settings=settings.to_data(), earlier_settings=[(last, old.to_data()) for last, old in earlier]
        )

    def _set_meta(self, **values: object) -> None:
        with self._transaction():
            rows = [(key, json.dumps(value)) for key, value in values.items()]
            self._db.executemany("REPLACE INTO meta VALUES (?, ?)", rows)
        self._read_meta()

    def add(self, record: MatchRecord) -> None:
        self._queued.append(record)

    def commit(self) -> None:
        """If it fails, the matches stay queued."""
        with self._lock:
            if not (queued := self._queued.copy()):
                return
            with self._transaction():
                # A league's bots join and are renamed from other processes, and a digest covers their names.
                if self._data_version != (version := self._db.execute("PRAGMA data_version").fetchone()):
                    self._entrants = {entrant.id: entrant for entrant in self.entrants()}
                    self._data_version = version
                for record in queued:
                    self._insert(record)
            del self._queued[: len(queued)]

    @contextlib.contextmanager
    def _transaction(self) -> Iterator[None]:
        if self._joins_transaction:
            yield
            return
        with self._lock, explained(self.path), self._db:
            self._db.execute("BEGIN IMMEDIATE")
            yield

    def _insert(self, record: MatchRecord) -> None:
        number = record.number
        play = squeeze([record.moves, record.movers, record.micros, record.first_ids])
        self._db.execute(
            "INSERT INTO matches VALUES (?, ?, ?)", (number, self.digest(record, self._entrants), play)
        )
        self._db.executemany(
            "INSERT INTO seats VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            [
                (number, seat, *result[1:], _compact_json(record.statistics[seat]))
                for seat, result in enumerate(seat_results(record))
            ],
        )
        for forfeit in record.forfeits:
            self._db.execute("INSERT INTO forfeits VALUES (?, ?, ?, ?, ?, ?, ?, ?)", (number, *forfeit))
        if record.notes or any(record.logs):
            remarks = squeeze([record.logs, list(record.notes.items())])
            self._db.execute("INSERT INTO remarks VALUES (?, ?)", (number, remarks))
