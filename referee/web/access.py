"""A bot's private data, which is its stderr, its notes and what its seat was sent, and who may see it."""

import ipaddress
from collections.abc import Awaitable, Callable

import trio
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from referee.league.entries import Refusal
from referee.league.service import League
from referee.records.match import MatchRecord
from referee.text import printable, printable_lines
from referee.tools.debug import seat_bytes
from referee.web.live import Shown
from referee.web.pages import Site
from referee.web.responses import api_answer, download, in_thread

Owns = Callable[[int], bool]  # given a bot's id
Access = Callable[[Request, Site], Awaitable[Owns]]
PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip", "via")


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


async def nobody(request: Request, site: Site) -> Owns:
    return lambda bot: False


def is_from_this_machine(headers: Headers) -> bool:
    """For a server on loopback. Checking Host stops a web page that points its own name at 127.0.0.1."""
    host = headers.get("host", "")
    host = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
    return is_loopback(host) and not any(name in headers for name in PROXY_HEADERS)


async def this_machine(request: Request, site: Site) -> Owns:
    direct = is_from_this_machine(request.headers)
    # A final or a grading holds many teams' remarks, and has no tokens to tell the teams apart.
    return lambda bot: direct and not (site.kind.is_of_teams or site.kind.takes_entries)


class Tokens:
    """In a league, a team owns its entries, which have the same ids in the final."""

    def __init__(self, league: League) -> None:
        self._league = league
        self._threads = trio.CapacityLimiter(2)

    async def team(self, request: Request) -> str:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not token.strip():
            raise Refusal("token", "This needs a team's token, sent as `Authorization: Bearer TOKEN`.")
        return await in_thread(lambda: self._league.require_team(token), self._threads)

    async def __call__(self, request: Request, site: Site) -> Owns:
        team = await self.team(request)
        entries = await in_thread(lambda: self._league.entries_of(team), self._threads)
        return {entry.id for entry in entries}.__contains__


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
        site = (await self._shown()).site
        owns = await self._access(request, site)

        def read() -> MatchRecord:
            with site.open() as store:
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
            with site.open() as store:
                return seat_bytes(store.settings_of(record.number), record, seat)

        sent = await in_thread(read, self._thread)
        return download(sent, f"match-{record.number}-seat-{seat}.msgpack")
