"""The latest standings and their page, kept fresh away from the event loop."""

import itertools
import logging
from collections.abc import Awaitable, Callable
from typing import NamedTuple

import trio

from referee.league.checking import FAULTS, describe_error
from referee.league.service import League
from referee.web.links import FINAL
from referee.web.pages import NoSuchPage, RunReplaced, Site
from referee.web.responses import PreparedResponse, in_thread
from referee.web.snapshot import Snapshot, contents_of, take_snapshot

LOOK_EVERY_SECONDS = 1.0
REST_FACTOR = 5  # after a refresh, rest this many times as long, to leave the cores to the tables
LONGEST_REST_SECONDS = 15

log = logging.getLogger(__name__)


class Version(NamedTuple):
    """A snapshot and its first page."""

    number: int
    site: Site
    snapshot: Snapshot
    first_page: PreparedResponse
    replay_key: int  # changes with all that can change on a replay's page


class LiveStandings:
    """Follows the run in one folder. `latest` is replaced whole, so any thread may read it."""

    def __init__(self, site: Site, league: League | None = None) -> None:
        self._league = league
        self._numbers = itertools.count()
        self.latest = self._version(site)

    def _version(self, site: Site, last: Version | None = None) -> Version:
        """`last` itself, if nothing has changed since."""
        league, had_final = self._league, site.has_final
        site.has_final = had_final or bool(league and league.published_final())
        with site.open() as store:
            if last and (contents_of(store, league), site.has_final) == (last.snapshot.contents, had_final):
                return last
            snapshot = take_snapshot(store, site.kind, league, last.snapshot if last else None)
        names = dict.fromkeys(entrant.name for entrant in snapshot.contents.entrants)
        key = hash((*names, site.has_final, snapshot.contents.reviewed_at))
        return Version(next(self._numbers), site, snapshot, PreparedResponse(site.first_page(snapshot)), key)

    def _refresh(self) -> None:
        try:
            self.latest = self._version(self.latest.site, self.latest)
        except RunReplaced:
            self.latest = self._version(Site(self.latest.site.folder))

    async def current(self) -> Version:
        return self.latest

    async def keep_fresh(self) -> None:
        took, complaint = 0.0, ""
        while True:
            await trio.sleep(max(LOOK_EVERY_SECONDS, min(REST_FACTOR * took, LONGEST_REST_SECONDS)))
            began = trio.current_time()
            try:
                await in_thread(self._refresh)
                complaint = ""
            except FAULTS as error:  # no page is worth stopping a league for
                if complaint != (complaint := describe_error(error)):
                    log.warning("The pages show the last table that could be read. %s", complaint)
            took = trio.current_time() - began


# Gives the run that a group of routes shows.
Shown = Callable[[], Awaitable[Version]]


class PublishedFinal:
    """A league's final, which may be published or replaced while the server runs."""

    def __init__(self, league: League) -> None:
        self._league = league
        self._shown: Version | None = None
        self._thread = trio.CapacityLimiter(1)

    async def current(self) -> Version:
        return await in_thread(self._current, self._thread)

    def _current(self) -> Version:
        folder = self._league.published_final()
        if folder is None:
            raise NoSuchPage("The final has not been published yet.")
        if self._shown is None or self._shown.site.folder != folder:
            self._shown = LiveStandings(Site(folder, section=FINAL)).latest
        return self._shown
