"""Entering the submissions in a course system's download."""

import contextlib
import hashlib
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from referee.bots.archives import extract, make_zip
from referee.bots.size_limits import SizeLimits
from referee.bots.snapshots import leads_inside, list_bot, sizes_of
from referee.errors import BadInput
from referee.league import store_sync, uploads
from referee.league.course.owners import Submission, find_submissions, rivals
from referee.league.entries import Entry, LeagueLimits
from referee.league.service import League

Outcome = Literal["new", "unchanged", "unmatched", "ambiguous", "refused"]


@dataclass(frozen=True)
class Imported:
    label: str
    outcome: Outcome
    team: str | None = None
    remark: str = ""
    entry: Entry | None = None  # if one was added


def import_download(league: League, download: Path, *, dry_run: bool = False) -> list[Imported]:
    """Enter each submission that fits one team, unless that team has sent it before."""
    teams = league.teams()
    if not teams:
        raise BadInput(
            f"The league has no teams yet. First: referee league invite {league.folder} --from FILE"
        )
    removed = {team.name for team in teams if team.removed}
    results = []
    with _unpacked(download) as folder:
        submissions = find_submissions(folder, teams)
        if not submissions:
            raise BadInput(f"{download} holds no submissions. Name the zip or folder that you downloaded.")
        contested = rivals(submissions)
        for submission in submissions:
            label, team = submission.label, next(iter(submission.teams), None)
            if team is None:
                results.append(Imported(label, "unmatched", remark="nobody in the roster fits it"))
            elif len(submission.teams) > 1:
                results.append(Imported(label, "ambiguous", remark=f"it fits {', '.join(submission.teams)}"))
            elif team in contested and not _are_copies(contested[team], folder, league.limits):
                remark = f"{len(contested[team])} submissions fit {team}"
                results.append(Imported(label, "ambiguous", remark=remark))
            elif team in removed:
                results.append(Imported(label, "refused", team, "the team was removed"))
            else:
                results.append(_enter(league, team, submission, folder, dry_run))
    if not dry_run:
        store_sync.refresh(league)
    return results


@contextlib.contextmanager
def _unpacked(download: Path) -> Iterator[Path]:
    if download.is_dir():
        yield download
        return
    if not download.is_file():
        raise BadInput(f"There is no {download}. Name the zip or folder that you downloaded.")
    with tempfile.TemporaryDirectory(prefix="referee-") as scratch:
        try:
            with download.open("rb") as file:
                extract(file, Path(scratch), SizeLimits(), many_bots=True)
        except BadInput as error:
            raise BadInput(f"{download}: {error} Or unpack it yourself, and name the folder.") from None
        yield Path(scratch)


def _enter(league: League, team: str, submission: Submission, download: Path, dry_run: bool) -> Imported:
    label, limits = submission.label, league.limits
    remark = "; ".join(["marked late"] * submission.late + submission.renamed)
    try:
        filename, data = _as_upload(submission, download, limits)
        sha256 = hashlib.sha256(data).hexdigest()
        # What came late through the server may have come in time through the course system.
        if same := [e for e in league.entries_of(team) if e.sha256 == sha256 and e.in_time]:
            return Imported(label, "unchanged", team, f"it is version {same[0].version}")
        if dry_run:
            uploads.inspect(uploads.safe_filename(filename), data, limits)
            return Imported(label, "new", team, remark)
        entry = league.receive(team, filename, data, imported=True, marked_late=submission.late)
    except BadInput as error:
        is_logged = any((event.team, event.text) == (team, str(error)) for event in league.events())
        if not dry_run and not is_logged:
            league.log_refusal(team, str(error))
        return Imported(label, "refused", team, str(error))
    return Imported(label, "new", team, remark, entry)


def _are_copies(submissions: list[Submission], download: Path, limits: LeagueLimits) -> bool:
    """Whether they are one group's work, repeated for each member."""
    try:
        is_shared = all(submission.is_shared for submission in submissions)
        return is_shared and len({_as_upload(one, download, limits) for one in submissions}) == 1
    except BadInput:
        return False


def _as_upload(submission: Submission, download: Path, limits: LeagueLimits) -> tuple[str, bytes]:
    """An upload's name and bytes. One file goes as it is; several are zipped, always the same way."""
    files, folder = submission.files, submission.folder
    if not all(leads_inside(path, download) for path in filter(None, [folder, *files.values()])):
        raise BadInput("It is a link that leads out of the download. Put the file itself there.")
    size_limits = uploads.size_limits(limits)
    if folder is not None:
        files = list_bot(folder, size_limits, links_may_leave=False)
    elif not all(path.is_file() for path in files.values()):
        raise BadInput("It is not a plain file.")
    if not files:
        raise BadInput("It holds no files, at most some text or a link. Ask for the bot's files.")
    size_limits.check(sizes_of(files))
    if len(files) == 1 and "/" not in (name := next(iter(files))):
        return name, files[name].read_bytes()
    return "bot.zip", make_zip(files)
