"""A league's teams, entries and limits, as data."""

import datetime
from dataclasses import asdict, dataclass
from typing import Any, Literal

from referee.errors import BadInput
from referee.records.entrant import Entrant

MEBIBYTE = 1024 * 1024

Status = Literal["waiting", "checking", "passed", "failed"]
EventKind = Literal["act", "upload", "check", "refused", "backup"]
Reason = Literal["token", "closed", "size", "rate", "malformed"]
_HTTP_STATUS: dict[Reason, int] = {"token": 401, "closed": 403, "size": 413, "rate": 429, "malformed": 400}


class Refusal(BadInput):
    """An upload that was not taken. Its text is fit to show to the team."""

    def __init__(self, reason: Reason, message: str, retry_after: int | None = None) -> None:
        super().__init__(message)
        self.reason = reason
        self.retry_after = retry_after  # seconds, for "rate"

    @property
    def http_status(self) -> int:
        return _HTTP_STATUS[self.reason]


@dataclass(frozen=True, slots=True)
class LeagueLimits:
    upload_bytes: int = 10 * MEBIBYTE
    unpacked_bytes: int = 50 * MEBIBYTE
    files: int = 1000
    uploads_per_hour: int = 20  # for each team, in any 60 minutes
    matches_per_bot: int = 200


@dataclass(frozen=True, slots=True)
class Team:
    name: str
    removed: bool
    invited_as: str  # its name before any renaming
    details: dict[str, str] | None  # the roster's other columns, which are private. None if in no roster
    alias: str | None  # what the public sees, while the league is anonymous
    deadline: datetime.datetime | None  # the league's closing time, or its extension if that is later
    extended_to: datetime.datetime | None


@dataclass(frozen=True, slots=True)
class Event:
    """A line of the league's log."""

    time: datetime.datetime
    kind: EventKind
    team: str | None  # None if it concerns the whole league
    text: str


@dataclass(frozen=True, slots=True)
class Step:
    """As in `referee check --format json`. `detail` may quote the bot or its compiler, on many lines."""

    number: int
    name: str
    status: Literal["pass", "fail", "skip"]
    detail: str = ""


@dataclass(frozen=True, slots=True)
class Entry:
    id: int  # once it has passed, also its id in the league's store
    team: str
    version: int  # counts the team's uploads, failed ones too
    status: Status
    received: datetime.datetime
    filename: str
    size: int
    sha256: str  # of the upload
    steps: tuple[Step, ...]
    upload: str  # relative to the league's folder
    bot_sha256: str | None  # of the folder that it unpacks to, once it has passed
    delayed: bool  # a fault of the host cut its last check short, so it waits for another
    precedence: int  # of a team's good entries that came in time, the one with the highest plays
    in_time: bool
    imported: bool  # from a course system's download
    marked_late: bool  # by that course system
    outdated: bool  # its verdict is from before the limits last changed
    limits_number: int  # how often the limits had changed when this was read
    alias: str | None  # its team's, while the league is anonymous

    @property
    def is_decided(self) -> bool:
        return self.status in ("passed", "failed") and not self.outdated

    @property
    def failure(self) -> Step | None:
        return next((step for step in self.steps if step.status == "fail"), None)

    def entrant(self) -> Entrant:
        """The entry as a bot. It is always a folder, so that no path ties it to this machine."""
        sha256 = self.bot_sha256
        assert sha256 is not None
        path = f"bots/{sha256}"
        return Entrant(
            self.id, self.team, "folder", self.filename, path, sha256, self.version, alias=self.alias
        )

    def to_json(self) -> dict[str, Any]:
        """What its own team may see."""
        return {
            "schema": 1,
            "id": self.id,
            "team": self.team,
            "version": self.version,
            "status": self.status,
            "delayed": self.delayed,
            "received": iso(self.received),
            "in_time": self.in_time,
            "filename": self.filename,
            "size": self.size,
            "sha256": self.sha256,
            "steps": [asdict(step) for step in self.steps],
        }


def now() -> datetime.datetime:
    return datetime.datetime.now(datetime.UTC)


def iso(moment: datetime.datetime) -> str:
    return moment.astimezone(datetime.UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def in_words(moment: datetime.datetime) -> str:
    return moment.astimezone(datetime.UTC).strftime("%Y-%m-%d %H:%M:%S UTC")
