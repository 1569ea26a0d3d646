"""Who may see a bot's private data: its stderr, its notes, and what its seat was sent."""

import ipaddress
from collections.abc import Callable
from typing import Protocol

import trio
from starlette.requests import Request

from referee.league.entries import Refusal
from referee.league.service import League
from referee.web.responses import in_thread

Owns = Callable[[int], bool]  # given a bot's id
PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip", "via")


class Access(Protocol):
    async def __call__(self, request: Request) -> Owns: ...


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


async def nobody(request: Request) -> Owns:
    return lambda bot: False


async def this_machine(request: Request) -> Owns:
    """For a server on loopback. Checking Host stops a web page that points its own name at 127.0.0.1."""
    host = request.headers.get("host", "")
    host = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
    direct = is_loopback(host) and not any(name in request.headers for name in PROXY_HEADERS)
    return lambda bot: direct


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

    async def __call__(self, request: Request) -> Owns:
        team = await self.team(request)
        entries = await in_thread(lambda: self._league.entries_of(team), self._threads)
        return {entry.id for entry in entries}.__contains__
