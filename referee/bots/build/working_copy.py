"""Writable copies of a snapshot: one for its build, and the template of those that its processes get.

The template stays cheap however much data there is: small files are copied, and the rest are links.
"""

import filecmp
import os
from collections import deque
from pathlib import Path

from referee.bots.build.cache import open_to_all
from referee.bots.file_kinds import Listing, is_shell_script, shebang, startable_bytes
from referee.bots.languages import language_of
from referee.bots.snapshots import copy_listing
from referee.system.program import Advice
from referee.system.sandbox.bubblewrap import SCRATCH_MB

COPIED_BYTES = 8 << 20
COPIED_ENTRIES = 500
MAX_TOP_ENTRIES = 2000  # with more, even links take too long
_PAGE_BYTES = os.sysconf("SC_PAGE_SIZE")
ADVICE: Advice = [
    (
        "(?i)read-only file system|readonly database|EROFS|EACCES|permission denied(?!: '/(?!.*/_bot/))",
        f"A bot can change only about {COPIED_BYTES >> 20} MiB and {COPIED_ENTRIES} of the files that it "
        "came with. Open a large file only for reading, and write to a new one.",
    ),
]
SANDBOX_ADVICE: Advice = [
    (
        "(?i)no space left|file too large|disk is full|ENOSPC|EFBIG",
        f"In the sandbox, all that a bot writes must fit in {SCRATCH_MB} MiB. Write less.",
    ),
]


def copy_for_build(files: Listing, target: Path) -> None:
    """A whole copy, as a build may write over any file."""
    copy_listing(files, target)
    for name, path in files.items():
        if path.is_file() and (shebang(path) or is_shell_script(path)):
            (target / name).write_bytes(startable_bytes(path))
    open_to_all(target)


def keep_only_products(files: Listing, built: Path) -> None:
    """Remove from a build's folder what the snapshot has too. Code stays, as products may link to it."""
    for name, path in files.items():
        copy, is_code = built / name, language_of(name) and "node_modules/" not in name
        is_plain = os.path.realpath(copy) == str(copy) and copy.is_file()
        if is_plain and not is_code and filecmp.cmp(path, copy, shallow=False):
            copy.unlink()


def fill_template(layers: list[Path], target: Path) -> None:
    """Merge these folders, where the first that has a file wins, into what each process gets a copy of.

    The top comes first, and small files first. Links that a build left are copied, and never followed.
    """
    bytes_left, entries_left = COPIED_BYTES, COPIED_ENTRIES
    folders = deque([(target, layers)])
    while folders:
        copy, sources = folders.popleft()
        paths = {path.name: path for source in reversed(sources) for path in source.iterdir()}
        is_crowded = len(paths) > (MAX_TOP_ENTRIES if copy == target else entries_left)
        if is_crowded and len(sources) == 1:
            copy.symlink_to(sources[0])
            continue
        copy.mkdir()
        entries_left -= len(paths)
        for size, name in sorted((_in_pages(path), name) for name, path in paths.items()):
            if (path := paths[name]).is_symlink():
                (copy / name).symlink_to(path.readlink())
            elif path.is_dir():
                inner = (source / name for source in sources)
                folders.append((copy / name, [one for one in inner if not one.is_symlink() and one.is_dir()]))
            elif size > bytes_left or is_crowded or not path.is_file():
                (copy / name).symlink_to(path)
            else:
                (copy / name).write_bytes(startable_bytes(path))
                bytes_left -= size


def size_of(template: Path) -> int:
    """The bytes that a copy of it takes in a sandbox's scratch space."""
    return sum(_in_pages(Path(parent, name)) for parent, _, names in os.walk(template) for name in names)


def _in_pages(path: Path) -> int:
    return -(-path.lstat().st_size // _PAGE_BYTES) * _PAGE_BYTES
