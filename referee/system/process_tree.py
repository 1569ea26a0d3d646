"""A process and all that it has started: finding them, measuring them, ending them.

On Linux a bot is made a subreaper, so a child that daemonises stays below it, where it is counted.
A table process is one too, so what a dead bot leaves behind falls to the table, which clears it.
"""

import contextlib
import ctypes
import os
import re
import signal
import sys
from collections.abc import Collection, Iterable

import psutil

_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36
_prctl = ctypes.CDLL(None).prctl if sys.platform == "linux" else None
_PAGE_BYTES = os.sysconf("SC_PAGE_SIZE")
_KERNEL_LISTS_CHILDREN = os.path.exists("/proc/thread-self/children")


def adopt_orphans() -> None:
    """From now on, even after an exec, this process inherits its descendants' orphans."""
    if _prctl:
        _prctl(_PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(1), 0, 0, 0)


def signal_on_parent_death(number: signal.Signals) -> None:
    """The kernel means the parent's thread, so spawn from one that lives on."""
    if _prctl:
        _prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(number), 0, 0, 0)


def read_proc(path: str) -> bytes:
    """Empty if the process has gone. Other failures, such as no free descriptor, are the host's."""
    try:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            # A list of children comes a page at a time, and ends in a space. The others end a line.
            data = os.read(descriptor, 65536)
            while data.endswith(b" ") and (more := os.read(descriptor, 65536)):
                data += more
            return data
        finally:
            os.close(descriptor)
    except (FileNotFoundError, ProcessLookupError, PermissionError):
        return b""


def hide_argument(secret: str) -> None:
    """Blank it in this process's command line, which every other process can read."""
    if fields := read_proc("/proc/self/stat").rpartition(b")")[2].split()[45:47]:
        start, end = map(int, fields)
        line, word = ctypes.string_at(start, end - start), os.fsencode(secret)
        blanked = re.sub(rb"(?<=[\0=])%b(?=\0)" % re.escape(word), b"x" * len(word), line)
        ctypes.memmove(start, blanked, len(blanked))


def threads_of(pid: int) -> list[str]:
    try:
        return os.listdir(f"/proc/{pid}/task")
    except (FileNotFoundError, ProcessLookupError, PermissionError):
        return []


def _children(pid: int) -> list[int]:
    lists = (read_proc(f"/proc/{pid}/task/{thread}/children") for thread in threads_of(pid))
    return [int(child) for children in lists for child in children.split()]


def tree_of(pid: int) -> list[int]:
    """The process first, then its descendants."""
    tree = [pid]
    if _KERNEL_LISTS_CHILDREN:
        for member in tree:
            tree.extend(_children(member))
    else:
        # Slower, as it reads every process on the host.
        with contextlib.suppress(psutil.Error):
            tree.extend(child.pid for child in psutil.Process(pid).children(recursive=True))
    return tree


def memory_of(tree: Iterable[int], *, share_pages: bool = False) -> int:
    """Resident bytes. `share_pages` counts a page once however many map it, and is much slower."""
    if _KERNEL_LISTS_CHILDREN and not share_pages:  # several times quicker than psutil
        return _PAGE_BYTES * sum(
            int(pages) for pid in tree for pages in read_proc(f"/proc/{pid}/statm").split()[1:2]
        )
    total = 0
    for pid in tree:
        with contextlib.suppress(psutil.Error):
            process = psutil.Process(pid)
            size = process.memory_info().rss
            if share_pages:
                with contextlib.suppress(psutil.AccessDenied):
                    size = getattr(process.memory_full_info(), "pss", size)
            total += size
    return total


def groups_of(tree: Iterable[int]) -> set[int]:
    groups = set()
    for pid in tree:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            groups.add(os.getpgid(pid))
    return groups


def kill_all(pids: Iterable[int]) -> None:
    for pid in pids:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.kill(pid, signal.SIGKILL)


def clear_orphans(spare: Collection[int] = ()) -> None:
    """Kill and reap this process's children but for `spare`, until no more fall to it."""
    me = os.getpid()
    while True:
        children = _children(me) if _KERNEL_LISTS_CHILDREN else [c.pid for c in psutil.Process().children()]
        orphans = [pid for pid in children if pid not in spare]
        if not orphans:
            return
        kill_all(member for orphan in orphans for member in tree_of(orphan))
        for orphan in orphans:
            with contextlib.suppress(ChildProcessError):
                os.waitpid(orphan, 0)


def kill_marked(variable: str, value: str) -> None:
    """Kill whatever inherited this variable: all that is left to go by once a table has been killed."""
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            if process.environ().get(variable) == value:
                kill_all(tree_of(process.pid))
