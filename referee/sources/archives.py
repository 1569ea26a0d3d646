"""Archives from strangers and from other people's file managers, unpacked without trusting them."""

import errno
import io
import os
import re
import shutil
import stat
import tarfile
import unicodedata
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import IO

from referee.errors import BadInput
from referee.sources.copies import MAX_DEPTH, SizeLimits, is_clutter, leads_inside
from referee.text import printable

_UTF8_FLAG = 0x800
_ENCRYPTED_FLAG = 0x1
_CLASHES = (errno.EEXIST, errno.ENOTDIR, errno.EISDIR, errno.ENAMETOOLONG, errno.EILSEQ, errno.EINVAL)
_DAMAGED = "it is not a zip, or is damaged. Make the zip again."


def make_zip(files: Mapping[str, Path | bytes], *, level: int = 6) -> bytes:
    """The same names and contents always give the same bytes. A folder's name ends in a slash."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in sorted(files.items()):
            if re.search("[\ud800-\udfff]", name):
                raise BadInput(f"the name {printable(name)} is not UTF-8, so it cannot be sent. Rename it.")
            member = zipfile.ZipInfo(name)
            member.external_attr = (stat.S_IFDIR | 0o755 if member.is_dir() else stat.S_IFREG | 0o644) << 16
            if isinstance(content, Path):
                content = b"" if member.is_dir() else content.read_bytes()
            archive.writestr(member, content, zipfile.ZIP_DEFLATED, level)
    return buffer.getvalue()


def extract_zip(
    source: Path | IO[bytes], folder: Path, limits: SizeLimits | None = None, *, exact: bool = False
) -> None:
    """Unpack into an empty folder: plain files only, and no hidden ones.

    `exact` is for what `make_zip` wrote, whose names need no mending.
    """
    limits = limits or SizeLimits()
    folder.mkdir(parents=True, exist_ok=True)
    size = 0
    files: set[tuple[str, ...]] = set()
    folders: set[tuple[str, ...]] = set()
    try:
        with zipfile.ZipFile(source) as archive:
            for member in archive.infolist():
                name = member.filename if exact else _mended_name(member)
                parts = _safe_parts(name)
                if not parts or any(map(is_clutter, parts)):
                    continue
                is_folder = name.endswith("/")
                folders.update(parts[:depth] for depth in range(1, len(parts) + is_folder))
                if not is_folder:
                    _require_plain(member, name)
                    files.add(parts)
                limits.check(size, max(len(files), len(folders)))
                target = folder.joinpath(*parts)
                try:
                    (target if is_folder else target.parent).mkdir(parents=True, exist_ok=True)
                    output = None if is_folder else target.open("xb")
                except OSError as error:
                    if error.errno not in _CLASHES:
                        raise
                    raise BadInput(
                        f"the name {printable(name, 80)} is in the zip twice, or is too long. Rename it."
                    ) from None
                if output is not None:
                    with output, archive.open(member) as content:
                        while chunk := content.read(1 << 16):
                            size += len(chunk)  # the sizes that a zip states may be lies
                            limits.check(size, len(files))
                            output.write(chunk)
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError, OverflowError):
        raise BadInput(_DAMAGED) from None
    except OSError as error:
        if error.errno == errno.EINVAL:  # a seek to where a damaged index points
            raise BadInput(_DAMAGED) from None
        raise


def unwrap(folder: Path) -> Path:
    """Go down through the folders that Finder, Explorer and GitHub wrap around what they zip."""
    while len(inside := list(folder.iterdir())) == 1 and inside[0].is_dir():
        folder = inside[0]
    return folder


def _mended_name(member: zipfile.ZipInfo) -> str:
    name = member.filename
    if not member.flag_bits & _UTF8_FLAG:
        try:
            name = name.encode("cp437").decode()  # Finder writes UTF-8 without saying so
        except UnicodeError:
            name = member.filename
    # macOS splits é into two characters, and source code that names the file does not.
    return unicodedata.normalize("NFC", name).replace("\\", "/")


def _safe_parts(name: str) -> tuple[str, ...]:
    parts = tuple(part for part in name.split("/") if part not in ("", "."))
    if ".." in parts or name.startswith("/") or re.match(r"[A-Za-z]:/", name):
        raise BadInput(f"{printable(name, 80)} points outside the bot's folder. Zip the folder itself.")
    if len(parts) > MAX_DEPTH or len(name) > 1000:
        raise BadInput(f"the path {printable(name, 80)} is too long. Flatten its folders.")
    return parts


def _require_plain(member: zipfile.ZipInfo, name: str) -> None:
    shown = printable(name, 80)
    if stat.S_ISLNK(member.external_attr >> 16):
        raise BadInput(f"{shown} is a link. Put the file itself in the zip, or leave it out.")
    if member.flag_bits & _ENCRYPTED_FLAG:
        raise BadInput(f"{shown} is encrypted. Make the zip again without a password.")
    # zipfile unpacks bzip2 and LZMA with no bound on memory.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise BadInput(f"{shown} is compressed in an unusual way. Make the zip again with Deflate.")


def extract_build(source: IO[bytes], folder: Path, limits: SizeLimits) -> None:
    """Unpack the tar that a sandboxed build hands out. Its links are made last, and never followed."""
    links = []
    size = 0
    try:
        with tarfile.open(fileobj=source, mode="r:") as archive:
            for files, member in enumerate(archive):
                size += abs(member.size)
                limits.check(size, files)
                target = folder.joinpath(*_safe_parts(member.name))
                if member.isdir():
                    target.mkdir(exist_ok=True)
                elif member.issym():
                    links.append((target, member.linkname))
                elif member.isfile() and (content := archive.extractfile(member)):
                    with target.open("xb") as output:
                        shutil.copyfileobj(content, output)
        for target, destination in links:
            if target.parent.resolve() == target.parent and leads_inside(target.parent, folder):
                os.symlink(destination, target)
    except (tarfile.TarError, ValueError, RuntimeError):
        raise BadInput("what it built could not be read back.") from None
    except OSError as error:
        if error.errno not in (*_CLASHES, errno.ENOENT):
            raise
        raise BadInput("what it built could not be read back.") from None
