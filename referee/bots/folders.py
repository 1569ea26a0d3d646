"""From a folder, an archive or an upload to its snapshot."""

import contextlib
import re
import shutil
from pathlib import Path

from referee.bots import notes
from referee.bots.archives import archive_stem, extract, is_archive
from referee.bots.file_kinds import Listing
from referee.bots.languages import language_of
from referee.bots.layout import NothingToRun, find_layout, require_runnable
from referee.bots.size_limits import SizeLimits
from referee.bots.snapshots import keep_listing, list_bot, staging
from referee.errors import BadInput
from referee.text import printable

MAX_NESTING = 3  # archives, one inside another
# Releases up to 0.2 read the names in an old archive as one of these.
_EARLIER_ENCODINGS = "cp437 cp1252 cp850 cp866 cp932 euc_kr cp1251 gb2312 big5 gbk cp949 cp852 cp1250"

Copy = tuple[str, str | None]  # its hash, and the name in its bot.toml


def copy_archive(
    path: Path, run_folder: Path, limits: SizeLimits, *, depth: int = 1, earlier: str = ""
) -> Copy:
    """With `earlier`, an encoding for its names, it is unpacked as releases up to 0.2 did."""
    if depth > MAX_NESTING:
        raise BadInput(f"archives are nested more than {MAX_NESTING} deep. Pack the bot's folder just once.")
    with staging(run_folder) as unpacked, path.open("rb") as file:
        name = extract(file, unpacked, limits, earlier=earlier) or archive_stem(path.name)
        return _copy(
            list_bot(unpacked, limits, links_may_leave=False), name, run_folder, limits, depth, earlier
        )


def copy_folder(folder: Path, run_folder: Path, limits: SizeLimits, *, links_may_leave: bool) -> Copy:
    left_out: list[str] = []
    files = list_bot(folder, limits, links_may_leave=links_may_leave, left_out=left_out)
    notes.tell_left_out(left_out)
    return _copy(files, folder.name, run_folder, limits, 0, "")


def copy_upload(
    upload: Path, filename: str, run_folder: Path, limits: SizeLimits, wanted: str | None = None
) -> tuple[str, list[str]]:
    """A stored upload's snapshot: its hash, and the notes that `check` would have printed while making it.

    A single file becomes a folder that holds it. `wanted` is the hash that the upload had before.
    """
    with notes.collected() as records, staging(run_folder) as staged:
        file = Path(shutil.copyfile(upload, staged / filename))
        if not is_archive(filename):
            require_runnable(file)
            language = language_of(file)
            file.rename(file.with_name(language.stored_name(file) if language else filename))
            return copy_folder(staged, run_folder, limits, links_may_leave=False)[0], []
        for earlier in ("", *_EARLIER_ENCODINGS.split()):
            with contextlib.suppress(*([BadInput] if wanted else [])):
                sha256, _ = copy_archive(file, run_folder, limits, earlier=earlier)
                if wanted in (None, sha256):
                    return sha256, [record.getMessage() for record in records]
    raise BadInput("it no longer unpacks to the bot that it was.")


def _copy(files: Listing, name: str, run_folder: Path, limits: SizeLimits, depth: int, earlier: str) -> Copy:
    try:
        layout = find_layout(files)
    except NothingToRun:
        # Only now, as an archive beside a bot is that bot's data.
        archives = [name for name in files if is_archive(name)]
        if len(archives) != 1:
            raise
        try:
            return copy_archive(files[archives[0]], run_folder, limits, depth=depth + 1, earlier=earlier)
        except BadInput as error:
            raise BadInput(f"{printable(archives[0], 80)}: {error}") from None
    language, package = language_of(layout.entry), ""
    is_at_top = not layout.alone and "/" not in layout.top + layout.entry
    if language and is_at_top and language.needs_name(files[layout.entry], name):
        package = re.sub(r"\W", "_", name)[:60] + "/"
    return keep_listing({package + one: path for one, path in files.items()}, run_folder), layout.manifest(
        files
    ).name
