"""From an upload to the hashed folder that is built and run."""

from pathlib import Path

from referee.bots.folders import copy_upload
from referee.bots.snapshots import copy_listing, has_hash, keep_folder, list_copy, staging
from referee.errors import BadInput, HostFault
from referee.league.entries import Entry
from referee.league.register import Register
from referee.league.uploads import size_limits
from referee.system.isolation import call_isolated


def unpack(league: Register, entry: Entry, folder: Path) -> tuple[str, list[str]]:
    """Unpack an entry into `folder`/bots/<hash>. Returns the hash, and notes for the team.

    A BadInput is worded for the team too.
    """
    upload = league.upload_path(entry)
    if not has_hash(upload, entry.sha256):
        raise BadInput("The league's copy of this upload is lost or damaged. Submit it again.")
    with staging(folder.absolute()) as scratch:
        try:
            limits = size_limits(league.limits)
            sha256, notes = call_isolated(copy_upload, upload, entry.filename, scratch, limits)
        except BadInput as error:
            raise BadInput(f"{entry.filename}: {error}") from None
        return keep_folder(scratch / "bots" / sha256, folder), notes


def provide(league: Register, entry: Entry, folder: Path) -> None:
    """Make sure that `folder` (the league's own, or its final's) has a true copy of a good entry."""
    entrant = entry.entrant()
    if has_hash(folder / entrant.path, entrant.sha256):
        return
    if has_hash(league.folder / entrant.path, entrant.sha256):
        with staging(folder) as staged:
            copy_listing(list_copy(league.folder / entrant.path), staged)
            keep_folder(staged, folder)
        return
    try:
        restored, _ = unpack(league, entry, folder)
    except BadInput:
        restored = None
    if restored != entrant.sha256:
        raise HostFault(
            f"Both copies of version {entry.version} of {entry.team} are lost or damaged. Restore "
            f"{league.upload_path(entry)} from a backup, have the team submit again, or remove it."
        )
