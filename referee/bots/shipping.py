"""Sending a bot to a machine that shares no files with this one."""

import io
from dataclasses import replace
from pathlib import Path

from referee.bots.archives import extract, make_zip
from referee.bots.size_limits import SizeLimits
from referee.bots.snapshots import (
    has_hash,
    keep_file,
    keep_folder,
    list_copy,
    saved_file,
    staging,
)
from referee.bots.spec import file_of, require_unchanged
from referee.errors import BadInput
from referee.records.entrant import Entrant


def pack(entrant: Entrant, run_folder: Path) -> bytes:
    """A zip of the file alone, or of the folder's copy. The same bot always gives the same bytes."""
    if entrant.kind == "command":
        raise BadInput(
            f"{entrant.name} is a command, which cannot be sent. Give its folder, with a bot.toml."
        )
    if entrant.kind == "folder":
        require_unchanged(entrant, run_folder)
        return make_zip(list_copy(run_folder / entrant.path))
    file = lone_file(entrant, run_folder)
    return make_zip({file.name.lstrip("."): file})


def unpack(data: bytes, entrant: Entrant, folder: Path, limits: SizeLimits | None = None) -> Entrant:
    """Keep what `pack` made under `folder`. The result is for `prepare(entrant, folder, ...)`."""
    folder = folder.absolute()
    with staging(folder) as staged:
        extract(io.BytesIO(data), staged, limits or SizeLimits(), exact=True)
        inside = list(staged.iterdir())
        if entrant.kind == "folder" and has_hash(staged, entrant.sha256):
            return replace(entrant, path=f"bots/{keep_folder(staged, folder)}")
        if entrant.kind in ("file", "sample") and len(inside) == 1 and inside[0].is_file():
            file = inside[0]
            if has_hash(file, entrant.sha256):
                copy = saved_file(folder, keep_file(file, folder), file.name)
                if entrant.kind == "sample":
                    return entrant
                return replace(entrant, kind="file", path=str(copy))
    raise BadInput(f"what arrived for {entrant.name} does not have its hash. Send it again.")


def lone_file(entrant: Entrant, run_folder: Path) -> Path:
    """A single file as it was when the run began: the saved copy, or else the unchanged original."""
    original = file_of(entrant, run_folder)
    if has_hash(copy := saved_file(run_folder, entrant.sha256, original.name), entrant.sha256):
        return copy
    require_unchanged(entrant, run_folder)
    return original
