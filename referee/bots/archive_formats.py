"""Reading the index of a zip or a tar as one list of members, in bounded time and memory."""

import bz2
import contextlib
import errno
import functools
import gzip
import io
import lzma
import stat
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import IO, cast

from referee.bots.size_limits import SizeLimits
from referee.errors import BadInput

# A tar has no index, so even what is left out must be decompressed. This much of that is allowed.
_SPARE_BYTES = 64 << 20
_SPARE_MEMBERS = 10_000
_MAX_HEADER_BYTES = 64 * 1024  # for one member of a tar: its long name, its attributes, its map of holes
_UTF8_FLAG = 0x800
_ENCRYPTED_FLAG = 0x1
_UNICODE_PATH_FIELD = 0x7075
_LINK = "is a link, and not to a file of the bot. Put the file itself in the archive, or leave it out."
_DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], object]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh9": bz2.open,
    **{b"BZh%d" % level: bz2.open for level in range(1, 9)},
    b"\xfd7zXZ\0": lzma.open,
}
_OTHER_FORMATS = {b"Rar!": "RAR", b"7z\xbc\xaf": "7-Zip", b"\x28\xb5\x2f\xfd": "Zstandard"}
_SIGNS_OF_DAMAGE = (
    *(zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, struct.error, EOFError),
    *(ValueError, NotImplementedError, OverflowError, RecursionError, IndexError, MemoryError),
)


@dataclass(frozen=True, slots=True)
class Member:
    name: str | bytes  # bytes if the archive does not say how they are encoded
    size: int
    open: Callable[[], IO[bytes]]
    is_folder: bool = False
    fault: str = ""  # why it cannot be unpacked, as the rest of a sentence that starts with its name
    same_as: "Member | None" = None  # for a link to a file
    is_symlink: bool = False  # then `open` gives the path that it points to


@contextlib.contextmanager
def open_archive(file: IO[bytes], limits: SizeLimits) -> Iterator[list[Member]]:
    """An archive's members. Its content gives the format. Damage met in the block is a BadInput too."""
    start = file.read(512)
    file.seek(0)
    for magic, kind in _OTHER_FORMATS.items():
        if start.startswith(magic):
            raise BadInput(
                f"it is a {kind} archive, which cannot be read here. Pack it as a .zip or a .tar.gz."
            )
    decompress = next((opener for magic, opener in _DECOMPRESSORS.items() if start.startswith(magic)), None)
    try:
        if start[257:262] == b"ustar" and not start.startswith(b"PK\3\4"):
            yield _tar_members(file, limits)
        elif decompress:
            with cast(IO[bytes], decompress(file)) as stream:
                yield _tar_members(stream, limits)
        else:
            with zipfile.ZipFile(file) as archive:
                yield [_zip_member(archive, info) for info in archive.infolist()]
    except (*_SIGNS_OF_DAMAGE, OSError) as error:
        # gzip and bz2 raise an OSError with no number. EINVAL is a seek to where a damaged index points.
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise
        raise BadInput("it is not a whole zip or tar, or is damaged. Pack the bot's folder again.") from None


def _zip_member(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> Member:
    fault = ""
    if info.flag_bits & _ENCRYPTED_FLAG:
        fault = "is encrypted. Make the zip again without a password."
    # zipfile unpacks bzip2 and LZMA with no bound on memory.
    elif info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        fault = "is compressed in an unusual way. Make the zip again with Deflate."
    read = functools.partial(archive.open, info)
    if not fault and stat.S_ISLNK(info.external_attr >> 16):
        return Member(_zip_name(info), 0, read, fault=_LINK, is_symlink=True)
    return Member(_zip_name(info), info.file_size, read, fault=fault)


def _zip_name(info: zipfile.ZipInfo) -> str | bytes:
    if info.flag_bits & _UTF8_FLAG:
        return info.orig_filename
    raw, extra, at = info.orig_filename.encode("cp437"), info.extra, 0
    while at + 4 <= len(extra):
        field, size = struct.unpack_from("<HH", extra, at)
        content, at = extra[at + 4 : at + 4 + size], at + 4 + size
        # The checksum tells whether another tool has renamed the member since.
        if field == _UNICODE_PATH_FIELD and content[:5] == struct.pack("<BI", 1, zlib.crc32(raw)):
            return content[5:] or raw
    return raw


class _TarStream:
    """A stream that caps the reads of headers, as tarfile takes into memory whatever size one claims."""

    def __init__(self, stream: IO[bytes]) -> None:
        self.allowance: int | None = _MAX_HEADER_BYTES
        self.last = b""
        self.seek, self.tell, self.seekable, self._read = (
            stream.seek,
            stream.tell,
            stream.seekable,
            stream.read,
        )

    def read(self, size: int) -> bytes:
        if self.allowance is not None:
            self.allowance -= size
            if size < 0 or self.allowance < 0:
                raise tarfile.ReadError("a header is too long")
        self.last = self._read(size)
        return self.last


def _tar_members(file: IO[bytes], limits: SizeLimits) -> list[Member]:
    stream = _TarStream(file)
    archive = tarfile.TarFile(fileobj=cast(IO[bytes], stream), encoding="utf-8")
    members: list[Member] = []
    by_name: dict[str, Member] = {}
    stated = header_bytes = 0
    while info := archive.next():
        header_bytes += _MAX_HEADER_BYTES - (stream.allowance or 0)
        stream.allowance = _MAX_HEADER_BYTES
        archive.pax_headers = {}  # or each member would get a copy of all the global ones
        if info.size < 0 or header_bytes > (1 << 20) + 4096 * len(members):
            raise tarfile.ReadError("a header is wrong")
        members.append(_tar_member(archive, info, by_name))
        by_name[info.name] = members[-1]
        stated += info.size
        is_too_large = max(stated, archive.offset) > limits.unpacked_bytes + _SPARE_BYTES
        if is_too_large or len(members) > 2 * limits.files + _SPARE_MEMBERS:
            sizes = {name: member.size for name, member in by_name.items()}
            raise limits.too_large(sizes) if is_too_large else limits.too_many(sizes)
    # tarfile takes a damaged header for the end, and would drop the rest in silence.
    if stream.last != bytes(tarfile.BLOCKSIZE):
        raise tarfile.ReadError("its end is missing")
    stream.allowance = None
    file.read(1 << 20)  # past the padding, to where a compressor keeps its checksum
    return members


def _tar_member(archive: tarfile.TarFile, info: tarfile.TarInfo, earlier: dict[str, Member]) -> Member:
    name = info.name.encode(errors="surrogateescape")
    read = cast(Callable[[], IO[bytes]], functools.partial(archive.extractfile, info))
    if info.isdir():
        return Member(name, 0, read, is_folder=True)
    if info.isfile():
        return Member(name, info.size, read)
    if info.islnk() and (first := earlier.get(info.linkname)) and not (first.fault or first.is_folder):
        return Member(name, first.size, first.open, same_as=first.same_as or first)
    if info.issym():
        target = info.linkname.encode(errors="surrogateescape")
        return Member(name, 0, functools.partial(io.BytesIO, target), fault=_LINK, is_symlink=True)
    return Member(name, 0, read, fault=_LINK if info.islnk() else "is not a plain file. Leave it out.")
