"""From an upload to the hashed folder that is built and run."""

import shutil
from pathlib import Path

from referee.errors import BadInput, HostFault
from referee.league.entries import Entry
from referee.league.registry import League
from referee.league.uploads import is_zip
from referee.sources.copies import SizeLimits, has_hash, keep_folder, staging
from referee.sources.languages import java_file_name, require_runnable
from referee.sources.spec import resolve_bots


def unpack(league: League, entry: Entry, folder: Path) -> str:
    """Into `folder`/bots/<hash>. Gives the hash, or raises BadInput with words for the team."""
    upload = league.upload_path(entry)
    if not has_hash(upload, entry.sha256):
        raise BadInput("The league's copy of this upload is lost or damaged. Submit it again.")
    limits = SizeLimits(league.limits.unpacked_bytes, league.limits.files)
    with staging(folder.absolute()) as scratch:
        file = scratch / "sent" / entry.filename
        file.parent.mkdir()
        shutil.copyfile(upload, file)
        bot = file if is_zip(entry.filename) else file.parent
        try:
            if bot != file:
                require_runnable(file)
                if file.suffix == ".java":
                    file.rename(file.with_name(java_file_name(file)))
            (found,) = resolve_bots([str(bot)], scratch, portable=True, limits=limits)
        except BadInput as error:
            raise BadInput(f"{entry.filename}: {str(error).removeprefix(f'{bot}: ')}") from None
        return keep_folder(scratch / found.path, folder)


def provide(league: League, entry: Entry, folder: Path) -> None:
    """See that `folder` (the league's own, or its final's) has a true copy of a good entry."""
    entrant = entry.entrant()
    if has_hash(folder / entrant.path, entrant.sha256):
        return
    if has_hash(league.folder / entrant.path, entrant.sha256):
        with staging(folder) as staged:
            shutil.copytree(league.folder / entrant.path, staged, dirs_exist_ok=True)
            keep_folder(staged, folder)
        return
    try:
        restored = unpack(league, entry, folder)
    except BadInput:
        restored = None
    if restored != entrant.sha256:
        raise HostFault(
            f"Both copies of version {entry.version} of {entry.team} are lost or damaged. Restore "
            f"{league.upload_path(entry)} from a backup, have the team submit again, or remove it."
        )
