"""Writing a run. Whoever does so holds `folders.locked` on its folder."""

import contextlib
import dataclasses
import datetime
import json
import sqlite3
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, Self

from referee import __version__
from referee.records.entrant import Entrant
from referee.records.match import MatchRecord, seat_results
from referee.records.settings import Settings
from referee.store.database import explained
from referee.store.packing import squeeze
from referee.store.reader import RunKind, Store
from referee.store.schema import FILE_NAME, SCHEMA

_ADD_BOT = "INSERT INTO bots (id, name, kind, spec, path, sha256, version) VALUES (?, ?, ?, ?, ?, ?, ?)"
_compact_json = json.JSONEncoder(separators=(",", ":")).encode


class StoreWriter(Store):
    """`add` only queues a match. `commit` stores all that is queued, or none of it."""

    _writes = True

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self._queued: list[MatchRecord] = []
        self._entrants = {entrant.id: entrant for entrant in self.entrants()}

    @classmethod
    def create(
        cls,
        folder: Path,
        kind: RunKind,
        settings: Settings,
        entrants: Sequence[Entrant],
        plan: dict[str, Any],
    ) -> Self:
        meta = {
            "kind": kind,
            "settings": settings.to_data(),
            "plan": plan,
            "created": datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds"),
            "referee": __version__,
        }
        # Built under another name, so that a kill leaves a whole store or none.
        draft = folder / f"{FILE_NAME}.new"
        with explained(draft), contextlib.closing(sqlite3.connect(draft)) as db:
            db.execute("PRAGMA journal_mode = OFF")
            db.executescript(SCHEMA)
            with db:
                db.executemany(
                    "INSERT INTO meta VALUES (?, ?)", [(k, json.dumps(v)) for k, v in meta.items()]
                )
                db.executemany(_ADD_BOT, map(dataclasses.astuple, entrants))
            # With a write-ahead log, readers and the writer never wait for each other.
            db.execute("PRAGMA journal_mode = WAL")
        draft.rename(folder / FILE_NAME)
        return cls(folder)

    def set_plan(self, plan: dict[str, Any]) -> None:
        with explained(self.path), self._db:
            self._db.execute("UPDATE meta SET value = ? WHERE key = 'plan'", [json.dumps(plan)])
        self.plan = plan

    def add_entrant(self, entrant: Entrant) -> None:
        with explained(self.path), self._db:
            self._db.execute(_ADD_BOT, dataclasses.astuple(entrant))
        self._entrants[entrant.id] = entrant

    def set_retired(self, bots: Collection[int]) -> None:
        """These, and no others."""
        with explained(self.path), self._db:
            self._db.executemany(
                "UPDATE bots SET retired = ? WHERE id = ?", [(b in bots, b) for b in self._entrants]
            )

    def add(self, record: MatchRecord) -> None:
        self._queued.append(record)
        if len(self._queued) >= 256:
            self.commit()

    def commit(self) -> None:
        queued, self._queued = self._queued, []
        with explained(self.path), self._db:
            for record in queued:
                self._insert(record)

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
