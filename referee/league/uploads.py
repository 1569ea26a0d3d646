"""The quick look at an upload before its receipt, and putting it safely on disk."""

import io
import re
import secrets
import struct
import unicodedata
import zipfile
from pathlib import Path

from referee.errors import HostFault
from referee.league.entries import MEBIBYTE, LeagueLimits, Refusal
from referee.sources.copies import is_clutter
from referee.system.files import atomic_write
from referee.text import printable

UPLOADS = "uploads"
MAX_FILENAME_BYTES = 150


def mebibytes(size: int) -> str:
    return f"{-(-size * 10 // MEBIBYTE) / 10:,g} MiB"  # rounded up, so that too large never looks equal


def safe_filename(given: str) -> str:
    """The name matters, as its ending gives the language, but it is never trusted as a path."""
    name = unicodedata.normalize("NFC", re.split(r"[/\\]", given)[-1])
    name = re.sub(r"[^\w.+-]", "_", name).lstrip(".-")
    if not name or len(name.encode()) > MAX_FILENAME_BYTES:
        raise Refusal(
            "malformed", f'"{printable(given, 60)}" is no name for an upload. Try bot.py or bot.zip.'
        )
    return name


def is_zip(filename: str) -> bool:
    return filename.lower().endswith(".zip")


def require_small(size: int, limits: LeagueLimits) -> None:
    if size > limits.upload_bytes:
        raise Refusal(
            "size",
            f"The upload is over this league's limit of {mebibytes(limits.upload_bytes)}. "
            "Leave out build products, virtual environments and data that the bot does not need.",
        )


def inspect(filename: str, data: bytes, limits: LeagueLimits) -> None:
    """Reads no more of a zip than its index. An index that lies is found out when it is unpacked."""
    require_small(len(data), limits)
    if not data:
        raise Refusal(
            "malformed", f"{filename} is empty. Send the bot's source file, or a zip of its folder."
        )
    members = _members(filename, data) if is_zip(filename) else [(filename, len(data))]
    files = sum(not name.endswith("/") for name, _ in members)
    if max(files, len(members) - files) > limits.files:
        raise Refusal(
            "size",
            f"{filename} holds {len(members):,} files and folders, over this league's limit of "
            f"{limits.files:,}. Leave out what the bot does not need.",
        )
    unpacked = sum(size for _, size in members)
    if unpacked > limits.unpacked_bytes:
        raise Refusal(
            "size",
            f"{filename} unpacks to {mebibytes(unpacked)}, over this league's limit of "
            f"{mebibytes(limits.unpacked_bytes)}. Leave out what the bot does not need.",
        )


def _members(filename: str, data: bytes) -> list[tuple[str, int]]:
    """The name and size of each that would be unpacked, as hidden ones are not."""
    try:
        index = zipfile.ZipFile(io.BytesIO(data)).infolist()
    except (zipfile.BadZipFile, ValueError, NotImplementedError, OverflowError, struct.error):
        raise Refusal("malformed", f"{filename} is not a whole zip file. Pack it again.") from None
    members = []
    for member in index:
        name = member.filename.replace("\\", "/")
        parts = [part for part in name.split("/") if part != "."]
        if name.startswith("/") or ".." in parts:
            raise Refusal(
                "malformed",
                f'{filename} holds "{printable(name, 60)}", which is outside its own folder. '
                "Pack it again from inside the bot's folder.",
            )
        if not any(map(is_clutter, parts)):
            members.append((name, member.file_size))
    return members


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
