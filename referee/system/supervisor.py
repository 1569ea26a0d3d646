"""Answering the few system calls of a confined bot that neither Landlock nor a filter can judge alone.

The kernel holds such a call until a thread of the table process answers it (man 2 seccomp_unotify).

- Named locks and shared memory are files in /dev/shm, where all could meet and where a killed bot leaves
  them. Landlock refuses that folder, and we open the files for the bot in a folder of its own.
- Landlock does not guard a file's mode, owner or times, nor another process's limits or priority.
- An old Landlock cannot tell the bot's own processes and Unix sockets from those of others.

A bot's second thread can change a path after we have read it. That gains nothing where we do the work
ourselves, or where Landlock still has the last word. It can get past the check on a file's mode and times.
"""

import contextlib
import ctypes
import errno
import fcntl
import functools
import os
import re
import select
import signal
import socket
import struct
from collections.abc import Iterator, Sequence
from pathlib import Path

from referee.system import seccomp
from referee.system.process_tree import read_proc, threads_of, tree_of

_RECEIVE, _SEND, _ADD_FILE = 0xC0502100, 0xC0182101, 0x40182103
_AT_FDCWD, _AT_SYMLINK_NOFOLLOW = -100, 0x100
_IN_DEV_SHM = re.compile(r"/dev/shm/(?!\.\.?\Z)([^/]+)")
_PATHS = {"open": [0], "openat": [1], "unlink": [0], "unlinkat": [1], "link": [0, 1], "linkat": [1, 3]}
# Which arguments are the descriptor, the path and the flags.
_METADATA: dict[str, tuple[int | None, int | None, int | None]] = {
    **dict.fromkeys(("chmod", "chown", "lchown", "utime", "utimes"), (None, 0, None)),
    **dict.fromkeys(("fchmod", "fchown"), (0, None, None)),
    **dict.fromkeys(("fchmodat", "futimesat"), (0, 1, None)),
    "fchownat": (0, 1, 4),
    "utimensat": (0, 1, 3),
}
_BY_PROCESS = ("prlimit64", "sched_setaffinity", "sched_setattr", "sched_setparam", "sched_setscheduler")
_BY_KIND = {"setpriority": 0, "ioprio_set": 1}  # the first argument that says that a process is meant


def rules(abi: int) -> Iterator[seccomp.Rule]:
    ask = seccomp.ASK_SUPERVISOR
    for call, at in (("open", 1), ("openat", 2)):  # as shm_open and sem_open call them
        yield call, ask, [(at, os.O_ACCMODE, os.O_RDWR)]
        yield call, ask, [(at, os.O_NOFOLLOW | os.O_DIRECTORY, os.O_NOFOLLOW)]
    yield from ((call, ask, [(0, seccomp.INT, None)]) for call in _BY_PROCESS)
    calls = ["unlink", "unlinkat", "link", "linkat", "timer_create", *_METADATA, *_BY_KIND]
    calls += [*(seccomp.SENDERS if abi < 6 else ()), *["connect"] * (abi < 9)]
    yield from ((call, ask, []) for call in calls)


@functools.cache
def _names() -> dict[int, str]:
    return {seccomp.number_of(call): call for call, _, _ in rules(0)}


def supervise(listener: int, bot: int, folders: Sequence[str], shared_memory: str) -> None:
    """Answer until all of the bot's processes have gone. `folders` are those that it may change."""
    waiting = select.poll()
    waiting.register(listener, select.POLLIN)
    try:
        while waiting.poll()[0][1] == select.POLLIN:
            with contextlib.suppress(FileNotFoundError, InterruptedError):  # a signal took the caller away
                call = _Call(listener, bot, [*folders, shared_memory], shared_memory)
                try:
                    result, error = call.answer(), 0
                except OSError as refusal:
                    result, error = 0, refusal.errno or errno.EPERM
                reply = struct.pack("QqiI", call.id, result or 0, -error, result is None)
                fcntl.ioctl(listener, _SEND, reply)
    finally:
        os.close(listener)


class _Call:
    def __init__(self, listener: int, bot: int, folders: list[str], shared_memory: str) -> None:
        self._listener, self._bot, self._folders, self._shared = listener, bot, folders, shared_memory
        asked = struct.unpack("QIIiIQ6Q", fcntl.ioctl(listener, _RECEIVE, bytes(80)))
        self.id, self._proc, self._name = asked[0], f"/proc/{asked[1]}", _names()[asked[3]]
        self._words: tuple[int, ...] = asked[6:]
        self._ints = [ctypes.c_int(word).value for word in self._words]

    def answer(self) -> int | None:
        """Its result, or None to let the kernel carry on with it. An OSError becomes its error."""
        name, ints = self._name, self._ints
        if name in _PATHS:
            return self._in_shared_memory()
        if name == "connect":
            return self._connect()
        if name in _METADATA:
            allowed = self._is_own_file(self._file_to_change())
        elif name == "timer_create":  # one that sends SIGCONT would end a pause
            allowed = not self._words[1] or struct.unpack("8xi", self._read(1, 12))[0] != signal.SIGCONT
        elif name in _BY_KIND:
            allowed = ints[0] == _BY_KIND[name] and self._is_own_process(ints[1])
        else:
            allowed = ints[0] != -1 and self._is_own_process(abs(ints[0]))
        if not allowed:
            raise PermissionError
        return None

    def _read(self, at: int, size: int = 4096) -> bytes:
        with open(f"{self._proc}/mem", "rb", buffering=0) as memory:
            return os.pread(memory.fileno(), size, self._words[at] % 2**63).ljust(size, b"\0")

    def _path(self, at: int) -> str:
        return os.fsdecode(self._read(at).partition(b"\0")[0])

    def _is_own_process(self, pid: int) -> bool:
        if pid and not os.path.exists(f"/proc/{pid}"):
            raise OSError(errno.ESRCH, "")
        return pid == 0 or any(str(pid) in threads_of(member) for member in tree_of(self._bot))

    def _is_own_file(self, real: str) -> bool:
        return any(Path(real).is_relative_to(folder) for folder in self._folders)

    def _file_to_change(self) -> str:
        base, at, flags = _METADATA[self._name]
        start = "cwd" if base is None or self._ints[base] == _AT_FDCWD else f"fd/{self._ints[base]}"
        path = self._path(at) if at is not None and self._words[at] else ""
        whole = os.path.join(self._proc, start, re.sub("^/proc/self(?=/)", self._proc, path))
        if self._name == "lchown" or (flags and self._ints[flags] & _AT_SYMLINK_NOFOLLOW):
            folder, name = os.path.split(whole)
            return os.path.normpath(os.path.join(os.path.realpath(folder), name))
        return os.path.realpath(whole)

    def _in_shared_memory(self) -> int | None:
        try:
            names = [_IN_DEV_SHM.fullmatch(self._path(at)) for at in _PATHS[self._name]]
        except OSError:
            return None
        paths = [os.path.join(self._shared, name[1]) for name in names if name]
        if len(paths) < len(names):
            return None
        if self._name.startswith("open"):
            flags = self._ints[_PATHS[self._name][0] + 1]
            with open(os.open(paths[0], flags & ~os.O_PATH, 0o600), "rb", buffering=0) as file:
                return self._give(file.fileno(), flags)
        os.link(paths[0], paths[1]) if paths[1:] else os.unlink(paths[0])
        return 0

    def _connect(self) -> int:
        """Connect to a socket in the bot's own folders, and put the result in place of its descriptor."""
        path = os.fsdecode(self._read(1)[2 : self._ints[2]].partition(b"\0")[0])
        with contextlib.ExitStack() as stack:
            target = os.open(os.path.join(self._proc, "cwd", path), os.O_PATH)
            stack.callback(os.close, target)
            if not path or not self._is_own_file(os.readlink(f"/proc/self/fd/{target}")):
                raise OSError(errno.EACCES, "")
            status = re.search(rb"flags:\s*(\d+)", read_proc(f"{self._proc}/fdinfo/{self._ints[0]}"))
            flags = int(status[1], 8) if status else 0
            ours = stack.enter_context(socket.socket(socket.AF_UNIX))
            ours.setblocking(not flags & os.O_NONBLOCK)
            ours.connect(f"/proc/self/fd/{target}")
            self._give(ours.fileno(), flags, place=self._words[0] & seccomp.INT)
        return 0

    def _give(self, descriptor: int, flags: int, place: int | None = None) -> int:
        order = struct.pack("QIIII", self.id, place is not None, descriptor, place or 0, flags & os.O_CLOEXEC)
        return int(fcntl.ioctl(self._listener, _ADD_FILE, bytearray(order)))
