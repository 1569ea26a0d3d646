"""The quick look at an upload before its receipt, and putting it safely on disk."""

import contextlib
import re
import secrets
import unicodedata
from collections.abc import Callable, Iterator
from pathlib import Path

from referee.bots.archives import is_archive, list_archive
from referee.bots.size_limits import SizeLimits, TooLarge
from referee.errors import BadInput, HostFault, RefereeError
from referee.league.entries import MEBIBYTE, LeagueLimits, Refusal
from referee.system.files import DRAFT_SUFFIX, atomic_write
from referee.system.isolation import TooCostly, call_isolated
from referee.system.locks import LockHeld, file_lock
from referee.text import printable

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
