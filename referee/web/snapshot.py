"""A run at one moment. Taking a snapshot reads every result, so many pages share one."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from referee.league.service import League
from referee.records.entrant import Entrant
from referee.records.review import Review
from referee.runs.kind import Kind, kind_of
from referee.runs.result import Result, write
from referee.stats.ranking import Standings
from referee.store.folders import is_being_written
from referee.store.reader import Store
from referee.store.reviews import reviews_changed_at, saved_review
from referee.text import count

LATEST_MATCHES = 8


class Contents(NamedTuple):
    """Quick to read, and different whenever a snapshot would be."""

    is_being_written: bool  # read first: if it is false, the count that follows is the last
    matches: int
    entrants: list[Entrant]
    retired: set[int]
    planned: int
    reviewed_at: int
    quota: int | None  # a served league's matches per bot
    takes_entries: bool


class Status(NamedTuple):
    kind: str  # "live", "finished" or "stopped"
    words: str
    note: str = ""


@dataclass(frozen=True)
class Snapshot:
    contents: Contents
    standings: Standings
    result: Result  # its store is closed, so what it gives is in the next two
    page: dict[str, Any]
    files: dict[str, str]  # by format
    status: Status
    entrants: dict[int, Entrant]
    numbers: list[int]  # of the stored matches, rising. An unfinished run has gaps
    latest: list[int]  # the last matches to finish, the latest first
    reviews: dict[int, Review]  # by bot


class Snapshots:
    """Takes the snapshots of one run, one after another."""

    def __init__(self, league: League | None = None) -> None:
        self._league = league
        self._kind: Kind | None = None
        self._last: Snapshot | None = None

    def contents(self, store: Store) -> Contents:
        league = self._league
        return Contents(
            is_being_written(store.folder),
            store.count(),
            store.entrants(),
            store.retired(),
            store.plan.matches,
            reviews_changed_at(store.folder),
            league.limits.matches_per_bot if league else None,
            league is not None and league.takes_entries,
        )

    def take(self, store: Store) -> Snapshot:
        with store.at_one_moment():  # a bot may join, or be renamed, between two reads
            contents, numbers = self.contents(store), list(store.numbers())
            self._kind = self._kind or kind_of(store)
            result = self._kind.result(store)
            shown = (
                result.standings,
                result,
                result.page(),
                {f: write(result, f) + "\n" for f in ("json", "csv")},
            )
        entrants = {entrant.id: entrant for entrant in contents.entrants}
        saved = (saved_review(store.folder, bot) for bot in entrants if contents.reviewed_at)
        reviews = {review.bot_id: review for review in saved if review}
        if self._kind.takes_entries:
            status = _league_status(contents, result.standings, store.settings.players)
        else:
            status = _run_status(contents, result)
        latest = self._latest(numbers)
        self._last = Snapshot(contents, *shown, status, entrants, numbers, latest, reviews)
        return self._last

    def _latest(self, numbers: list[int]) -> list[int]:
        """Tables finish their matches out of order, and the store keeps no times. So new ones come first."""
        known, before = (set(self._last.numbers), self._last.latest) if self._last else (set(), [])
        return ([number for number in reversed(numbers) if number not in known] + before)[:LATEST_MATCHES]


def _run_status(contents: Contents, result: Result) -> Status:
    if result.is_over:
        return Status("finished", "Finished")
    if contents.is_being_written:
        return Status("live", "Live")
    return Status("stopped", f"Stopped at {result.progress}")


def _league_status(contents: Contents, standings: Standings, players: int) -> Status:
    quota, bots = contents.quota, len(standings.rows)
    if quota is None:  # in a report
        return Status("live", "Live") if contents.is_being_written else Status("stopped", "Stopped")
    is_idle = bots < players or all(row.matches >= quota for row in standings.rows)
    if is_idle and not contents.takes_entries:
        return Status("finished", "Finished", "Entries have closed, and no practice match is left to play.")
    if bots < players:
        note = f"A match needs {count(players, 'bot')}, and the league has {bots}."
        return Status("stopped", "Waiting for more bots", note)
    note = f"Every bot has had its {count(quota, 'match')}. Play goes on when a new entry comes."
    return Status("live", "Live", note if is_idle else "")
