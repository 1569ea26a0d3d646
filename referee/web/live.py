"""The latest standings and their page, kept fresh away from the event loop."""

import logging
from typing import NamedTuple

import trio

from referee.errors import RefereeError
from referee.store.reader import Store
from referee.web.pages import Site
from referee.web.responses import Ready, in_thread
from referee.web.snapshot import Snapshot, contents_of, take_snapshot

LOOK_EVERY_SECONDS = 1.0
REST_FACTOR = 5  # after a refresh, rest this many times as long, to leave the cores to the tables
LONGEST_REST_SECONDS = 15

log = logging.getLogger(__name__)


class Edition(NamedTuple):
    number: int
    snapshot: Snapshot
    table: Ready


class LiveStandings:
    def __init__(self, site: Site) -> None:
        self._site = site
        with Store(site.folder) as store:
            self.latest = self._edition(store, 1)

    def _edition(self, store: Store, number: int) -> Edition:
        snapshot = take_snapshot(store)
        return Edition(number, snapshot, Ready(self._site.table(snapshot)))

    def _refresh(self) -> None:
        with Store(self._site.folder) as store:
            if contents_of(store) != self.latest.snapshot.contents:
                self.latest = self._edition(store, self.latest.number + 1)

    async def keep_fresh(self) -> None:
        took, complaint = 0.0, ""
        while True:
            await trio.sleep(max(LOOK_EVERY_SECONDS, min(REST_FACTOR * took, LONGEST_REST_SECONDS)))
            began = trio.current_time()
            try:
                await in_thread(self._refresh)
                complaint = ""
            except (RefereeError, OSError) as error:
                if complaint != (complaint := str(error)):
                    log.warning("The pages show the last table that could be read. %s", complaint)
            took = trio.current_time() - began
