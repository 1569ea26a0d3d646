"""A team's side of an upload: packing a bot, sending it to a folder or a server, and awaiting its check."""

import difflib
import os
import shlex
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import trio

from referee.bots.archives import archive_stem, is_archive, list_archive, make_zip
from referee.bots.size_limits import SizeLimits, largest_files
from referee.bots.snapshots import list_copy
from referee.bots.spec import find_bot
from referee.bots.stored import sample_path
from referee.bots.syntax import parse_spec
from referee.errors import BadInput, HostFault
from referee.league import names
from referee.league.checking import check_entry
from referee.league.client import NoAnswer, Server
from referee.league.entries import Receipt, Refusal, Team
from referee.league.service import League
from referee.store.folders import is_being_written
from referee.text import printable

POLL_SECONDS = 0.25
SLOWEST_POLL_SECONDS = 2.0
OUTAGE_SECONDS = 60  # long enough for a server to be restarted
# Far past any league's limits, but short of filling the memory after a slip such as `submit ~`.
MAX_PACKED = SizeLimits(unpacked_bytes=2 << 30)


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
        file = sample_path(bot.path) if bot.kind == "sample" else Path(scratch, bot.path)
        return Upload(file.name, file.read_bytes(), spec.name or bot.name)


def send(upload: Upload, league: "LocalLeague | RemoteLeague") -> Receipt:
    """Send an upload. If it is too large, name its largest files, as the league refuses it unread."""
    try:
        return league.send(upload)
    except Refusal as error:
        if error.reason != "size" or not is_archive(upload.filename):
            raise
        try:
            largest = largest_files(list_archive(upload.data, MAX_PACKED))
        except BadInput:
            raise error from None
        raise BadInput(f"{str(error).replace(largest, '')} {largest}".strip()) from None


class LocalLeague:
    """A league's folder. Whoever can write there is its organiser, and needs no token."""

    def __init__(self, folder: Path, token: str | None, name: str | None, say: Callable[[str], None]) -> None:
        self._league = League(folder)
        self._team = self._league.require_team(token) if token else name
        self._is_organiser = not token
        self._say = say
        if token and name not in (None, self._team):
            raise BadInput(f"That token is for {self._team}. Leave out --name, or --token.")

    def send(self, upload: Upload) -> Receipt:
        league, team = self._league, names.team_name(upload.name if self._team is None else self._team)
        known = league.find_team(team)
        team, teams = known.name if known else team, league.teams()
        is_outsider = not known and any(one.in_roster for one in teams)
        if is_outsider:
            self._refuse_a_typing_error(team, teams)
        league.remove_unfinished_uploads()
        try:
            self._entry = league.receive(team, upload.filename, upload.data, may_be_new=self._is_organiser)
        except Refusal as refusal:
            if known:
                league.log_refusal(team, str(refusal))
            raise
        if is_outsider:
            self._say(f"{team} is not in the roster, so a new team of that name was added.")
        return self._entry.receipt()

    def _refuse_a_typing_error(self, name: str, teams: list[Team]) -> None:
        """Raise if the name is close to a team's, or to a cell in a team's row of the roster."""
        by_name = {text.casefold(): team.name for team in teams for text in (team.invited_as, team.name)}
        by_cell = {
            cell.casefold(): team.name
            for team in teams
            for one in team.students
            for cell in one.details.values()
        }
        for owners, likeness in ((by_name, 0.65), (by_cell, 0.9)):
            if near := difflib.get_close_matches(name.casefold(), owners, 1, likeness):
                raise BadInput(
                    f'The league has no team "{name}". Did you mean {owners[near[0]]}? To add a team that is '
                    f"not in the roster: referee league invite {self._league.folder} {shlex.quote(name)}"
                )

    def verdict(self) -> Receipt:
        league, entry = self._league, self._entry
        while not entry.is_decided and not entry.delayed and is_being_written(league.folder):
            time.sleep(POLL_SECONDS)
            entry = league.entry(entry.id) or entry
            if league.team(entry.team).removed:
                raise BadInput(f"{entry.team} has been removed, so its entry will not be checked.")
        if not entry.is_decided:
            try:
                entry = trio.run(check_entry, league, entry)
            except HostFault as error:
                raise HostFault(f"The entry is kept, but could not be checked yet: {error}") from None
        return entry.receipt()


class RemoteLeague:
    """A league's server."""

    def __init__(self, address: str, token: str | None) -> None:
        if not token:
            raise BadInput("A server needs your team's token. Pass --token, or set REFEREE_TOKEN.")
        if not (token.isascii() and token.isprintable()):
            raise BadInput("That token has a character that no token has. Copy it again.")
        self._server = Server(address, token)

    def send(self, upload: Upload) -> Receipt:
        query = {"filename": upload.filename}
        try:
            self._receipt = self._server.ask("POST", "entries", Receipt, params=query, content=upload.data)
        except NoAnswer as error:
            raise HostFault(
                f"{error} The entry may not have arrived: submit it again. If this happens each time, a "
                "proxy may be refusing so large an upload."
            ) from None
        return self._receipt

    def verdict(self) -> Receipt:
        receipt, pause, heard_at = self._receipt, POLL_SECONDS, time.monotonic()
        later = f"The entry is kept. See its check later at {self._server.address}"
        while receipt.status not in ("passed", "failed"):
            if receipt.delayed:
                raise HostFault(
                    "The league's machine could not check the entry, and will try again. It may lack "
                    f"your bot's language: ask its organiser. {later}"
                )
            time.sleep(pause)
            pause = min(1.2 * pause, SLOWEST_POLL_SECONDS)
            try:
                receipt = self._server.ask("GET", f"entries/{receipt.id}", Receipt)
                heard_at = time.monotonic()
            except HostFault:
                if time.monotonic() - heard_at > OUTAGE_SECONDS:
                    raise HostFault(f"The server has stopped answering. {later}") from None
        return receipt
