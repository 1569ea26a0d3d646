"""The quick look at an upload before its receipt, and putting it safely on disk."""

import re
import secrets
import unicodedata
from pathlib import Path
from typing import Literal

from referee.errors import BadInput, HostFault
from referee.league.entries import MEBIBYTE, LeagueLimits, Refusal
from referee.sources.archives import is_archive, list_archive
from referee.sources.size_limits import (
    LEAVE_OUT,
    SizeLimits,
    TooLarge,
    count_files,
    fullest_folders,
    largest_files,
)
from referee.system.files import atomic_write
from referee.system.isolation import TooCostly, call_isolated
from referee.text import printable

UPLOADS = "uploads"
MAX_FILENAME_BYTES = 150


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
        sizes = (
            call_isolated(list_archive, data, size_limits(limits))
            if is_archive(filename)
            else {filename: len(data)}
        )
    except BadInput as error:
        kind: Literal["size", "malformed"] = (
            "size" if isinstance(error, TooLarge | TooCostly) else "malformed"
        )
        raise Refusal(kind, f"{filename}: {error}") from None
    if (files := count_files(sizes)) > limits.files:
        raise Refusal(
            "size",
            f"{filename} holds {files:,} files or folders, over this league's limit of "
            f"{limits.files:,}. {fullest_folders(sizes)}{LEAVE_OUT}",
        )
    if (unpacked := sum(sizes.values())) > limits.unpacked_bytes:
        raise Refusal(
            "size",
            f"{filename} unpacks to {mebibytes(unpacked)}, over this league's limit of "
            f"{mebibytes(limits.unpacked_bytes)}. {largest_files(sizes)}{LEAVE_OUT}",
        )


def keep(folder: Path, data: bytes) -> str:
    """Write it so that it survives a power cut. Gives its path, relative to `folder`."""
    upload = f"{UPLOADS}/{secrets.token_hex(8)}"
    try:
        (folder / UPLOADS).mkdir(exist_ok=True)
        with atomic_write(folder / upload) as draft:
            draft.write_bytes(data)
    except OSError as error:
        raise HostFault(
            f"The league could not store the upload: {error.strerror}. Tell its organiser."
        ) from None
    return upload
