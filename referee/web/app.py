"""The server's routes, and how each kind of failure is answered."""

import logging
import time
from collections.abc import Callable
from pathlib import Path
from urllib.parse import quote

from starlette.applications import Starlette
from starlette.convertors import IntegerConvertor, register_url_convertor
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp

from referee.errors import RefereeError
from referee.games.faults import GameBug, GameChanged
from referee.league.entries import Refusal
from referee.league.environment import probe
from referee.league.service import League
from referee.records.replay import BrokenRecord
from referee.store.reader import NoSuchMatch
from referee.text import printable
from referee.tools.kits import LANGUAGES
from referee.web import access, documents
from referee.web.access import MatchApi
from referee.web.league_api import LeagueApi, terms_of
from referee.web.links import FINAL
from referee.web.live import LiveStandings, PublishedFinal, Shown
from referee.web.pages import STATIC, LeagueFacts, NoSuchPage, Site
from referee.web.responses import (
    HTML,
    PageCache,
    PreparedResponse,
    api_answer,
    in_thread,
    with_safety_headers,
)
from referee.web.snapshot import Snapshot
from referee.web.wheels import wheels

CACHE_BYTES = 32 * 1024 * 1024  # for replays, and as much again for the other pages
PROBE_EVERY_SECONDS = 300  # for a compiler or a package that was installed meanwhile
MEDIA_TYPES = {
    ".css": "text/css; charset=utf-8",
    ".csv": "text/csv; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".json": "application/json",
    ".svg": "image/svg+xml",
    ".zip": "application/zip",
}

log = logging.getLogger(__name__)


class Number(IntegerConvertor):
    regex = "[0-9]{1,12}"  # so it fits SQLite's integers


register_url_convertor("number", Number())


class RunPages:
    """The table and the matches of one run."""

    def __init__(self, shown: Shown, prefix: str = "") -> None:
        self._shown = shown
        self._pages = PageCache(CACHE_BYTES)
        self._replays = PageCache(CACHE_BYTES)  # apart, as they are slow and must not hold up the rest
        self.routes = [
            Route(prefix or "/", self.first_page),
            Route(prefix + "/table.json", self.table_data),
            Route(prefix + "/table.csv", self.table_data),
            Route(prefix + "/head-to-head", self.head_to_head),
            Route(prefix + "/bots/{bot:number}", self.bot),
            Route(prefix + "/bots/{bot:number}/page/{page:number}", self.bot),
            Route(prefix + "/matches", self.matches),
            Route(prefix + "/matches/page/{page:number}", self.matches),
            Route(prefix + "/matches/{match:number}", self.replay),
        ]

    async def _of_the_standings(
        self, request: Request, make: Callable[[Site, Snapshot], str], media_type: str = HTML
    ) -> Response:
        shown = await self._shown()
        key = (request.scope["path"], shown.site, shown.number)
        page = await self._pages.get(key, lambda: make(shown.site, shown.snapshot), media_type)
        return page.answer(request)

    async def first_page(self, request: Request) -> Response:
        return (await self._shown()).first_page.answer(request)

    async def table_data(self, request: Request) -> Response:
        suffix = request.scope["path"].rpartition(".")[2]
        media_type = MEDIA_TYPES[f".{suffix}"]
        return await self._of_the_standings(request, lambda _, snapshot: snapshot.files[suffix], media_type)

    async def head_to_head(self, request: Request) -> Response:
        return await self._of_the_standings(request, Site.head_to_head)

    async def bot(self, request: Request) -> Response:
        bot, page = request.path_params["bot"], request.path_params.get("page", 1)
        _require_own_address(request, page)
        return await self._of_the_standings(request, lambda site, snapshot: site.bot(snapshot, bot, page))

    async def matches(self, request: Request) -> Response:
        page = request.path_params.get("page", 1)
        _require_own_address(request, page)
        return await self._of_the_standings(request, lambda site, snapshot: site.matches(snapshot, page))

    async def replay(self, request: Request) -> Response:
        shown, number = await self._shown(), request.path_params["match"]
        key = (number, shown.site, shown.replay_key)
        return (await self._replays.get(key, lambda: shown.site.replay(number))).answer(request)


class AuthorPages:
    """What a bot's author reads and downloads, and the files that every page needs."""

    def __init__(self, live: LiveStandings, league: League | None) -> None:
        self._live = live
        self._league = league
        self._pages = PageCache(CACHE_BYTES)
        self.routes = [
            Route("/write-a-bot", self.write_a_bot),
            Route("/docs/{name}", self.document),
            Route("/kits/{language}.zip", self.kit),
            *static_routes(),
            *([Route("/team", self.team), Route("/install/{name}", self.wheel)] if league else []),
        ]

    @property
    def _site(self) -> Site:
        return self._live.latest.site

    async def _cached(
        self, request: Request, make: Callable[[], str | bytes], media_type: str = HTML, key: object = None
    ) -> Response:
        key = (request.scope["path"], self._site, self._site.has_final, key)
        return (await self._pages.get(key, make, media_type)).answer(request)

    async def write_a_bot(self, request: Request) -> Response:
        site, league = self._site, self._league
        if league is None:
            return await self._cached(request, site.write_a_bot)
        settings, terms = await in_thread(lambda: (league.settings(site.settings), terms_of(league)))

        def make() -> str:
            facts = LeagueFacts(settings, terms, probe(settings.python), list(wheels(settings.game)))
            return site.write_a_bot(facts)

        key = (settings.limits, settings.python, terms, time.monotonic() // PROBE_EVERY_SECONDS)
        return await self._cached(request, make, key=key)

    async def document(self, request: Request) -> Response:
        return await self._cached(request, lambda: self._site.document(request.path_params["name"]))

    async def kit(self, request: Request) -> Response:
        language = request.path_params["language"]
        if language not in LANGUAGES:
            raise NoSuchPage("There is no such starter kit.")
        settings = self._site.settings
        return await self._cached(request, lambda: documents.kit_zip(language, settings), MEDIA_TYPES[".zip"])

    async def wheel(self, request: Request) -> Response:
        def make() -> bytes:
            wheel = wheels(self._site.settings.game).get(request.path_params["name"])
            if wheel is None:
                raise NoSuchPage(
                    'There is no such file. "Write a bot" has the command that installs referee.'
                )
            return wheel

        return await self._cached(request, make, MEDIA_TYPES[".zip"])

    async def team(self, request: Request) -> Response:
        return await self._cached(request, self._site.team)


def static_routes() -> list[Route]:
    def route(path: Path) -> Route:
        file = PreparedResponse(path.read_bytes(), MEDIA_TYPES[path.suffix])

        async def answer(request: Request) -> Response:
            return file.answer(request)

        return Route(f"/static/{path.name}", answer)

    return [route(path) for path in STATIC.iterdir() if path.suffix in MEDIA_TYPES]


def _require_own_address(request: Request, page: int) -> None:
    """Redirect `.../page/1`, where the first page's relative links would lead nowhere."""
    if page == 1 and "page" in request.path_params:
        bot = request.path_params.get("bot")
        raise HTTPException(
            308, "See the first page.", {"location": f"../../{'matches' if bot is None else bot}"}
        )


def as_http(error: Exception, site: Site) -> HTTPException:
    """The answer to an error. Only messages written for visitors go out, as others name the host's paths."""
    match error:
        case HTTPException():
            return HTTPException(404, "There is no such page.") if error.detail == "Not Found" else error
        case Refusal():
            headers = {"retry-after": str(error.retry_after)} if error.retry_after else {}
            headers |= {"www-authenticate": "Bearer"} if error.reason == "token" else {}
            return HTTPException(error.http_status, str(error), headers)
        case NoSuchPage():
            return HTTPException(404, str(error))
        case NoSuchMatch():
            return HTTPException(404, "There is no such match.")
        case GameChanged() | BrokenRecord():
            return HTTPException(409, str(error))
        case ClientDisconnect():
            return HTTPException(400, "The upload was cut short. Send it again.")
    log.error("A request failed. %s", printable(str(error)))
    if isinstance(error, GameBug):
        return HTTPException(500, site.hide_paths(str(error)))
    return HTTPException(500, "The server could not do that. Its organiser can read why in its terminal.")


def make_app(live: LiveStandings, league: League | None, *, trusts_this_machine: bool) -> ASGIApp:
    routes = RunPages(live.current).routes + AuthorPages(live, league).routes
    if league:
        tokens, final = access.Tokens(league), PublishedFinal(league).current
        routes += LeagueApi(league, tokens, live).routes + MatchApi(live.current, tokens).routes
        routes += RunPages(final, f"/{FINAL}").routes + MatchApi(final, tokens, f"/{FINAL}").routes
    else:
        routes += MatchApi(live.current, access.this_machine if trusts_this_machine else access.nobody).routes
        routes.append(Route("/api/league", takes_no_entries))
        routes.append(Route("/api/entries", takes_no_entries, methods=["POST"]))
    routes.append(Route("/{place:path}/", without_closing_slash))

    async def answer_error(request: Request, error: Exception) -> Response:
        site = live.latest.site
        failure, place = as_http(error, site), request.scope["path"][1:]
        if place.startswith(("api/", f"{FINAL}/api/")):
            return api_answer({"error": failure.detail}, failure.status_code, failure.headers)
        page = site.error("/" * min(place.count("/"), 20) + "error", failure.status_code, failure.detail)
        return HTMLResponse(page, failure.status_code, failure.headers)

    expected = (HTTPException, RefereeError, OSError, ClientDisconnect)
    app = Starlette(routes=routes, exception_handlers=dict.fromkeys(expected, answer_error))
    app.router.redirect_slashes = False  # its redirects are absolute, and wrong behind a proxy
    return with_safety_headers(app)


async def without_closing_slash(request: Request) -> Response:
    return RedirectResponse("../" + quote(request.path_params["place"].rpartition("/")[2], safe=""), 308)


async def takes_no_entries(request: Request) -> Response:
    raise HTTPException(404, "This server shows a run, not a league, so it takes no entries.")
