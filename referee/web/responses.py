"""Prepared responses, a bounded cache of them, and the headers that every response has."""

import gzip
import hashlib
import json
import re
from collections import OrderedDict
from collections.abc import Callable, Hashable, Mapping
from typing import Any, TypeVar
from urllib.parse import quote

import trio
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from referee.games.faults import blaming_games
from referee.web.pages import content_policy

T = TypeVar("T")

HTML = "text/html; charset=utf-8"
MOST_WAITING = 256  # requests in line for one cache's thread
LINGER_SECONDS = 5
SAFETY_HEADERS = {
    "content-security-policy": content_policy(on_disk=False),
    "x-content-type-options": "nosniff",
    "referrer-policy": "no-referrer",
    "cross-origin-resource-policy": "same-origin",
}


def accepts_gzip(accept_encoding: str) -> bool:
    """Whether this header allows gzip, and does not prefer the plain text. A bad weight counts as 0."""
    weights = {}
    for choice in accept_encoding.lower().replace(" ", "").replace("\t", "").split(","):
        coding, _, parameter = choice.partition(";")
        weight = re.fullmatch(r"q=([01](?:\.[0-9]*)?)", parameter or "q=1")
        weights[coding.removeprefix("x-")] = float(weight[1]) if weight else 0.0
    for_gzip = weights.get("gzip", weights.get("*", 0))
    return for_gzip > 0 and for_gzip >= weights.get("identity", 0)


class PreparedResponse:
    """A public response, compressed and tagged once for all its readers."""

    def __init__(self, content: str | bytes, media_type: str = HTML) -> None:
        self._plain = content.encode() if isinstance(content, str) else content
        self._gzipped = gzip.compress(self._plain, 3, mtime=0)
        self._media_type = media_type
        self._tag = f'W/"{hashlib.sha256(self._plain).hexdigest()[:24]}"'
        self.size = len(self._plain) + len(self._gzipped)

    def answer(self, request: Request) -> Response:
        headers = {"etag": self._tag, "cache-control": "no-cache", "vary": "accept-encoding"}
        if self._tag in request.headers.get("if-none-match", ""):
            return Response(status_code=304, headers=headers)
        if accepts_gzip(",".join(request.headers.getlist("accept-encoding"))):
            return Response(self._gzipped, 200, {**headers, "content-encoding": "gzip"}, self._media_type)
        return Response(self._plain, 200, headers, self._media_type)


class PageCache:
    """The pages used most lately. Others are made one at a time, so readers cost one core at most."""

    def __init__(self, most_bytes: int) -> None:
        self._most_bytes = most_bytes
        self._pages: OrderedDict[Hashable, PreparedResponse] = OrderedDict()
        self._turn = trio.Lock()
        self.size = 0

    async def get(
        self, key: Hashable, make: Callable[[], str | bytes], media_type: str = HTML
    ) -> PreparedResponse:
        if key not in self._pages:
            if self._turn.statistics().tasks_waiting >= MOST_WAITING:
                raise HTTPException(503, "The server is busy. Try again shortly.", {"retry-after": "5"})
            async with self._turn:
                if key not in self._pages:  # or someone ahead in line wanted the same
                    page = await in_thread(lambda: PreparedResponse(make(), media_type))
                    self._keep(key, page)
                    return page
                return self._pages[key]
        self._pages.move_to_end(key)
        return self._pages[key]

    def _keep(self, key: Hashable, page: PreparedResponse) -> None:
        self._pages[key] = page
        self.size += page.size
        while self.size > self._most_bytes:
            self.size -= self._pages.popitem(last=False)[1].size


async def in_thread(work: Callable[[], T], limiter: trio.CapacityLimiter | None = None) -> T:
    try:
        return await trio.to_thread.run_sync(work, abandon_on_cancel=True, limiter=limiter)
    except Exception as error:
        raise blaming_games(error) from error.__cause__


def api_answer(
    data: Mapping[str, Any], status: int = 200, headers: Mapping[str, str] | None = None
) -> Response:
    body = json.dumps({"schema": 1, **data})  # as ASCII, which even half a surrogate pair survives
    return Response(body, status, {"cache-control": "no-store", **(headers or {})}, "application/json")


def download(content: bytes, filename: str) -> Response:
    disposition = f"attachment; filename*=UTF-8''{quote(filename, safe='')}"
    headers = {"cache-control": "no-store", "content-disposition": disposition}
    return Response(content, 200, headers, "application/octet-stream")


def with_safety_headers(app: ASGIApp) -> ASGIApp:
    """Adds SAFETY_HEADERS, and lets a client that is still sending hear that it was refused.

    Closing a socket with unread data resets it, and the client may then never see the answer.
    So the answer goes out at once, and the rest of the request is thrown away for a short while.
    """

    async def wrapped_app(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await app(scope, receive, send)
        headers = Headers(scope=scope)
        unread = "transfer-encoding" in headers or headers.get("content-length", "0") != "0"

        async def watched_receive() -> Message:
            nonlocal unread
            message = await receive()
            unread = message.get("more_body", False)
            return message

        async def wrapped_send(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(
                    SAFETY_HEADERS | ({"connection": "close"} if unread else {})
                )
            elif unread and not message.get("more_body"):
                await send({**message, "more_body": True})
                with trio.move_on_after(LINGER_SECONDS):
                    while unread:
                        await watched_receive()
                message = {"type": "http.response.body"}
            await send(message)

        await app(scope, watched_receive, wrapped_send)

    return wrapped_app
