"""Reading a run, also while it goes on."""

import contextlib
import dataclasses
import functools
import json
import os
import sqlite3
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Self, TypeVar

import msgspec

from referee.errors import BadInput, suggest
from referee.records.entrant import Entrant
from referee.records.match import Forfeit, MatchRecord, SeatResult, SeatRow
from referee.records.settings import Settings
from referee.store.database import DamagedStore, connect, decoding, explained
from referee.store.packing import digest_of, seal_of, unsqueeze
from referee.store.plans import Plan
from referee.store.schema import FILE_NAME
from referee.system.files import atomic_write
from referee.text import printable

_RESULT = "match, board, bot, place, score, moves, micros, slowest_micros, forfeit"
_FORFEIT = "seat, kind, at, detail, exit_status, wall_ms, charged_ms"
_ENTRANT = "id, name, kind, spec, path, sha256, version, variables, git_commit, alias"
_LARGEST_INTEGER = 2**63 - 1
_BLOCK_MATCHES = 4096
_P = TypeVar("_P", bound=Plan)


class Store:
    """A stored run. One thread at a time."""

    _writes = False

    def __init__(self, folder: Path, db: sqlite3.Connection | None = None) -> None:
        """Given `db`, it works in that connection's open transaction, and needs no closing."""
        self.folder = folder
        self.path = folder / FILE_NAME
        self._db = db or connect(folder, write=self._writes)
        try:
            self._read_meta()
        except BaseException:
            self._db.close()
            raise

    def _read_meta(self) -> None:
        self._meta_holds_to = self.last_number()
        with decoding(self.path):
            meta = {key: json.loads(value) for key, value in self._db.execute("SELECT key, value FROM meta")}
            self.kind: str = meta["kind"]
            self._use_plan(meta["plan"])
            self.created: str = meta["created"]
            # For the matches to come. A stored match has its own: see `settings_of`.
            never_trusted = {"trust": False} if self.kind == "league" else {}  # even one from before --trust
            self.settings = Settings.from_data(meta["settings"] | never_trusted)
            self.earlier_settings = [
                (int(last), Settings.from_data(data)) for last, data in meta.get("earlier_settings", [])
            ]
            self._seals = [(last, seal_of(settings)) for last, settings in self.earlier_settings]
            self._seal = seal_of(self.settings)
            if any(settings.seed != self.settings.seed for _, settings in self.earlier_settings):
                raise ValueError("it has two seeds")

    def _use_plan(self, data: dict[str, Any]) -> None:
        self._plan_data, self._plans = data, dict[type[Plan], Any]()
        self.plan = self.plan_as(Plan)  # what every kind has

    def plan_as(self, shape: type[_P]) -> _P:
        """The plan with all that its kind of run keeps in it."""
        if shape not in self._plans:
            with decoding(self.path):
                self._plans[shape] = msgspec.convert(self._plan_data, shape)
        plan: _P = self._plans[shape]
        return plan

    def settings_of(self, number: int) -> Settings:
        """What this match was played under. Use it to replay, verify or debug a stored match."""
        if number > self._meta_holds_to and not self._writes:
            self._read_meta()  # the limits may have changed since this store was opened
        return next((settings for last, settings in self.earlier_settings if number <= last), self.settings)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self._db.close()

    def copy_to(self, folder: Path) -> None:
        """The whole file as it is at this moment, even while it is being written."""
        with (
            explained(folder / FILE_NAME),
            atomic_write(folder / FILE_NAME) as draft,
            contextlib.closing(sqlite3.connect(draft)) as copy,
        ):
            self._db.backup(copy)

    @contextlib.contextmanager
    def at_one_moment(self) -> Iterator[None]:
        """All reads in the block see the store as the first of them does, whatever is written meanwhile."""
        self._db.execute("BEGIN")
        try:
            yield
        finally:
            self._db.rollback()

    def _rows(self, query: str, *values: object) -> Iterator[Any]:
        with explained(self.path):
            cursor = self._db.execute(query, values)
            while rows := cursor.fetchmany(512):
                yield from rows

    def entrants(self) -> list[Entrant]:
        query = f"SELECT {_ENTRANT} FROM bots ORDER BY id"
        with decoding(self.path):
            return [_entrant(list(row)) for row in self._rows(query)]

    def names(self) -> dict[int, str]:
        return {entrant.id: entrant.name for entrant in self.entrants()}

    def named(self, name: str) -> list[Entrant]:
        """The bot of this name, or in a league each version of it, the oldest first."""
        entrants = self.entrants()
        if found := [entrant for entrant in entrants if entrant.name == name]:
            return found
        names = dict.fromkeys(entrant.name for entrant in entrants)
        raise BadInput(printable(f"{self.folder} has no bot named {name!r}. {suggest(name, names)}"))

    def retired(self) -> set[int]:
        """A league's old versions and removed teams: out of the table, with their matches kept."""
        return {bot for (bot,) in self._rows("SELECT id FROM bots WHERE retired")}

    def numbers(self) -> Iterator[int]:
        """Of the stored matches, rising. An unfinished run has gaps."""
        return (number for (number,) in self._rows("SELECT match FROM seats WHERE seat = 0 ORDER BY match"))

    def all_numbers(self) -> Iterator[int]:
        """Of every match that any table mentions: the same as `numbers`, unless rows were tampered with."""
        query = "SELECT number FROM matches UNION SELECT match FROM seats UNION SELECT match FROM forfeits"
        return (number for (number,) in self._rows(f"{query} ORDER BY 1"))

    def count(self) -> int:
        return int(next(self._rows("SELECT count(*) FROM seats WHERE seat = 0"))[0])

    def last_number(self) -> int:
        return int(next(self._rows("SELECT coalesce(max(number), 0) FROM matches"))[0])

    def seat_results(self, first: int = 0, last: int = _LARGEST_INTEGER) -> Iterator[SeatResult]:
        """By match and seat."""
        return map(SeatResult._make, self.seat_rows(first, last))

    def seat_rows(self, first: int = 0, last: int = _LARGEST_INTEGER) -> Iterator[SeatRow]:
        """The same as plain tuples, which is quicker for a whole run."""
        return self._rows(
            f"SELECT {_RESULT} FROM seats WHERE match BETWEEN ? AND ? ORDER BY match, seat", first, last
        )

    def seat_columns(self, last: int | None = None) -> Iterator[list[str]]:
        """The same in blocks of whole matches, each field as its values joined by commas.

        This is for a whole run: it makes no Python object for each value.
        """
        columns = ", ".join(f"group_concat({name})" for name in _RESULT.split(", "))
        following = "SELECT min(match) FROM seats WHERE match > ? AND match <= ?"
        end, last = -1, _LARGEST_INTEGER if last is None else last
        while (first := next(self._rows(following, end, last))[0]) is not None:
            end = min(first + _BLOCK_MATCHES, last)
            yield next(self._rows(f"SELECT {columns} FROM seats WHERE match BETWEEN ? AND ?", first, end))

    def results_of(self, bot: int, offset: int = 0, limit: int = -1) -> list[SeatResult]:
        """One bot's matches, the latest first."""
        query = f"SELECT {_RESULT} FROM seats WHERE bot = ? ORDER BY match DESC LIMIT ? OFFSET ?"
        return [SeatResult(*row) for row in self._rows(query, bot, limit, offset)]

    def places_of(self, bot: int, last: int | None = None) -> dict[int, int]:
        """How often it took each place, up to match `last`."""
        query = "SELECT place, count(*) FROM seats WHERE bot = ? AND match <= ? GROUP BY place"
        return dict(self._rows(query, bot, _LARGEST_INTEGER if last is None else last))

    def forfeits_of(self, bot: int, limit: int = -1) -> list[tuple[int, Forfeit]]:
        """With their matches' numbers, the latest first."""
        query = f"SELECT match, {_FORFEIT} FROM forfeits JOIN seats USING (match, seat) WHERE bot = ?"
        rows = self._rows(f"{query} ORDER BY match DESC LIMIT ?", bot, limit)
        return [(number, Forfeit(*fields)) for number, *fields in rows]

    def has_forfeits(self) -> bool:
        return bool(next(self._rows("SELECT EXISTS (SELECT * FROM forfeits)"))[0])

    def statistics(self, last: int | None = None) -> Iterator[tuple[int, dict[str, int]]]:
        """A bot and the game's figures for it, for each seat of each match. Do not change them."""
        parse = functools.lru_cache(maxsize=4096)(json.loads)  # the same few counts come again and again
        with decoding(self.path):
            last = _LARGEST_INTEGER if last is None else last
            for bot, figures in self._rows("SELECT bot, statistics FROM seats WHERE match <= ?", last):
                yield bot, parse(figures)

    def matches(self) -> Iterator[MatchRecord]:
        return map(self.match, self.numbers())

    def match(self, number: int) -> MatchRecord:
        found = 0 < number <= _LARGEST_INTEGER and list(
            self._rows("SELECT play FROM matches WHERE number = ?", number)
        )
        if not found:
            raise self._missing(number)
        query = "SELECT board, bot, score, place, statistics FROM seats WHERE match = ? ORDER BY seat"
        seats = list(self._rows(query, number))
        forfeits = self._rows(f"SELECT {_FORFEIT} FROM forfeits WHERE match = ? ORDER BY at, seat", number)
        remarks = list(self._rows("SELECT remarks FROM remarks WHERE match = ?", number))
        with decoding(self.path):
            moves, movers, micros, first_ids = unsqueeze(found[0][0])
            if not len(moves) == len(movers) == len(micros) or len(seats) != self.settings.players:
                raise ValueError(f"match {number} is incomplete")
            boards, bots, scores, places, statistics = zip(*seats, strict=True)
            logs, notes = unsqueeze(remarks[0][0]) if remarks else ([""] * len(seats), [])
            return MatchRecord(
                number,
                boards[0],
                bots,
                scores=list(scores),
                places=list(places),
                statistics=[json.loads(figures) for figures in statistics],
                logs=logs,
                first_ids=first_ids,
                moves=moves,
                movers=movers,
                micros=micros,
                notes=dict(notes),
                forfeits=_in_order([Forfeit(*row) for row in forfeits], first_ids),
            )

    def _missing(self, number: int) -> BadInput:
        last = self.last_number()
        if 0 < number <= self.plan.complete_to or (number <= last and any(self.seat_rows(number, number))):
            return DamagedStore(self.path, f"match {number} was stored, and is gone")
        if 0 < number < last:
            return NoSuchMatch(f"{self.folder} has no match {number}: the run stopped before it was played.")
        held = f"Its last is {last}" if last else "It has none yet"
        return NoSuchMatch(f"{self.folder} has no match {number}. {held}.")

    def stored_digest(self, number: int) -> bytes:
        digest: bytes = next(self._rows("SELECT digest FROM matches WHERE number = ?", number))[0]
        return digest

    def digest(self, record: MatchRecord, entrants: dict[int, Entrant]) -> bytes:
        """What this match's digest should be."""
        seal = next((seal for last, seal in self._seals if record.number <= last), self._seal)
        return digest_of(seal, record, [entrants[bot] for bot in record.seats])

    def digests_after_renaming(self, renamed: Mapping[int, str]) -> Iterator[tuple[bytes, int]]:
        """The new digest and the number of each match of these bots, by id, under these names.

        A match that does not have its stored digest is left out, so an altered one still fails `verify`.
        """
        before = {entrant.id: entrant for entrant in self.entrants()}
        after = before | {bot: dataclasses.replace(before[bot], name=name) for bot, name in renamed.items()}
        for number in sorted({result.match for bot in renamed for result in self.results_of(bot)}):
            record = self.match(number)
            if self.digest(record, before) == self.stored_digest(number):
                yield self.digest(record, after), number


class PublicStore(Store):
    """A run as anyone may see it: a bot that has an alias goes by that. Its digests cannot be checked."""

    def entrants(self) -> list[Entrant]:
        return [entrant.in_public() for entrant in super().entrants()]


class NoSuchMatch(BadInput):
    pass


def _entrant(row: list[Any]) -> Entrant:
    row[7] = tuple(map(tuple, json.loads(row[7])))
    fields: list[Any] = [os.fsdecode(value) if isinstance(value, bytes) else value for value in row]
    return Entrant(*fields)


def _in_order(forfeits: list[Forfeit], first_ids: list[int]) -> list[Forfeit]:
    """As they happened: those who never got ready come before one who failed its first move."""
    return sorted(forfeits, key=lambda forfeit: (forfeit.at, first_ids[forfeit.seat] > 0))
