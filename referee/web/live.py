"""The latest standings and their page, kept fresh away from the event loop."""

import logging
from collections.abc import Awaitable, Callable
from typing import NamedTuple

import trio

from referee.league.checking import FAULTS, describe_error
from referee.league.service import League
from referee.store.reader import PublicStore, Store
from referee.web.links import FINAL
from referee.web.pages import NoSuchPage, Site
from referee.web.responses import PreparedResponse, in_thread
from referee.web.snapshot import Snapshot, Snapshots

LOOK_EVERY_SECONDS = 1.0
REST_FACTOR = 5  # after a refresh, rest this many times as long, to leave the cores to the tables
LONGEST_REST_SECONDS = 15

log = logging.getLogger(__name__)


class Version(NamedTuple):
    """A snapshot and its first page."""

    number: int
    snapshot: Snapshot
    first_page: PreparedResponse
    names_key: int  # changes with all that can change on a replay's page: names, and a link to the final


class LiveStandings:
    """Follows one run's store. `latest` is replaced whole, so any thread may read it."""

    def __init__(self, site: Site, league: League | None = None) -> None:
        self.site = site
        self._league = league
        self._snapshots = Snapshots(league)
        self._look_for_a_final()
        with PublicStore(site.folder) as store:
            self.latest = self._version(store, 1)

    def _version(self, store: Store, number: int) -> Version:
        snapshot = self._snapshots.take(store)
        names = dict.fromkeys(entrant.name for entrant in snapshot.contents.entrants)
        return Version(
            number,
            snapshot,
            PreparedResponse(self.site.first_page(snapshot)),
            hash((*names, self.site.has_final)),
        )

    def _look_for_a_final(self) -> bool:
        """Returns whether one has just been published."""
        if self._league is None or self.site.has_final:
            return False
        self.site.has_final = self._league.published_final() is not None
        return self.site.has_final

    def _refresh(self) -> None:
        with PublicStore(self.site.folder) as store:
            has_changed = self._snapshots.contents(store) != self.latest.snapshot.contents
            if self._look_for_a_final() or has_changed:
                self.latest = self._version(store, self.latest.number + 1)

    async def current(self) -> "LiveStandings":
        return self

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
Shown = Callable[[], Awaitable[LiveStandings]]


class PublishedFinal:
    """A league's final, which may be published or replaced while the server runs."""

    def __init__(self, league: League) -> None:
        self._league = league
        self._live: LiveStandings | None = None
        self._thread = trio.CapacityLimiter(1)

    async def current(self) -> LiveStandings:
        return await in_thread(self._current, self._thread)

    def _current(self) -> LiveStandings:
        folder = self._league.published_final()
        if folder is None:
            raise NoSuchPage("The final has not been published yet.")
        if self._live is None or self._live.site.folder != folder:
            self._live = LiveStandings(Site(folder, section=FINAL))
        return self._live
