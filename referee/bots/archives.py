"""Writing zips, and unpacking archives from strangers and their file managers without trusting them."""

import errno
import io
import itertools
import os
import posixpath
import re
import shutil
import stat
import tarfile
import unicodedata
import zipfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import IO

from referee.bots.archive_formats import Member, open_archive
from referee.bots.excludes import Excludes, is_clutter, is_never_a_bots
from referee.bots.file_kinds import leads_inside
from referee.bots.manifest import MAX_MANIFEST_BYTES, is_manifest, parse_manifest
from referee.bots.notes import log, tell_left_out
from referee.bots.size_limits import MAX_DEPTH, SizeLimits, Sizes
from referee.errors import BadInput
from referee.text import decode, printable

# Downloads get names such as bot.tar(1).gz and bot.tar-2.gz. Formats that we lack are refused by name.
_ARCHIVE_ENDING = re.compile(r"(\.tar[ (\d)_-]*)?\.(zip|tar|t?gz|t?xz|t?bz2|tbz|rar|7z|zst)$", re.IGNORECASE)
_CLASHES = (errno.EEXIST, errno.ENOTDIR, errno.EISDIR, errno.ENAMETOOLONG, errno.EILSEQ, errno.EINVAL)
_MAX_MANIFESTS = 5
_MAX_PATH = 1000
# What Windows writes names in. A name is too short to tell among all encodings.
_CODE_PAGES = ["cp850", "cp852", "cp866", "cp932", "cp949", "gb18030", "big5hkscs", "cp1252"]

Contents = dict[str, Member | None]  # by relative name; an empty folder's ends in a slash


def is_archive(name: str) -> bool:
    return bool(_ARCHIVE_ENDING.search(name))


def archive_stem(name: str) -> str:
    return _ARCHIVE_ENDING.sub("", name) or name


def make_zip(files: Mapping[str, Path | bytes], *, level: int = 6) -> bytes:
    """A zip, with the same bytes for the same names and contents. A folder's name ends in a slash."""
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


def list_archive(data: bytes, limits: SizeLimits) -> Sizes:
    """What `extract` would write, by the sizes that the archive states."""
    with open_archive(io.BytesIO(data), limits) as members:
        return _sizes(_select(members)[1])


def extract(
    file: IO[bytes],
    folder: Path,
    limits: SizeLimits,
    *,
    exact: bool = False,
    many_bots: bool = False,
    earlier: str = "",
) -> str:
    """Unpack a bot into an empty folder. Gives the name of the folder that it was wrapped in, if any.

    `exact` is for what `make_zip` wrote, which is unpacked as it is. With `many_bots`, nothing is
    unwrapped or excluded, and links stay links: the caller must check where each leads. With `earlier`,
    the encoding of its names, hidden files and results/ are left out, as releases up to 0.2 did.
    """
    folder.mkdir(parents=True, exist_ok=True)
    with open_archive(file, limits) as members:
        wrapper, contents = _select(members, exact=exact, many_bots=many_bots, earlier=earlier)
        limits.check(_sizes(contents))
        links = {name: one for name, one in contents.items() if many_bots and one and one.is_symlink}
        for name, member in contents.items():
            if member and member.fault and name not in links:
                raise BadInput(f"{printable(name, 80)} {member.fault}")
        written: dict[int, Path] = {}
        for name, member in contents.items():
            target = folder / name
            try:
                (target.parent if member else target).mkdir(parents=True, exist_ok=True)
                if member is None or name in links:
                    continue
                target.touch(exist_ok=False)
            except OSError as error:
                if error.errno not in _CLASHES:
                    raise
                raise _clash(name) from None
            # Going back in a compressed tar means reading it again from its start.
            if member.same_as and id(member.same_as) not in written:
                raise BadInput(
                    f"{printable(name, 80)} is a link to a file that is left out. Pack a copy of it."
                )
            # Neither library reads past a member's stated size.
            source = written[id(member.same_as)].open("rb") if member.same_as else member.open()
            with source, target.open("wb") as output:
                shutil.copyfileobj(source, output)
            written[id(member)] = target
        for name, link in links.items():  # last, so that nothing is written through one
            try:
                os.symlink(_target_of(link), folder / name)
            except (FileExistsError, FileNotFoundError):
                raise _clash(name) from None
    return wrapper


def _sizes(contents: Contents) -> Sizes:
    return {name: member.size if member else 0 for name, member in contents.items()}


def _clash(name: str) -> BadInput:
    return BadInput(f"the name {printable(name, 80)} is in the archive twice, or is too long. Rename it.")


def _select(
    members: list[Member], *, exact: bool = False, many_bots: bool = False, earlier: str = ""
) -> tuple[str, Contents]:
    """The wrapping folder's name, and what belongs to the bot below it."""
    everything: set[str] = set()
    visible: Contents = {}
    is_dropped, left_out = is_clutter if earlier else is_never_a_bots, []
    for name, member in zip(_decoded_names(members, earlier), members, strict=True):
        if not exact:
            # macOS splits é into two characters, and source code that names the file does not.
            name = unicodedata.normalize("NFC", name).replace("\\", "/")
        parts = _safe_parts(name)
        everything.add(path := "/".join(parts))
        kept = list(itertools.takewhile(lambda part: not is_dropped(part), parts))
        everything.update("/".join(parts[:end]) for end in range(1, len(parts)))  # a folder may be a mark
        if len(kept) < len(parts):
            left_out.append("/".join(parts[: len(kept) + 1]))
        if shown := "/".join(kept):
            if shown != path or member.is_folder or name.endswith("/"):
                visible[shown + "/"] = None
            elif visible.setdefault(path, member) is not member:
                raise _clash(path)
    # In sorted order, what a folder holds comes just after it.
    for name, following in itertools.pairwise(sorted(visible)):
        if name.endswith("/") and following.startswith(name):
            del visible[name]
    if exact or many_bots:
        return "", visible
    # Finder, Explorer and GitHub wrap folders around what they pack.
    seen = (name for name in visible if not any(map(is_clutter, name.split("/"))))
    top = posixpath.commonpath([posixpath.dirname(name) for name in seen] or [""])
    top += "/" if top else ""
    contents = {
        name[len(top) :]: member for name, member in visible.items() if name.startswith(top) and name != top
    }
    patterns = _exclude_patterns(contents)
    excludes = Excludes(lambda name: top + name in everything, patterns.get)
    dropped = {
        name for name in contents if excludes.covers(name) or (earlier and name.startswith("results/"))
    }
    tell_left_out([*(name.removeprefix(top) for name in left_out), *map(excludes.outermost, dropped)])
    wrapper = top.removesuffix("/").rpartition("/")[2]
    return wrapper, _follow_links({name: one for name, one in contents.items() if name not in dropped})


def _follow_links(contents: Contents) -> Contents:
    """Make each link to one of these files a copy of it, as in a folder. The links come last."""
    links = {name: member for name, member in contents.items() if member and member.is_symlink}
    followed = {name: member for name, member in contents.items() if name not in links}
    for name, link in links.items():
        file = followed.get(posixpath.normpath(posixpath.join(posixpath.dirname(name), _target_of(link))))
        followed[name] = replace(file, same_as=file.same_as or file) if file else link
    return followed


def _target_of(link: Member) -> str:
    with link.open() as content:
        return unicodedata.normalize("NFC", content.read(_MAX_PATH).decode(errors="replace"))


def _exclude_patterns(contents: Contents) -> dict[str, tuple[str, ...]]:
    """Each bot.toml's `exclude`, by its folder. A bad one is refused later, if it is used."""
    manifests = [(name, member) for name, member in contents.items() if member and is_manifest(name)]
    patterns: dict[str, tuple[str, ...]] = {}
    for name, member in sorted(manifests, key=lambda item: (item[0].count("/"), item[0]))[:_MAX_MANIFESTS]:
        try:
            exclude = parse_manifest(_start_of(member, MAX_MANIFEST_BYTES + 1)).exclude
        except BadInput:
            exclude = ()
        patterns.setdefault(name[: name.rfind("/") + 1], exclude)
    return patterns


def _start_of(member: Member, size: int) -> bytes:
    if member.fault or member.is_folder or member.same_as:
        return b""
    with member.open() as content:
        return content.read(size)


def _decoded_names(members: list[Member], encoding: str) -> list[str]:
    """The members' names: as UTF-8, which Finder and tar write unmarked, or else in a guessed encoding."""
    names = [m.name if isinstance(m.name, str) else m.name.decode(errors="surrogateescape") for m in members]
    older = [at for at, name in enumerate(names) if re.search("[\udc80-\udcff]", name)]
    if older:
        raw = b"\n".join(names[at].encode(errors="surrogateescape") for at in older)
        for at, name in zip(
            older, (raw.decode(encoding) if encoding else decode(raw, _CODE_PAGES)).split("\n"), strict=True
        ):
            names[at] = name
        example = printable(names[older[0]], 80)
        log.warning("Note: the archive's file names are not UTF-8. One was read as %s.", example)
    return names


def _safe_parts(name: str) -> tuple[str, ...]:
    parts = tuple(part for part in name.split("/") if part not in ("", "."))
    if ".." in parts or name.startswith("/") or re.match(r"[A-Za-z]:/", name):
        raise BadInput(f"{printable(name, 80)} points outside its own folder. Pack the bot's folder itself.")
    if len(parts) > MAX_DEPTH or len(name) > _MAX_PATH:
        raise BadInput(f"the path {printable(name, 80)} is too long. Flatten its folders.")
    return parts


def extract_build(source: IO[bytes], folder: Path, limits: SizeLimits) -> None:
    """Unpack the tar that a sandboxed build hands out. Its links are made last, and never followed."""
    links = []
    try:
        with tarfile.open(fileobj=source, mode="r:") as archive:
            members = list(itertools.islice(archive, limits.files + 1))
            if len(members) > limits.files:
                raise limits.too_many({})
            limits.check({member.name: abs(member.size) for member in members})
            for member in members:
                target = folder.joinpath(*_safe_parts(member.name))
                if member.isdir():
                    target.mkdir(exist_ok=True)
                elif member.issym():
                    links.append((target, member.linkname))
                elif member.isfile() and (content := archive.extractfile(member)):
                    with target.open("xb") as output:
                        shutil.copyfileobj(content, output)
                    os.utime(target, (member.mtime, member.mtime))  # a next step goes by them
        for target, destination in links:
            if target.parent.resolve() == target.parent and leads_inside(target.parent, folder):
                os.symlink(destination, target)
    except (tarfile.TarError, ValueError, OverflowError, RuntimeError):
        raise BadInput("what it built could not be read back.") from None
    except OSError as error:
        if error.errno not in (*_CLASHES, errno.ENOENT):
            raise
        raise BadInput("what it built could not be read back.") from None
