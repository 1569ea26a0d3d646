"""A league's teams, entries and limits, as data."""

import datetime
from dataclasses import dataclass
from typing import Any, Literal

from referee.errors import BadInput
from referee.league.students import Student
from referee.records.entrant import Entrant
from referee.tools.check import Step

MEBIBYTE = 1024 * 1024
BETWEEN_MEMBERS = "; "  # in a group's row of a gradebook

Status = Literal["waiting", "checking", "passed", "failed"]
EventKind = Literal["act", "check", "refused", "backup"]
Reason = Literal["token", "closed", "size", "rate", "malformed"]
_HTTP_STATUS = {"token": 401, "closed": 403, "size": 413, "rate": 429, "malformed": 400}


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
    in_roster: bool  # it has students, or has had
    invited_as: str  # its name before any renaming
    students: list[Student]  # private
    alias: str | None  # what the public sees, while the league is anonymous
    deadline: datetime.datetime | None  # the league's closing time, or its extension if that is later
    extended_to: datetime.datetime | None

    @property
    def details(self) -> dict[str, str]:
        """The roster's other columns. Each has what the members share, or else each one's cell."""
        headings = dict.fromkeys(heading for student in self.students for heading in student.details)
        cells = {heading: [one.details.get(heading, "") for one in self.students] for heading in headings}
        return {
            key: its[0] if len(set(its)) == 1 else BETWEEN_MEMBERS.join(its) for key, its in cells.items()
        }


@dataclass(frozen=True, slots=True)
class Event:
    """A line of the league's log."""

    time: datetime.datetime
    kind: EventKind
    team: str | None  # None if it concerns the whole league
    text: str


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

    def receipt(self) -> "Receipt":
        shared: dict[str, Any] = {"schema": 1, "received": iso(self.received)}
        return Receipt(**{key: shared.get(key) or getattr(self, key) for key in Receipt.__dataclass_fields__})


@dataclass(frozen=True, slots=True)
class Receipt:
    """An entry as its own team may see it, and as the server sends it."""

    schema: int
    id: int
    team: str
    version: int
    status: Status
    delayed: bool
    received: str
    in_time: bool
    imported: bool
    filename: str
    size: int
    sha256: str
    steps: tuple[Step, ...]


def now() -> datetime.datetime:
    return datetime.datetime.now(datetime.UTC)


def iso(moment: datetime.datetime) -> str:
    return moment.astimezone(datetime.UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def in_words(moment: datetime.datetime) -> str:
    return moment.astimezone(datetime.UTC).strftime("%Y-%m-%d %H:%M:%S UTC")
