"""Talking to a league's server. It belongs to a stranger, so what it says is capped and checked."""

import contextlib
import json
import os
import re
import ssl
import urllib.request
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import urlsplit

import msgspec

from referee import __version__
from referee.bots.size_limits import SizeLimits
from referee.errors import BadInput, HostFault
from referee.games import RuleError, find_game
from referee.league.entries import Refusal
from referee.records.settings import Limits, Settings
from referee.text import printable

if TYPE_CHECKING:
    import httpx

T = TypeVar("T")
MAX_ANSWER_BYTES = 4 * 1024 * 1024
_PAGES = ("/write-a-bot", "/team")  # where a student may have copied the address from


class NoAnswer(HostFault):
    """The request may have reached the server, but no answer came."""


class _Error(msgspec.Struct):
    error: str


class _League(msgspec.Struct):
    referee: str
    game: str
    rules: dict[str, Any]
    players: int
    limits: Limits
    sandbox: bool
    install: bool
    packages: list[str]  # that its Python has
    most: SizeLimits

    def __post_init__(self) -> None:
        if not all(0 <= (limit or 0) < 2**31 for limit in msgspec.to_builtins(self.limits).values()):
            raise ValueError("a limit is out of range")


def is_address(place: str) -> bool:
    return place.lower().startswith(("http://", "https://"))


def with_scheme(place: str) -> str:
    """Add the http:// that a browser would, unless a folder has this name. Never for a token's address."""
    is_host = re.match(
        r"(localhost|[\w-]+(\.[\w-]+)+|([\w.-]+|\[[\da-f:]+\]):\d+)(/|$)", place, re.IGNORECASE
    )
    return f"http://{place}" if is_host and not os.path.exists(place.partition("/")[0]) else place


class Server:
    def __init__(self, address: str, token: str | None = None) -> None:
        try:
            parts = urlsplit(address)
        except ValueError:
            raise BadInput(f"{printable(address)} is not an address. Write it as http://HOST:PORT.") from None
        path = parts.path.rstrip("/")
        path = path.rpartition("/")[0] if path.endswith(_PAGES) else path
        self.address = f"{parts.scheme}://{parts.netloc}{path}"
        self._headers = {"Accept-Encoding": "identity"} | (
            {"Authorization": f"Bearer {token}"} if token else {}
        )
        # Chosen here, as httpx would fail on a proxy that it cannot use even where that does not apply.
        proxies = {} if urllib.request.proxy_bypass(parts.netloc) else urllib.request.getproxies()
        proxy = proxies.get(parts.scheme) or proxies.get("all")
        self._proxy = proxy and (proxy if "://" in proxy else f"http://{proxy}")
        self._way = f"{self.address} through the proxy {proxy.rpartition('@')[2]}" if proxy else self.address

    def ask(self, method: str, path: str, expected: type[T], **request: Any) -> T:
        import httpx

        with httpx.Client(transport=self._transport(), headers=self._headers, timeout=60) as client:
            try:
                with client.stream(method, f"{self.address}/api/{path}", **request) as response:
                    body = _body_of(response)
            except (httpx.InvalidURL, httpx.UnsupportedProtocol, UnicodeError) as error:
                raise BadInput(
                    f"{self.address} is not an address ({error}). Write http://HOST:PORT."
                ) from None
            except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
                raise self._unreachable(error) from None
            except httpx.HTTPError as error:
                raise NoAnswer(f"No answer from {self._way} ({error or 'it timed out'}).") from None
            except Exception as error:
                if type(error).__module__.startswith("socksio"):  # which httpx lets through
                    raise self._unreachable(error) from None
                raise
        if response.is_success and (answer := _read(body, expected)) is not None:
            return answer
        refusal = _read(body, _Error)
        words = printable(self._refusal(response, refusal), 600)
        if refusal and response.status_code == 413:
            raise Refusal("size", words)
        raise (HostFault if response.is_server_error else BadInput)(words)

    def _transport(self) -> "httpx.HTTPTransport":
        import httpx
        import truststore

        proxy = self._proxy and self._proxy.replace("socks5h:", "socks5:", 1)
        try:
            return httpx.HTTPTransport(verify=truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT), proxy=proxy)
        except (ValueError, httpx.InvalidURL, ImportError) as error:
            cure = (
                "Run `pip install socksio`" if isinstance(error, ImportError) else "Use http:// or socks5://"
            )
            raise BadInput(
                f"Cannot reach {self._way}, as referee cannot use that kind of proxy. {cure}, "
                "or name the league's host in NO_PROXY."
            ) from None

    def _unreachable(self, error: Exception) -> HostFault:
        check = "the address and the proxy (ALL_PROXY, HTTP_PROXY)" if self._proxy else "the address"
        return HostFault(
            f"Cannot reach {self._way}: {printable(str(error), 200)}. Check {check}, or try later."
        )

    def _refusal(self, response: "httpx.Response", refusal: _Error | None) -> str:
        if response.has_redirect_location:  # not followed, as the token would go along
            target = printable(response.headers["location"].partition("/api/")[0], 200)
            return f"{self.address} has moved to {target}. If you trust that address, use it."
        if refusal:
            return refusal.error
        if response.status_code == 413:
            return (
                f"A proxy on the way to {self.address} refused the upload as too large (413). Make it "
                "smaller, or ask the organiser to raise the proxy's limit (in nginx, client_max_body_size)."
            )
        if response.status_code == 407:
            return "Your proxy wants a login (407). Give it in HTTP_PROXY, as http://USER:PASSWORD@HOST:PORT."
        advice = "The server may be down: try later." if response.is_server_error else "Check the address."
        return f"{self.address} answered {response.status_code}, not as a league does. {advice}"

    def settings(self, seed: str) -> tuple[Settings, _League, list[str]]:
        """The league's game, rules and limits, to play under here, and what differs here all the same."""
        answer = self.ask("GET", "league", _League)
        install = f"See how to install the league's own version: {self.address}/write-a-bot"
        settings = Settings(
            answer.game,
            answer.rules,
            answer.players,
            seed,
            answer.limits,
            sandbox=answer.sandbox,
            install=answer.install,
        )
        try:
            game = find_game(settings.game)(settings.rules)
            game.check_players(settings.players)
            game.deal(settings.players, seed, 1)
        except (RuleError, LookupError, TypeError, ValueError):
            game_name = printable(settings.game, 40)
            raise BadInput(f"This referee cannot play the league's game, {game_name}. {install}") from None
        if answer.referee == __version__:
            return settings, answer, []
        return settings, answer, [f"The league runs referee {printable(answer.referee, 40)}. {install}"]


def _body_of(response: "httpx.Response") -> bytes:
    body = bytearray()
    for chunk in response.iter_raw():
        body += chunk
        if len(body) > MAX_ANSWER_BYTES:
            return b""
    return bytes(body)


def _read(body: bytes, expected: type[T]) -> T | None:
    # Not by msgspec's parser, which refuses half a surrogate pair, as a bot's output may hold.
    with contextlib.suppress(ValueError, RecursionError, msgspec.ValidationError):
        return msgspec.convert(json.loads(body), expected)
    return None
