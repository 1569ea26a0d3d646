"""Sending a bot to a machine that shares no files with this one."""

import io
from dataclasses import replace
from pathlib import Path

from referee.bots import snapshots
from referee.bots.archives import extract, make_zip
from referee.bots.size_limits import SizeLimits
from referee.bots.snapshots import has_hash, keep_file, versions_of
from referee.bots.stored import files_of, pinned_files
from referee.errors import BadInput
from referee.records.entrant import Entrant


def pack(entrant: Entrant, run_folder: Path) -> bytes:
    """A zip of the bot and its packages' versions. The same bot always gives the same bytes."""
    if entrant.kind == "command" or len(pinned_files(entrant, run_folder)) > 1:
        raise BadInput(
            f"{entrant.name} runs in place, so it cannot be sent. Start a new run with its folder."
        )
    files = {f"bot/{name}": path for name, path in files_of(entrant, run_folder).items()}
    versions = versions_of(run_folder / "bots" / entrant.sha256)
    return make_zip(files | ({"bot.versions": versions} if versions.exists() else {}))


def unpack(data: bytes, entrant: Entrant, folder: Path, limits: SizeLimits | None = None) -> Entrant:
    """Keep what `pack` made under `folder`. The result is for `prepare(entrant, folder, ...)`."""
    folder, sha256 = folder.absolute(), entrant.sha256
    with snapshots.staging(folder) as staged:
        extract(io.BytesIO(data), staged, limits or SizeLimits(), exact=True)
        bot = staged / "bot" if entrant.kind == "folder" else next(staged.glob("bot/*"), staged)
        if bot.is_dir() != (entrant.kind == "folder") or not has_hash(bot, sha256):
            raise BadInput(f"what arrived for {entrant.name} does not have its hash. Send it again.")
        if (versions := staged / "bot.versions").exists():
            versions.replace(versions_of(folder / "bots" / sha256))
        if entrant.kind == "folder":
            return replace(entrant, path=f"bots/{snapshots.keep_folder(bot, folder)}")
        path = f"bots/{keep_file(bot, folder)}/{bot.name}"
        return entrant if entrant.kind == "sample" else replace(entrant, path=path)


def lone_file(entrant: Entrant, run_folder: Path) -> Path:
    return next(iter(files_of(entrant, run_folder).values()))
