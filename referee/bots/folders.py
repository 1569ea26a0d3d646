"""From a folder or an archive to the run's hashed copy of it."""

import logging.handlers
import re
import shutil
from pathlib import Path

from referee.bots.archives import archive_stem, extract, is_archive
from referee.bots.file_kinds import source_text
from referee.bots.languages import java_file_name
from referee.bots.layout import Layout, NothingToRun, find_layout, require_runnable
from referee.bots.python_files import imports_from
from referee.bots.size_limits import SizeLimits
from referee.bots.snapshots import Listing, copy_listing, keep_folder, list_bot, staging
from referee.errors import BadInput
from referee.text import printable

MAX_NESTING = 3  # archives, one inside another


def copy_archive(
    path: Path, run_folder: Path, limits: SizeLimits, *, depth: int = 1
) -> tuple[str, str | None]:
    """The copy's hash, and the name in its bot.toml."""
    if depth > MAX_NESTING:
        raise BadInput(f"archives are nested more than {MAX_NESTING} deep. Pack the bot's folder just once.")
    with staging(run_folder) as unpacked, path.open("rb") as file:
        name = extract(file, unpacked, limits) or archive_stem(path.name)
        return _copy(list_bot(unpacked, limits, links_may_leave=False), name, run_folder, limits, depth)


def copy_folder(
    folder: Path, run_folder: Path, limits: SizeLimits, *, links_may_leave: bool
) -> tuple[str, str | None]:
    """The copy's hash, and the name in its bot.toml."""
    return _copy(
        list_bot(folder, limits, links_may_leave=links_may_leave), folder.name, run_folder, limits, 0
    )


def copy_upload(upload: Path, filename: str, run_folder: Path, limits: SizeLimits) -> tuple[str, list[str]]:
    """A stored upload's copy: its hash, and the notes that a command would have printed while making it.

    A single file becomes a folder that holds it.
    """
    log, notes = logging.getLogger(__package__), logging.handlers.BufferingHandler(capacity=100)
    log.addHandler(notes)
    try:
        with staging(run_folder) as staged:
            file = Path(shutil.copyfile(upload, staged / filename))
            if is_archive(filename):
                sha256, _ = copy_archive(file, run_folder, limits)
            else:
                require_runnable(file)
                if file.suffix == ".java":
                    file.rename(file.with_name(java_file_name(file)))
                sha256, _ = copy_folder(staged, run_folder, limits, links_may_leave=False)
    finally:
        log.removeHandler(notes)
    return sha256, [note.getMessage() for note in notes.buffer]


def _copy(
    files: Listing, name: str, run_folder: Path, limits: SizeLimits, depth: int
) -> tuple[str, str | None]:
    try:
        layout = find_layout(files)
    except NothingToRun:
        # Only now, as an archive beside a bot is that bot's data.
        archives = [name for name in files if is_archive(name)]
        if len(archives) != 1:
            raise
        try:
            return copy_archive(files[archives[0]], run_folder, limits, depth=depth + 1)
        except BadInput as error:
            raise BadInput(f"{printable(archives[0], 80)}: {error}") from None
    with staging(run_folder) as staged:
        package = re.sub(r"\W", "_", name)[:60] if _is_package(layout, files, name) else ""
        copy_listing(files, staged / package)
        return keep_folder(staged, run_folder), layout.manifest(files).name


def _is_package(layout: Layout, files: Listing, name: str) -> bool:
    """Whether the folder is itself a Python package, whose name the copy must therefore keep."""
    if layout.top or "/" in layout.entry or not layout.entry.endswith(".py"):
        return False
    entry = files[layout.entry]
    text = source_text(entry)
    return bool(re.search(r"^from \.", text, re.MULTILINE)) or imports_from(text, entry.parent, name)
