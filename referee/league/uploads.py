"""An upload: the quick look before its receipt, putting it safely on disk, and unpacking it."""

import contextlib
import re
import secrets
import unicodedata
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from referee.bots.archives import is_archive, list_archive
from referee.bots.build.cache import use_cache_of
from referee.bots.folders import copy_upload
from referee.bots.size_limits import SizeLimits, TooLarge
from referee.bots.snapshots import copy_snapshot, has_hash, keep_folder, staging
from referee.errors import BadInput, HostFault, RefereeError
from referee.league.entries import MEBIBYTE, Entry, LeagueLimits, Refusal
from referee.system.files import DRAFT_SUFFIX, atomic_write
from referee.system.isolation import TooCostly, call_isolated
from referee.system.locks import LockHeld, file_lock
from referee.text import printable

if TYPE_CHECKING:
    from referee.league.register import Register

UPLOADS = "uploads"
MAX_FILENAME_BYTES = 150
_UNFINISHED = ".unfinished"


def mebibytes(size: int) -> str:
    return f"{-(-size * 10 // MEBIBYTE) / 10:,g} MiB"  # rounded up, so that too large never looks equal


def safe_filename(given: str) -> str:
    """A name that is safe as a path and as an argument. Its ending is kept, as that gives the language."""
    name = unicodedata.normalize("NFC", re.split(r"[/\\]", given)[-1])
    name = re.sub(r"[^\w.+-]", "_", name).lstrip(".-")
    if not name or len(name.encode()) > MAX_FILENAME_BYTES:
        raise Refusal(
            "malformed", f'"{printable(given, 60)}" is no name for an upload. Try bot.py or bot.zip.'
        )
    return name


def size_limits(limits: LeagueLimits) -> SizeLimits:
    return SizeLimits(limits.unpacked_bytes, limits.files)


def require_small(size: int, limits: LeagueLimits) -> None:
    if size > limits.upload_bytes:
        raise Refusal(
            "size",
            f"The upload is over this league's limit of {mebibytes(limits.upload_bytes)}. "
            "Leave out build products, virtual environments and data that the bot does not need.",
        )


def inspect(filename: str, data: bytes, limits: LeagueLimits) -> None:
    """Refuse what is plainly too large or malformed. An archive is only listed, in another process."""
    require_small(len(data), limits)
    if not data:
        raise Refusal(
            "malformed", f"{filename} is empty. Send the bot's source file, or a zip of its folder."
        )
    try:
        allowed = size_limits(limits)
        allowed.check(
            call_isolated(list_archive, data, allowed) if is_archive(filename) else {filename: len(data)}
        )
    except (TooLarge, TooCostly) as error:
        raise Refusal("size", f"{filename}: {error}") from None
    except BadInput as error:
        raise Refusal("malformed", f"{filename}: {error}") from None


@contextlib.contextmanager
def kept(folder: Path, data: bytes) -> Iterator[str]:
    """Write an upload so that it survives a power cut, and give its path, relative to `folder`.

    The block enters it in the league. Until that is done, a marker file says that `sweep` may remove it.
    """
    path = folder / UPLOADS / secrets.token_hex(8)
    marker = path.with_suffix(_UNFINISHED)
    with contextlib.ExitStack() as stack:
        try:
            path.parent.mkdir(exist_ok=True)
            stack.enter_context(file_lock(path.parent, shared=True))
            marker.touch()
            stack.callback(marker.unlink, missing_ok=True)
            with atomic_write(path) as draft:
                draft.write_bytes(data)
        except OSError as error:
            raise HostFault(
                f"The league could not store the upload: {error.strerror}. Tell its organiser."
            ) from None
        try:
            yield f"{UPLOADS}/{path.name}"
        except RefereeError:
            path.unlink()
            raise


def sweep(folder: Path, is_entered: Callable[[str], bool]) -> None:
    """Remove what killed uploads left."""
    with contextlib.suppress(LockHeld, OSError):
        (folder / UPLOADS).mkdir(exist_ok=True)
        with file_lock(folder / UPLOADS, wait=False):
            for path in list((folder / UPLOADS).iterdir()):
                if path.suffix == _UNFINISHED and not is_entered(f"{UPLOADS}/{path.stem}"):
                    path.with_suffix("").unlink(missing_ok=True)
                if path.suffix in (_UNFINISHED, DRAFT_SUFFIX):
                    path.unlink()


def unpack(league: "Register", entry: Entry, folder: Path) -> tuple[str, list[str]]:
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


def provide(league: "Register", entry: Entry, folder: Path) -> None:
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
