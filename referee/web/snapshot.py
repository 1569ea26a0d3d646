"""A run at one moment. Taking a snapshot reads every result, so many pages share one."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from referee.league.service import League
from referee.records.entrant import Entrant
from referee.records.review import Review
from referee.runs.kind import Kind
from referee.runs.result import Result, write
from referee.stats.ranking import Standings
from referee.stats.versions import VersionRating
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
    result: Result  # its store is closed, so what it gives is in the next three
    page: dict[str, Any]
    files: dict[str, str]  # by format
    versions: dict[int, VersionRating]  # by bot
    status: Status
    entrants: dict[int, Entrant]
    numbers: list[int]  # of the stored matches, rising. An unfinished run has gaps
    latest: list[int]  # the last matches to finish, the latest first
    reviews: dict[int, Review]  # by bot


def contents_of(store: Store, league: League | None) -> Contents:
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


def take_snapshot(
    store: Store, kind: Kind, league: League | None = None, last: Snapshot | None = None
) -> Snapshot:
    with store.at_one_moment():  # a bot may join, or be renamed, between two reads
        contents, numbers, result = contents_of(store, league), list(store.numbers()), kind.result(store)
        files = {format: write(result, format) + "\n" for format in ("json", "csv")}
        shown = (result.standings, result, result.page(), files, result.version_ratings())
    entrants = {entrant.id: entrant for entrant in contents.entrants}
    saved = (saved_review(store.folder, bot) for bot in entrants if contents.reviewed_at)
    reviews = {review.bot_id: review for review in saved if review}
    if kind.takes_entries:
        status = _league_status(contents, result.standings, store.settings.players)
    else:
        status = _run_status(contents, result)
    # Tables finish their matches out of order, and the store keeps no times. So new ones come first.
    known, before = (set(last.numbers), last.latest) if last else (set(), [])
    latest = ([number for number in reversed(numbers) if number not in known] + before)[:LATEST_MATCHES]
    return Snapshot(contents, *shown, status, entrants, numbers, latest, reviews)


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
