"""A league as a source of matches: it seats the entries that are in play just now."""

import dataclasses
from collections import deque

import trio

from referee.games import Luck
from referee.league import uploads
from referee.league.checking import Backoff
from referee.league.entries import Entry
from referee.league.matchmaking import Matchmaker
from referee.league.register import Register
from referee.records.match import Fixture, MatchRecord
from referee.records.settings import Settings
from referee.runs.source import MatchSource
from referee.store.writer import StoreWriter
from referee.tables.executor import Executor
from referee.tables.orders import Sitting, TableTime

MOST_SLOW_PER_TABLE = 4


class LeagueMatches(MatchSource):
    """Seats the entries in play, and stores their matches.

    Sittings are short, so a newcomer or a removal takes effect after the matches under way.

    Slow bots get half of the tables while the others have matches to play. With one table, they get
    half of its time.
    """

    store: StoreWriter

    def __init__(self, league: Register, store: StoreWriter) -> None:
        super().__init__(store)
        self.in_play: dict[int, Entry] = {}
        # Those who were at a table that the host failed. Each sits out until it has started alone.
        self.benched: dict[int, Backoff] = {}
        self.left: int | None = None  # of the matches asked for, if a number was
        self.last_number = store.last_number()
        self.matchmaker = Matchmaker(store.settings.players, league.limits.matches_per_bot)
        self._league = league
        self._wanted_settings = store.settings
        self._last_board = self.matchmaker.recall(store.seat_results())
        self._undealt: deque[int] = deque()
        self._provided: set[int] = set()
        self._is_slow: dict[Sitting, bool] = {}  # of those under way
        self._slow_lead_seconds = 0.0  # how much longer slow sittings have had than quick ones

    @property
    def has_new_limits(self) -> bool:
        """Whether the limits have changed.

        No sitting starts until the host has stored them, which it does once the tables are empty.
        """
        return self._wanted_settings != self.store.settings

    def field(self) -> list[int]:
        """The bots that can be seated. After a change of limits, a bot waits for its new check."""
        return [bot for bot, entry in self.in_play.items() if bot not in self.benched and not entry.outdated]

    async def refresh(self) -> None:
        def read() -> tuple[list[Entry], Settings, int]:
            league = self._league
            return league.in_play(), league.settings(self.store.settings), league.limits.matches_per_bot

        entries, self._wanted_settings, self.matchmaker.quota = await trio.to_thread.run_sync(read)
        self.in_play = {entry.id: entry for entry in entries}
        self.benched = {bot: wait for bot, wait in self.benched.items() if bot in self.in_play}

    def tables(self, executor: Executor) -> int:
        # A bot can turn slow at every table at once, and a match is never broken off. The others then get
        # spare tables, and new ones if a second slow bot takes those too before it is noticed.
        usual, slow = max(1, executor.tables), sum(self._is_slow.values())
        return usual if usual == 1 else max(usual, min(slow, MOST_SLOW_PER_TABLE * usual) + min(slow, usual))

    async def next_sitting(self, executor: Executor) -> Sitting | None:
        line_ups = [] if self.has_new_limits else self._line_ups(executor)
        if not line_ups:
            return None
        entries = {bot: self.in_play[bot] for bots in line_ups for bot in bots}
        for entry in entries.values():
            await self.provide(entry)
        if (missing := len(line_ups) - len(self._undealt)) > 0:
            # On the disk before any bot sees a card, so that no restart deals these boards again.
            self._undealt += await trio.to_thread.run_sync(
                self._league.take_boards, missing, self._last_board
            )
        fixtures = []
        for bots in line_ups:
            board = self._undealt.popleft()
            fixtures.append(
                Fixture(board, board, tuple(Luck(self.store.settings.seed, board).shuffled(bots, "seats")))
            )
        self._book(fixtures, 1)
        entrants = {bot: entry.entrant() for bot, entry in entries.items()}
        sitting = Sitting(entrants, fixtures, executor.sitting_seconds)
        self._is_slow[sitting] = bool(self._slow_bots() & entries.keys())
        return sitting

    def _slow_bots(self) -> set[int]:
        return self.matchmaker.slow_bots(self.field(), trio.current_time())

    def _line_ups(self, executor: Executor) -> list[list[int]]:
        matchmaker, field = self.matchmaker, self.field()
        slow = self._slow_bots()
        quick = [bot for bot in field if bot not in slow]
        tables = max(1, executor.tables)
        wanted = self.matches_in(executor.sitting_seconds)
        if tables == 1:
            has_room_for_slow = self._slow_lead_seconds <= 0
        else:
            has_room_for_slow = sum(self._is_slow.values()) < tables // 2
        next_up = matchmaker.line_ups(field, 1, self.left) if slow and has_room_for_slow else []
        if any(slow.intersection(bots) for bots in next_up):
            return next_up
        if line_ups := matchmaker.line_ups(quick, wanted, self.left):
            return line_ups
        return matchmaker.line_ups(field, 1, self.left) if len(self._is_slow) < tables else []

    async def provide(self, entry: Entry) -> None:
        """Make sure that its files are where the tables look for them."""
        if entry.id not in self._provided:
            try:
                await trio.to_thread.run_sync(uploads.provide, self._league, entry, self._league.folder)
            except Exception:
                self.benched.setdefault(entry.id, Backoff())
                raise
            self._provided.add(entry.id)

    def _book(self, fixtures: list[Fixture], times: int) -> None:
        for fixture in fixtures:
            self.matchmaker.book(fixture.seats, times)
        if self.left is not None:
            self.left -= times * len(fixtures)

    def numbered(self, record: MatchRecord) -> MatchRecord:
        """Number matches in the order that they finish, so that a kill leaves no gap in the numbers."""
        self.last_number += 1
        return dataclasses.replace(record, number=self.last_number)

    def note_table_time(self, sitting: Sitting, time: TableTime) -> None:
        self.matchmaker.note_table_time(time.seconds_by_bot, trio.current_time())
        self._is_slow[sitting] |= bool(self._slow_bots() & time.seconds_by_bot.keys())

    def end_sitting(self, sitting: Sitting, played: int, seconds: float, *, failed: bool) -> None:
        unplayed = sitting.fixtures[played:]
        self._book(unplayed, -1)
        if self._is_slow.pop(sitting):
            self._slow_lead_seconds += seconds
        else:
            self._slow_lead_seconds = max(0.0, self._slow_lead_seconds - seconds)
            super().end_sitting(sitting, played, seconds, failed=failed)
        if failed:
            self._provided -= sitting.entrants.keys()
            self.benched |= {bot: Backoff() for bot in sitting.entrants if bot not in self.benched}
        else:
            # Not the first of them, which may have begun if the sitting was cancelled.
            self._undealt += (fixture.board for fixture in unplayed[1:])
