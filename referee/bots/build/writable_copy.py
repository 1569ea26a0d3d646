"""Letting a sandboxed bot write beside its own files.

Each process starts in a copy of the bot's folder inside its scratch space. So that this stays quick for a
large bot, only the first few megabytes are really copied. The rest are links to the read-only original.
"""

import os
import shutil
from collections import deque
from dataclasses import replace
from pathlib import Path

from referee.bots.build import cache
from referee.system.program import Program
from referee.system.sandbox.bubblewrap import SCRATCH_MB
from referee.system.sandbox.mounts import BOT_FOLDER

COPIED_BYTES = 8 << 20
COPIED_ENTRIES = 500
MAX_TOP_ENTRIES = 2000  # with more, even links take too long, and the folder stays read-only
_PAGE_BYTES = os.sysconf("SC_PAGE_SIZE")
_READ_ONLY = "(?i)read-only file system|readonly database|EROFS|permission denied|EACCES"
_FULL = "(?i)no space left|file too large|disk is full|ENOSPC|EFBIG"
_FEW_CAN_CHANGE = (
    f"In the sandbox, a bot can change only about {COPIED_BYTES >> 20} MiB and {COPIED_ENTRIES} of the files "
    "that it came with. The rest, and all outside its folder and /tmp, are read-only. Open a large file "
    "only for reading, and write to a new one."
)
_NONE_CAN_CHANGE = (
    f"In the sandbox, a folder with over {MAX_TOP_ENTRIES:,} files at its top is read-only. Move them into "
    "a folder below it, or write in /tmp."
)
_SCRATCH_IS_SMALL = f"In the sandbox, all that a bot writes must fit in {SCRATCH_MB} MiB. Write less."


def in_writable_copy(program: Program) -> Program:
    folder = Path(program.cwd)
    if len(os.listdir(folder)) > MAX_TOP_ENTRIES:
        return replace(program, advice=[*program.advice, (_READ_ONLY, _NONE_CAN_CHANGE)])
    key = cache.key(folder, folder.stat().st_ctime_ns)
    template = cache.fill_once(cache.cache_root() / "writable" / key, lambda target: _fill(folder, target))
    size = sum(_in_pages(entry.lstat().st_size) for entry in _entries(template))
    argv = [
        BOT_FOLDER + word[len(program.cwd) :] if Path(word).is_relative_to(folder) else word
        for word in program.argv
    ]
    readable = [*program.readable, str(template)]
    advice = [*program.advice, (_READ_ONLY, _FEW_CAN_CHANGE), (_FULL, _SCRATCH_IS_SMALL)]
    return replace(
        program, argv=argv, cwd=BOT_FOLDER, readable=readable, template=(str(template), size), advice=advice
    )


def _fill(source: Path, target: Path) -> None:
    """Copy the top first, and small files first. Links that a build left are never followed."""
    bytes_left, entries_left = COPIED_BYTES, COPIED_ENTRIES
    folders = deque([source])
    while folders:
        folder = folders.popleft()
        copy = target / folder.relative_to(source)
        paths = sorted(folder.iterdir(), key=lambda path: (path.lstat().st_size, path.name))
        if folder != source and len(paths) > entries_left:
            copy.symlink_to(folder)
            continue
        copy.mkdir(exist_ok=True)
        entries_left -= len(paths)
        for path in paths:
            size = _in_pages(path.lstat().st_size)
            if path.is_symlink() or (path.is_file() and size > bytes_left):
                (copy / path.name).symlink_to(path)
            elif path.is_dir():
                folders.append(path)
            else:
                shutil.copyfile(path, copy / path.name)
                bytes_left -= size
    cache.open_to_all(target)


def _entries(folder: Path) -> list[Path]:
    return [Path(parent, name) for parent, _, files in os.walk(folder) for name in files]


def _in_pages(size: int) -> int:
    return -(-size // _PAGE_BYTES) * _PAGE_BYTES
