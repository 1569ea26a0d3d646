"""`referee play --web`: a person's seat as a page, served by the table process that plays the match.

Until the match is over, the only data here is what that seat is shown. Then the match is stored as a
run of its own, and the usual site answers for it, with the replay.
"""

import secrets
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import trio
from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route, Router
from starlette.types import Receive, Scope, Send

from referee.games import Game
from referee.records.entrant import Entrant
from referee.records.match import MatchRecord
from referee.records.messages import Message
from referee.records.settings import Settings
from referee.records.story import forfeit_sentence
from referee.runs.plain import RunPlan
from referee.store.writer import StoreWriter
from referee.tables.table import Table
from referee.text import printable
from referee.tools.play.match import place_sentence, play_with_person
from referee.tools.play.person import Person
from referee.web.access import is_from_this_machine
from referee.web.app import make_app, static_routes
from referee.web.frames import Recorder
from referee.web.links import Links
from referee.web.live import LiveStandings
from referee.web.pages import Site, page_templates
from referee.web.responses import api_answer, with_safety_headers
from referee.web.server import address_of, listen, serve_until

LONGEST_WAIT_SECONDS = 20  # of a request for news


class BrowserPerson(Person):
    """Each change gets a new secret `version`, and a move must quote the latest.

    So a move cannot come from an old tab, from a second click, or from a site that cannot read ours.
    """

    def __init__(self, game: Game, opponents: Sequence[Entrant], seat: int) -> None:
        super().__init__(game, opponents, seat)
        self._entrants = list(opponents)
        self._entrants.insert(seat, Entrant(0, self.names[seat], "command", "", "", ""))
        self._version = secrets.token_hex(16)
        self._changed = trio.Event()
        self._move: str | None = None  # chosen, and not yet made
        self._movers: list[int | None] = []  # by position
        self._facts: dict[str, Any] = {"id": secrets.token_hex(8), "seat": seat, "names": self.names}
        routes = [Route("/", self.page), Route("/api/table", self.table)]
        routes += [Route("/api/move", self.move, methods=["POST"]), *static_routes()]
        self._router = Router(routes, redirect_slashes=False)

    async def app(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Answers only this machine, and no page but ours."""
        headers = Headers(scope=scope)
        origin = f"http://{headers.get('host')}"
        if is_from_this_machine(headers) and headers.get("origin", origin) == origin:
            return await self._router(scope, receive, send)
        await PlainTextResponse("Open the address that `referee play` printed.", 403)(scope, receive, send)

    def _announce(self) -> None:
        self._version = secrets.token_hex(16)
        self._changed.set()
        self._changed = trio.Event()

    async def begin(self, start: Message) -> None:
        self._recorder = Recorder(self._game, self.state, self.names, self._seat)
        self.see_move()

    def see_move(self) -> None:
        self._recorder.add_position()
        self._movers.append(self.state.to_move)
        self._announce()

    async def wait_for_move(self) -> str:
        while self._move is None:
            await self._changed.wait()
        move, self._move = self._move, None
        return move

    def finish(self, settings: Settings, record: MatchRecord, folder: Path) -> None:
        """Open the replay, and give the reasons for forfeits, which may name a bot's cards."""
        entrants = [replace(one, id=bot) for bot, one in zip(record.seats, self._entrants, strict=True)]
        with StoreWriter.create(folder, settings, entrants, RunPlan(matches=1)) as store:
            store.add(record)
            store.commit()
        self._router.default = make_app(LiveStandings(Site(folder)), None, trusts_this_machine=True)
        forfeits = [(one.seat, forfeit_sentence(self.names[one.seat], one)) for one in record.forfeits]
        self._facts |= {"scores": record.scores, "places": record.places, "forfeits": forfeits}
        self._facts["outcome"] = place_sentence(record.places, self._seat)
        self._announce()

    async def page(self, request: Request) -> Response:
        shared = {"links": Links(""), "live": True, "takes_entries": False, "policy": None}
        own = {"game": self._game, "title": self._game.title, "created": self._facts["id"]}
        return HTMLResponse(page_templates().get_template("seat.html").render(shared | own))

    async def table(self, request: Request) -> Response:
        """With `after`, it waits for a later version than that."""
        if request.query_params.get("after") == self._version:
            with trio.move_on_after(LONGEST_WAIT_SECONDS):
                await self._changed.wait()
        return api_answer(self.news())

    def news(self) -> dict[str, Any]:
        """All that the page is told of the match."""
        state, turn = self.state, None
        if state.to_move == self._seat and self._move is None:
            moves = [(move, printable(state.move_label(move))) for move in state.legal()]
            turn = {"moves": moves, "hint": printable(state.move_hint() or "")}
        now = {"version": self._version, "movers": self._movers, "turn": turn}
        return self._facts | self._recorder.data() | now

    async def move(self, request: Request) -> Response:
        move = request.query_params.get("move", "")
        if self.state.to_move != self._seat or request.query_params.get("version") != self._version:
            return api_answer({"error": "The table has moved on. Choose again."}, 409)
        if move not in self.state.legal():
            return api_answer({"error": self.refusal(move)}, 422)
        self._move = move
        self._announce()
        return api_answer({})


async def play_in_browser(
    table: Table, specs: Sequence[str], settings: Settings, seat: int, port: int
) -> None:
    """A table's job, which runs until it is stopped. It sends the page's address, and later the outcome."""
    person: BrowserPerson

    def sit_down(game: Game, opponents: Sequence[Entrant], seat: int) -> Person:
        nonlocal person
        person = BrowserPerson(game, opponents, seat)
        nursery.start_soon(serve_until, trio.sleep_forever, with_safety_headers(person.app), listener)
        table.send(address_of(listener))
        return person

    with listen("127.0.0.1", port) as listener, tempfile.TemporaryDirectory(prefix="referee-") as folder:
        async with trio.open_nursery() as nursery:
            names, record = await play_with_person(table, specs, settings, seat, sit_down)
            table.pool.stop_playing()
            assert record is not None  # a page has no way to leave
            person.finish(settings, record, Path(folder))
            table.send((names, record))
