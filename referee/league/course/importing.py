"""Entering the submissions in a course system's download."""

import contextlib
import hashlib
import random
import shutil
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from referee.bots.archives import extract, make_zip
from referee.bots.file_kinds import leads_inside
from referee.bots.size_limits import SizeLimits
from referee.bots.snapshots import list_bot, sizes_of
from referee.errors import BadInput, suggest
from referee.league import uploads
from referee.league.course.owners import Owners, Submission
from referee.league.entries import LeagueLimits
from referee.league.service import League
from referee.system.locks import file_lock
from referee.text import command_for, printable

Outcome = Literal["new", "unchanged", "left out", "conflict", "unmatched", "ambiguous", "refused"]


@dataclass(frozen=True)
class Imported:
    label: str
    outcome: Outcome
    team: str | None = None
    remark: str = ""

    @property
    def needs_attention(self) -> bool:
        return self.outcome not in ("new", "unchanged", "left out")


def import_download(
    league: League, download: Path, assigned: Mapping[str, str], *, dry_run: bool = False
) -> list[Imported]:
    """Enter each submission that fits one team, or is `assigned` to one by its label, if it is new."""
    teams = league.teams()
    if not teams:
        raise BadInput(
            f"The league has no teams yet. First: referee league invite {league.folder} --from FILE"
        )
    removed = {team.name for team in teams if team.removed}
    with _unpacked(download, league.folder / "import") as folder:
        submissions = {one.label: one for one in Owners(teams).submissions(folder)}
        if not submissions:
            raise BadInput(f"{download} holds no submissions. Name the zip or folder that you downloaded.")
        for label, given in assigned.items():
            if label not in submissions:
                raise BadInput(printable(f'{download} has no "{label}". {suggest(label, submissions)}', 500))
            submissions[label].teams, submissions[label].doubt = [league.team(given).name], ""
        claims = defaultdict(list)
        for one in submissions.values():
            if len(one.teams) == 1 and not one.doubt:
                claims[one.teams[0]].append(one)

        def handle(one: Submission) -> Imported:
            if len(one.teams) != 1 or one.doubt:
                fits = f"it fits {', '.join(one.teams)}" if one.teams else "nobody in the roster fits it"
                return Imported(one.label, "ambiguous" if one.teams else "unmatched", None, one.doubt or fits)
            team = one.teams[0]
            rivals = [its for its in claims[team] if its.label in assigned] or claims[team]
            if team in removed or one not in rivals:
                why = "the team was removed" if team in removed else "you assigned other work to the team"
                return Imported(one.label, "left out", team, why)
            if rivals[1:] and not _are_copies(rivals, folder, league.limits):
                return Imported(one.label, "ambiguous", remark=f"{len(rivals)} submissions fit {team}")
            return _enter(league, one, folder, download.stat().st_mtime, dry_run=dry_run)

        # A download is in order of names, and the order in which bots join the table is public.
        results = [handle(one) for one in random.sample(list(submissions.values()), len(submissions))]
    return sorted(results, key=lambda result: (result.needs_attention, result.label))


@contextlib.contextmanager
def _unpacked(download: Path, scratch: Path) -> Iterator[Path]:
    """One import at a time. It unpacks inside the league, which is private, in case it is killed."""
    if not download.exists():
        raise BadInput(f"There is no {download}. Name the zip or folder that you downloaded.")
    with file_lock(scratch.with_suffix(".lock")):
        shutil.rmtree(scratch, ignore_errors=True)
        try:
            if not download.is_dir():
                try:
                    with download.open("rb") as file:
                        extract(file, scratch, SizeLimits(), many_bots=True)
                except BadInput as error:
                    raise BadInput(
                        f"{download}: {error} Or unpack it yourself, and name the folder."
                    ) from None
            yield download if download.is_dir() else scratch
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


def _enter(league: League, one: Submission, download: Path, downloaded: float, *, dry_run: bool) -> Imported:
    label, team, limits = one.label, one.teams[0], league.limits
    entries = league.entries_of(team)
    version = len(entries) + 1
    try:
        filename, data = _as_upload(one, download, limits)
        sha256 = hashlib.sha256(data).hexdigest()
        # What came late through the server may have come in time through the course system.
        if same := [entry for entry in entries if entry.sha256 == sha256 and entry.in_time]:
            is_below = same[0].precedence < max(entry.precedence for entry in entries)
            return Imported(
                label,
                "unchanged",
                team,
                f"it is version {same[0].version}" + ", and another ranks above it" * is_below,
            )
        if dry_run:
            uploads.inspect(uploads.safe_filename(filename), data, limits)
        else:
            version = league.receive(
                team, filename, data, downloaded=downloaded, marked_late=one.late
            ).version
    except BadInput as error:
        is_logged = any((event.team, event.text) == (team, str(error)) for event in league.events())
        if not dry_run and not is_logged:
            league.log_refusal(team, str(error))
        return Imported(label, "refused", team, str(error))
    if newer := league.newer_version(team, downloaded):
        use = command_for("league", Path("use"), league.folder, team, version)
        return Imported(
            label, "conflict", team, f"version {newer} may be newer, and stays. To change that: {use}"
        )
    return Imported(label, "new", team, "; ".join(["marked late"] * one.late + one.renamed))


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
