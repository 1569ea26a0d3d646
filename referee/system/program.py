"""A bot, or a step of its build, that is ready to start on this machine."""

import contextlib
import os
import re
import shutil
import stat
import sys
import tempfile
import textwrap
import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from referee.text import printable

Advice = list[tuple[str, str]]  # a pattern to look for in a failure's output, and what to say then
TEMPORARY = "referee-tmp-"  # how our temporary folders' names begin. No bot can read one but its own
OWN_TEMPORARY = "{referee-tmp}"  # in a bot's command, this stands for its process's temporary folder
WRITTEN = "written"  # in a run's folder
KEPT_MB, KEPT_FILES = 256, 10_000  # for each run


@dataclass(frozen=True, slots=True)
class Program:
    argv: list[str]  # argv[0] is an absolute path
    cwd: str
    env: dict[str, str] = field(default_factory=dict)  # a bot's goes on top of the host's; a build's is whole
    # Files that run in place, with the SHA-256 that each must still have when a process starts.
    pinned: dict[str, str] = field(default_factory=dict)
    # What it reads whatever is hidden: its snapshot, its build, its packages and its toolchain.
    readable: list[str] = field(default_factory=list)
    writable: list[str] = field(default_factory=list)  # its working copy, or what a build or download fills
    hidden: list[str] = field(default_factory=list)  # real paths: runs, the cache and other bots
    trusted: bool = False  # then it is not confined
    kept_in: str | None = None  # where the files that it writes in its working copy end up
    # The folder that each process gets a copy of to run in, and its bytes. None if the bot runs in place.
    template: tuple[str, int] | None = None
    advice: Advice = field(default_factory=list)


def moved(program: Program, old: str, new: str) -> Program:
    """The program with its files at another path."""
    return replace(
        program,
        argv=[word.replace(old, new) for word in program.argv],
        cwd=program.cwd.replace(old, new),
        env={name: value.replace(old, new) for name, value in program.env.items()},
    )


@contextlib.contextmanager
def in_working_copy(program: Program) -> Iterator[Program]:
    """The program as one process runs it outside the sandbox, which makes such a copy by itself.

    The copy lies outside the author's project, so that no search of the folders above finds other code.
    """
    with tempfile.TemporaryDirectory(prefix=TEMPORARY, ignore_cleanup_errors=True) as parent:
        copy, temporary = Path(parent, "_bot"), os.path.join(parent, "tmp")
        if not program.trusted:
            os.mkdir(temporary)
            program = replace(program, env={"TMPDIR": temporary} | program.env, writable=[parent])
            program = moved(program, OWN_TEMPORARY, temporary)
        if program.template is None:
            yield program
            return
        template = program.template[0]
        if os.path.islink(template):  # it is too crowded to copy
            copy.symlink_to(template)
        else:
            shutil.copytree(template, copy, symlinks=True)
        before = _files_in(copy)
        yield moved(program, template, str(copy))
        written = {path: now[0] for path, now in _files_in(copy).items() if before.get(path) != now}
        if written and program.kept_in:
            _keep(written, copy, Path(program.kept_in))


def _files_in(folder: Path) -> dict[Path, tuple[int, int]]:
    """The size and the time of each plain file. No link is followed."""
    found = {}
    with contextlib.suppress(RecursionError):
        for parent, folders, names in () if folder.is_symlink() else os.walk(folder):
            folders[:] = set(folders) - {"__pycache__"}
            for path in (Path(parent, name) for name in names):
                with contextlib.suppress(OSError):
                    if stat.S_ISREG((status := path.lstat()).st_mode):
                        found[path] = status.st_size, status.st_mtime_ns
    return found


def _keep(sizes: dict[Path, int], copy: Path, own: Path) -> None:
    """Save one process's files in a folder of their own, the smallest first, as far as they fit."""
    kept = own.parent
    try:
        with contextlib.suppress(FileExistsError):
            kept.mkdir()
            print(printable(f"The files that bots write are kept in {kept}"), file=sys.stderr)
        with (kept / ".sizes").open("a+") as ledger:  # much quicker to read than the files are to list
            ledger.seek(0)
            used = list(map(int, ledger.read().split()))
            total, target = sum(used), own / f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(3).hex()}"
            for count, path in enumerate(sorted(sizes, key=sizes.__getitem__), len(used) + 1):
                if (total := total + sizes[path]) > KEPT_MB << 20 or count > KEPT_FILES:
                    raise OSError(f"Only {KEPT_MB} MiB and {KEPT_FILES:,} files are kept")
                print(sizes[path], file=ledger, flush=True)
                (place := target / path.relative_to(copy)).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, place, follow_symlinks=False)
    except OSError as error:
        with contextlib.suppress(OSError), (kept / ".incomplete").open("x"):
            print(printable(f"Some files that {own.name} wrote are dropped. {error}."), file=sys.stderr)


def remove_all_but_written(folder: Path) -> None:
    """Clear away a temporary folder that stood in for a run's."""
    for part in set(folder.glob("*")) - {folder / WRITTEN}:
        shutil.rmtree(part, ignore_errors=True)
    with contextlib.suppress(OSError):
        folder.rmdir()


def with_advice(output: str, advice: Advice) -> str:
    """A failed build's or a crashed bot's output, followed by the advice that fits it."""
    ends = "\n".join(line[:500] for line in output.splitlines())
    fitting = dict.fromkeys(words for pattern, words in advice if re.search(pattern, ends))
    lines = [line for words in fitting for line in textwrap.wrap(f"Hint: {words}", 280)]
    return "\n".join([output.rstrip("\n"), *lines]) if lines else output
