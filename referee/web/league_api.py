"""A league's own routes: uploads, their checks, and a team's source."""

import functools
import logging
import math
from collections import defaultdict
from dataclasses import asdict
from typing import Any

import trio
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from referee import __version__
from referee.errors import HostFault
from referee.league.entries import Entry, Refusal, in_words, iso, now
from referee.league.environment import python_packages
from referee.league.service import League
from referee.league.uploads import mebibytes, safe_filename, size_limits
from referee.text import count, printable, printable_lines
from referee.web import bodies
from referee.web.access import Tokens
from referee.web.live import LiveStandings
from referee.web.responses import api_answer, download, in_thread

UPLOAD_SECONDS = 120
UPLOADS_AT_ONCE_PER_TEAM = 2  # a body is held in memory, so one team's further uploads wait

log = logging.getLogger(__name__)


def terms_of(league: League) -> tuple[tuple[str, str], ...]:
    """The league's limits in words, each with a label."""
    limits, closes_at = league.limits, league.closes_at
    size = f"{mebibytes(limits.upload_bytes)}; unpacked, {mebibytes(limits.unpacked_bytes)}"
    return (
        ("An upload", f"{size} in {count(limits.files, 'file')}"),
        ("Uploads", f"{limits.uploads_per_hour:,} an hour for each team"),
        ("Practice", f"{count(limits.matches_per_bot, 'match')} for each version"),
        ("Entries close", in_words(closes_at) if closes_at else "no date is set"),
    )


class LeagueApi:
    """The routes for teams. They have their own threads, so readers of pages cannot delay an upload."""

    def __init__(self, league: League, tokens: Tokens, live: LiveStandings) -> None:
        self._league = league
        self._tokens = tokens
        self._live = live
        self._readers = trio.CapacityLimiter(2)
        self._writers = trio.CapacityLimiter(4)
        self._turns = defaultdict[str, trio.Semaphore](lambda: trio.Semaphore(UPLOADS_AT_ONCE_PER_TEAM))
        self.routes = [
            Route("/api/league", self.rules),
            Route("/api/team", self.team),
            Route("/api/entries", self.upload, methods=["POST"]),
            Route("/api/entries/{entry:number}", self.entry),
            Route("/api/entries/{entry:number}/source", self.source),
        ]

    def _shown(self, entry: Entry) -> dict[str, Any]:
        data = asdict(entry.receipt())
        for step in data["steps"]:
            step["detail"] = printable_lines(self._live.latest.site.hide_paths(step["detail"]))
        return data

    def _with_history(self, entry: Entry) -> dict[str, Any]:
        rating = self._live.latest.snapshot.versions.get(entry.id)
        fails_now = entry.status == "failed" and entry.bot_sha256 is not None  # so it once passed
        return self._shown(entry) | {"rating": rating and rating._asdict(), "fails_new_limits": fails_now}

    async def upload(self, request: Request) -> Response:
        team = await self._tokens.team(request)
        try:
            return await self._upload(request, team)
        except (Refusal, HTTPException) as refusal:
            words = refusal.detail if isinstance(refusal, HTTPException) else str(refusal)
            await in_thread(functools.partial(self._league.log_refusal, team, words), self._writers)
            raise
        except (HostFault, OSError) as fault:
            log.error("An upload of %s was not stored. %s", team, printable(str(fault)))
            raise HTTPException(
                507,
                "The league's machine could not store your upload, so it does not count. Its disk may be "
                "full: tell the organiser, and then send it again.",
            ) from None

    async def _upload(self, request: Request, team: str) -> Response:
        league = self._league
        limits = await in_thread(lambda: league.limits, self._readers)
        declared = bodies.least_upload_size(request, int(request.headers.get("content-length", 0)), limits)
        await in_thread(lambda: league.admit(team, declared), self._readers)
        filename = None if bodies.is_form(request) else _named_in_query(request)

        def receive() -> Entry:
            if filename is not None:
                return league.receive(team, filename, body, received)
            upload = bodies.unwrap_form(request.headers["content-type"], body, limits)
            return league.receive(team, upload.filename, upload.data, received)

        with trio.move_on_after(UPLOAD_SECONDS) as timeout:
            async with self._turns[team]:
                body = await bodies.read_body(request, limits)
                received = now()
                timeout.deadline = math.inf  # it came in time, however slow the disk is
                entry = await in_thread(receive, self._writers)
                return api_answer(self._shown(entry), 202, {"location": f"entries/{entry.id}"})
        raise HTTPException(408, f"The upload took over {UPLOAD_SECONDS} s. Make it smaller, or try again.")

    async def _own_entry(self, request: Request) -> Entry:
        team, number = await self._tokens.team(request), request.path_params["entry"]
        entry = await in_thread(lambda: self._league.entry(number), self._readers)
        if entry is None or entry.team != team:
            raise HTTPException(404, f"{team} has no entry {number}.")
        return entry

    async def entry(self, request: Request) -> Response:
        return api_answer(self._shown(await self._own_entry(request)))

    async def source(self, request: Request) -> Response:
        entry = await self._own_entry(request)
        return download(
            await in_thread(self._league.upload_path(entry).read_bytes, self._readers), entry.filename
        )

    async def rules(self, request: Request) -> Response:
        """Public, for `referee check --like URL`."""
        settings = await in_thread(self._league.settings, self._readers)
        limits = await in_thread(lambda: self._league.limits, self._readers)
        packages = await in_thread(lambda: python_packages(settings.python), self._readers)
        return api_answer(
            {
                "referee": __version__,
                "game": settings.game,
                "rules": settings.rules,
                "players": settings.players,
                "limits": asdict(settings.limits),
                "sandbox": settings.sandbox,
                "install": settings.install,
                "packages": sorted(packages),
                "most": asdict(size_limits(limits)),
            }
        )

    async def team(self, request: Request) -> Response:
        league, team = self._league, await self._tokens.team(request)

        def describe() -> Response:
            own = league.team(team)
            closes_at = own.deadline
            return api_answer(
                {
                    "team": team,
                    "closes_at": closes_at and iso(closes_at),
                    "closed": closes_at is not None and closes_at <= now(),
                    "extended": closes_at != league.closes_at,
                    "alias": own.alias,
                    "in_final": league.entry_in_final(team),
                    "grade": league.grade_of(team),
                    "upload_bytes": league.limits.upload_bytes,
                    "in_play": next((entry.id for entry in league.in_play() if entry.team == team), None),
                    "entries": [self._with_history(entry) for entry in league.entries_of(team)],
                }
            )

        return await in_thread(describe, self._readers)


def _named_in_query(request: Request) -> str:
    if "filename" not in request.query_params:
        raise Refusal(
            "malformed", "The upload has no name. Add ?filename=bot.py, or bot.zip, to the address."
        )
    return safe_filename(request.query_params["filename"])
