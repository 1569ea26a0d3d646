"""The private side of a match, for those whom `Access` lets see it."""

import trio
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from referee.records.match import MatchRecord
from referee.store.reader import Store
from referee.text import printable, printable_lines
from referee.tools.debug import seat_bytes
from referee.web.access import Access
from referee.web.live import Shown
from referee.web.pages import Site
from referee.web.responses import api_answer, download, in_thread


class MatchApi:
    def __init__(self, shown: Shown, access: Access, prefix: str = "") -> None:
        self._shown = shown
        self._access = access
        self._thread = trio.CapacityLimiter(1)
        self.routes = [
            Route(prefix + "/api/matches/{match:number}/remarks", self.remarks),
            Route(prefix + "/api/matches/{match:number}/seats/{seat:number}/input", self.seat_input),
        ]

    async def _match_and_own_seats(self, request: Request) -> tuple[Site, MatchRecord, list[int]]:
        owns, site = await self._access(request), (await self._shown()).site

        def read() -> MatchRecord:
            with Store(site.folder) as store:
                return store.match(request.path_params["match"])

        record = await in_thread(read, self._thread)
        return site, record, [seat for seat, bot in enumerate(record.seats) if owns(bot)]

    async def remarks(self, request: Request) -> Response:
        site, record, seats = await self._match_and_own_seats(request)
        hide_paths = site.hide_paths

        def of_seat(seat: int) -> dict[str, object]:
            notes = [
                {"at": at, "note": printable(hide_paths(note))}
                for at, note in record.notes.items()
                if record.movers[at] == seat
            ]
            return {"seat": seat, "stderr": printable_lines(hide_paths(record.logs[seat])), "notes": notes}

        return await in_thread(lambda: api_answer({"seats": list(map(of_seat, seats))}), self._thread)

    async def seat_input(self, request: Request) -> Response:
        site, record, seats = await self._match_and_own_seats(request)
        seat = request.path_params["seat"]
        if seat not in seats:
            raise HTTPException(403, f"Seat {seat} of match {record.number} is not yours.")

        def read() -> bytes:
            with Store(site.folder) as store:
                return seat_bytes(store.settings_of(record.number), record, seat)

        sent = await in_thread(read, self._thread)
        return download(sent, f"match-{record.number}-seat-{seat}.msgpack")
