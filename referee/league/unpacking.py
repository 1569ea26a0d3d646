"""From an upload to the hashed folder that is built and run."""

import contextlib
from pathlib import Path

from referee.bots.build.cache import use_cache_of
from referee.bots.folders import copy_upload
from referee.bots.snapshots import copy_snapshot, has_hash, keep_folder, staging
from referee.errors import BadInput, HostFault
from referee.league.entries import Entry
from referee.league.register import Register
from referee.league.uploads import size_limits
from referee.system.isolation import call_isolated


def unpack(league: Register, entry: Entry, folder: Path) -> tuple[str, list[str]]:
    """Put an entry into `folder`/bots/<hash>. Returns the hash, and notes for the team.

    One that has passed a check keeps its hash and its packages' versions. A BadInput is worded for the team.
    """
    if entry.bot_sha256 and copy_snapshot(league.folder, entry.bot_sha256, folder):
        return entry.bot_sha256, []
    upload = league.upload_path(entry)
    if not has_hash(upload, entry.sha256):
        raise BadInput("The league's copy of this upload is lost or damaged. Submit it again.")
    with staging(folder.absolute()) as scratch:
        try:
            limits, wanted = size_limits(league.limits), entry.bot_sha256
            sha256, notes = call_isolated(copy_upload, upload, entry.filename, scratch, limits, wanted)
        except BadInput as error:
            raise BadInput(f"{entry.filename}: {error}") from None
        return keep_folder(scratch / "bots" / sha256, folder), notes


def provide(league: Register, entry: Entry, folder: Path) -> None:
    """Make sure that `folder` (the league's own, or its final's) has a true copy of a good entry."""
    use_cache_of(league.folder, folder)
    entrant = entry.entrant()
    with contextlib.suppress(BadInput):
        if (
            has_hash(folder / entrant.path, entrant.sha256)
            or unpack(league, entry, folder)[0] == entrant.sha256
        ):
            return
    raise HostFault(
        f"Both copies of version {entry.version} of {entry.team} are lost or damaged. Restore "
        f"{league.upload_path(entry)} from a backup, have the team submit again, or remove it."
    )
