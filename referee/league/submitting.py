"""A team's side of an upload: packing a bot, sending it to a folder or a server, and awaiting its check."""

import json
import os
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

import trio

from referee.errors import BadInput, HostFault
from referee.league import store_sync
from referee.league.checking import check_entry
from referee.league.registry import League
from referee.sources.archives import archive_stem, is_archive, make_zip
from referee.sources.copies import list_copy
from referee.sources.size_limits import SizeLimits
from referee.sources.spec import find_bot, sample_path
from referee.sources.syntax import parse_spec
from referee.store.reader import Store
from referee.text import printable

if TYPE_CHECKING:
    import httpx

Receipt = dict[str, Any]  # an entry, as JSON
POLL_SECONDS = 0.25
SLOWEST_POLL_SECONDS = 2.0
OUTAGE_SECONDS = 60  # long enough for a server to be restarted
MAX_ANSWER_BYTES = 1024 * 1024
# Far past any league's limits, but short of filling the memory after a slip such as `submit ~`.
MAX_PACKED = SizeLimits(unpacked_bytes=2 << 30)
_RECEIPT = {"id": int, "team": str, "version": int, "status": str, "received": str, "steps": list}
_STEP = {"number": int, "name": str, "status": str, "detail": str}


@dataclass(frozen=True)
class Upload:
    filename: str
    data: bytes
    name: str  # what the bot would be called in a run


def pack(text: str) -> Upload:
    spec = parse_spec(text)
    if spec.variables:
        key, value = spec.variables[0]
        raise BadInput(
            f"{printable(text, 200)}: an entry has no variables. Make them the bot's defaults, or set "
            f'them in its bot.toml, as in run = "env {key}={printable(value, 40)} ./bot".'
        )
    path = Path(os.path.expanduser(spec.bot))
    if is_archive(path.name) and path.is_file() and os.access(path, os.R_OK):
        MAX_PACKED.check({path.name: path.stat().st_size})
        return Upload(path.name, path.read_bytes(), spec.name or archive_stem(path.name))
    with tempfile.TemporaryDirectory(prefix="referee-") as scratch:
        bot = find_bot(spec.bot, Path(scratch), portable=True, limits=MAX_PACKED)
        if bot.kind == "folder":
            assert bot.place is not None
            data = make_zip(list_copy(Path(scratch, bot.path)))
            return Upload(f"{bot.place.name.removesuffix('.zip')}.zip", data, spec.name or bot.name)
        file = sample_path(bot.path) if bot.kind == "sample" else Path(bot.path)
        return Upload(file.name, file.read_bytes(), spec.name or bot.name)


def is_address(place: str) -> bool:
    return place.lower().startswith(("http://", "https://"))


def is_settled(receipt: Receipt) -> bool:
    return receipt["status"] in ("passed", "failed")


class LocalLeague:
    """A league's folder. Whoever can write there is its organiser, and needs no token."""

    def __init__(self, folder: Path, token: str | None, name: str | None) -> None:
        self._league = League(folder)
        self._team = self._league.require_team(token) if token else name
        self._is_organiser = not token
        if token and name not in (None, self._team):
            raise BadInput(f"That token is for {self._team}. Leave out --name, or --token.")

    def send(self, upload: Upload) -> Receipt:
        team = upload.name if self._team is None else self._team
        self._entry = self._league.receive(team, upload.filename, upload.data, may_be_new=self._is_organiser)
        return self._entry.to_json()

    def verdict(self) -> Receipt:
        league, entry = self._league, self._entry
        while not entry.is_decided and not entry.delayed and store_sync.is_hosted(league.folder):
            time.sleep(POLL_SECONDS)
            if entry.team not in [team.name for team in league.teams() if not team.removed]:
                raise BadInput(f"{entry.team} has been removed, so its entry will not be checked.")
            entry = league.entry(entry.id) or entry
        if not entry.is_decided:
            with Store(league.folder) as store:
                settings = store.settings
            try:
                entry = trio.run(check_entry, league, settings, entry)
            except HostFault as error:
                raise HostFault(f"The entry is kept, but could not be checked yet: {error}") from None
        store_sync.refresh(league)
        return entry.to_json()


class RemoteLeague:
    """A league's server. It belongs to a stranger, so what it says is capped and checked."""

    def __init__(self, address: str, token: str | None) -> None:
        if not token:
            raise BadInput("A server needs your team's token. Pass --token, or set REFEREE_TOKEN.")
        if not (token.isascii() and token.isprintable()):
            raise BadInput("That token has a character that no token has. Copy it again.")
        try:
            parts = urlsplit(address)
        except ValueError:
            raise BadInput(f"{printable(address)} is not an address. Write it as http://HOST:PORT.") from None
        self._address = f"{parts.scheme}://{parts.netloc}{parts.path.rstrip('/')}"
        self._headers = {"Authorization": f"Bearer {token}", "Accept-Encoding": "identity"}

    def send(self, upload: Upload) -> Receipt:
        import httpx

        try:
            self._receipt = self._ask("POST", "", params={"filename": upload.filename}, content=upload.data)
        except (httpx.InvalidURL, httpx.UnsupportedProtocol, UnicodeError) as error:
            raise BadInput(f"{self._address} is not an address ({error}). Write http://HOST:PORT.") from None
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            raise HostFault(
                f"Cannot reach {self._address}: {error}. Check the address, or try later."
            ) from None
        except httpx.HTTPError as error:
            raise HostFault(
                f"{self._address} gave no receipt ({error or 'no answer'}), so the entry may not have "
                "arrived. Submit it again."
            ) from None
        return self._receipt

    def verdict(self) -> Receipt:
        import httpx

        receipt, pause, heard_at = self._receipt, POLL_SECONDS, time.monotonic()
        later = f"The entry is kept. See its check later at {self._address}"
        while not is_settled(receipt):
            if receipt.get("delayed"):
                raise HostFault(
                    "The league's machine could not check the entry, and will try again. It may lack "
                    f"your bot's language: ask its organiser. {later}"
                )
            time.sleep(pause)
            pause = min(1.2 * pause, SLOWEST_POLL_SECONDS)
            try:
                receipt, heard_at = self._ask("GET", f"/{receipt['id']}"), time.monotonic()
            except (httpx.HTTPError, HostFault):
                if time.monotonic() - heard_at > OUTAGE_SECONDS:
                    raise HostFault(f"The server has stopped answering. {later}") from None
        return receipt

    def _ask(self, method: str, path: str, **request: Any) -> Receipt:
        import httpx

        address = f"{self._address}/api/entries{path}"
        with httpx.stream(method, address, headers=self._headers, timeout=60, **request) as response:
            answer = _json_of(response)
        if response.is_success and _fits(answer, _RECEIPT) and all(_fits(s, _STEP) for s in answer["steps"]):
            return answer
        if response.has_redirect_location:  # not followed, as the token would go along
            target = printable(response.headers["location"].partition("/api/entries")[0], 200)
            raise BadInput(f"{self._address} has moved to {target}. If you trust that, pass it as --to.")
        words = answer.get("error")
        if not isinstance(words, str):
            words = (
                f"{self._address} answered {response.status_code}, not as a league does. Check the address."
            )
        raise (HostFault if response.is_server_error else BadInput)(printable(words, 600))


def _json_of(response: "httpx.Response") -> dict[str, Any]:
    body = bytearray()
    for chunk in response.iter_raw():
        body += chunk
        if len(body) > MAX_ANSWER_BYTES:
            return {}
    try:
        answer = json.loads(body)
    except (ValueError, RecursionError):
        return {}
    return answer if isinstance(answer, dict) else {}


def _fits(data: object, shape: dict[str, type]) -> bool:
    return isinstance(data, dict) and all(isinstance(data.get(key), kind) for key, kind in shape.items())
