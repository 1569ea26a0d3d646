"""Starting a bot or a build confined, with no privilege: Landlock, a seccomp filter, and no capabilities.

Landlock only allows. So to hide a folder, we allow everything that lies beside it and beside each folder
above it. What comes into those folders later stays hidden too.
"""

import contextlib
import ctypes
import functools
import glob
import os
import socket
import stat
import struct
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from referee.records.settings import Settings
from referee.system import seccomp, supervisor
from referee.system.program import TEMPORARY, Advice, Program
from referee.system.sandbox.bubblewrap import require_sandbox

_LIFT = "If you trust this bot, pass --trust, which lifts the confinement."
ADVICE: Advice = [
    (
        r"(?im)^(?!.*(socket|dial|connect)).*(permission denied|EACCES|AccessDenied|unable to open database"
        "|readonly database|cross-device)",
        "It was refused a file. A confined bot writes only in its own copy of its folder and in $TMPDIR, "
        f"and reads no run and no other bot. {_LIFT}",
    ),
    (
        r"(?i)socket|connect|name resolution|getaddrinfo|resolve host|UnknownHost|dial (tcp|udp)|urlopen",
        f"A confined bot is refused the network, and other programs' sockets. {_LIFT}",
    ),
    (
        "(?i)operation not permitted|EPERM|function not implemented",
        f"A confined bot is refused other processes, changes to your files, and System V IPC. {_LIFT}",
    ),
]

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_WRITE, _READ, _LIST, _TRUNCATE = 1 << 1, 1 << 2, 1 << 3, 1 << 14
# By the first ABI that has them: rights to files (all but running and ioctl), to the network, and scopes.
_RIGHTS = {
    1: ((1 << 13) - 2, 0, 0),
    2: (1 << 13, 0, 0),
    3: (_TRUNCATE, 0, 0),
    4: (0, 0b11, 0),
    6: (0, 0, 0b11),
    9: (1 << 16, 0, 0),
    10: (0, 0b1100, 0),
}
_MAKE_DEVICES = 1 << 6 | 1 << 11
# The rest of /dev has disks, terminals and other programs' shared memory.
_DEVICES = "null zero full random urandom nvidia* dri kfd dxg accel"
_PR_SET_NO_NEW_PRIVS, _CAPABILITY_VERSION, _CAP_DAC_OVERRIDE = 38, 0x20080522, 1 << 1
_SET_FILTER, _KEEP_SPECULATION, _NEW_LISTENER, _WAIT_KILLABLE = 1, 4, 8, 32
_libc = ctypes.CDLL(None, use_errno=True)


def _call(number: int, *arguments: int | bytes) -> int:
    words = (ctypes.c_long(one) if isinstance(one, int) else one for one in arguments)
    if (result := int(_libc.syscall(ctypes.c_long(number), *words))) < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


@functools.cache
def landlock_abi() -> int:
    """0 where there is no Landlock."""
    with contextlib.suppress(OSError):
        if sys.platform == "linux":
            return _call(_CREATE_RULESET, 0, 0, 1)
    return 0


def check_machine(settings: Settings) -> str | None:
    """A line for the user, if this machine cannot confine bots in full. Raise if it lacks their sandbox."""
    if settings.sandbox:
        require_sandbox()
    if settings.sandbox or settings.trust:
        return None
    lacks = {}
    if not landlock_abi():
        lacks["Landlock (Linux 5.13)"] = "read and change your files, and read the run's seed"
    if not seccomp.library():
        lacks["libseccomp"] = "reach the network and other processes"
    if not lacks:
        return None
    return f"This machine has no {' or '.join(lacks)}, so bots can {', and '.join(lacks.values())}."


def start(
    program: Program, files: contextlib.ExitStack, first: Callable[[], None] | None = None, **options: Any
) -> "subprocess.Popen[bytes]":
    """Popen, confined unless the program is trusted. `first` runs in the child. Close `files` at its end."""
    if program.trusted or sys.platform != "linux":
        return subprocess.Popen(program.argv, cwd=program.cwd, preexec_fn=first, **options)
    abi = landlock_abi()
    refusals, questions = _filters(abi)
    with contextlib.ExitStack() as stack:
        ours, theirs = map(stack.enter_context, socket.socketpair())
        if abi:
            stack.callback(os.close, ruleset := _ruleset(program, abi))

        def confine() -> None:
            if first:
                first()
            _libc.prctl(_PR_SET_NO_NEW_PRIVS, *map(ctypes.c_ulong, (1, 0, 0, 0)))
            kept = _CAP_DAC_OVERRIDE if os.geteuid() == 0 else 0  # so root's bot reads what root can
            header = struct.pack("Ii", _CAPABILITY_VERSION, 0)
            if _libc.capset(header, struct.pack("6I", kept, kept, 0, 0, 0, 0)):
                _libc.capset(header, bytes(24))
            if refusals:
                _load(refusals, 0)
            if (listener := _listen(questions)) is not None:
                socket.send_fds(theirs, [b"!"], [listener])
            elif abi:  # with nobody to stand in for it, locks need the real one
                _allow(ruleset, "/dev/shm", _handled(abi)[0] & ~_MAKE_DEVICES & ~_LIST)
            if abi:
                _call(_RESTRICT_SELF, ruleset, 0)

        process = subprocess.Popen(program.argv, cwd=program.cwd, preexec_fn=confine, **options)
        theirs.shutdown(socket.SHUT_WR)
        for listener in socket.recv_fds(ours, 1, 1)[1]:
            shared = files.enter_context(
                tempfile.TemporaryDirectory(prefix=TEMPORARY, ignore_cleanup_errors=True)
            )
            own = [os.path.realpath(folder) for folder in program.writable]
            arguments = (listener, process.pid, own, os.path.realpath(shared))
            threading.Thread(target=supervisor.supervise, args=arguments, daemon=True).start()
    return process


@functools.cache
def _filters(abi: int) -> tuple[bytes, bytes]:
    if not seccomp.library():
        return b"", b""
    can_ask = seccomp.library().seccomp_api_get() >= 6  # type: ignore[union-attr]
    questions = seccomp.compile_filter(supervisor.rules(abi)) if can_ask and abi else b""
    return seccomp.compile_filter(seccomp.confinement_rules(abi)), questions


def _load(bpf: bytes, flags: int) -> int:
    code = ctypes.create_string_buffer(bpf)
    header = struct.pack("HP", len(bpf) // 8, ctypes.addressof(code))
    with contextlib.suppress(OSError):  # or Linux before 5.16 slows the bot, against Spectre
        return _call(seccomp.number_of("seccomp"), _SET_FILTER, flags | _KEEP_SPECULATION, header)
    return _call(seccomp.number_of("seccomp"), _SET_FILTER, flags, header)


def _listen(questions: bytes) -> int | None:
    """None where another supervisor has the one place, as under WSL and LXD."""
    for flags in (_WAIT_KILLABLE, 0) if questions else ():  # from Linux 5.19, a pause repeats no call
        with contextlib.suppress(OSError):
            return _load(questions, _NEW_LISTENER | flags)
    return None


def _handled(abi: int) -> list[int]:
    return [sum(kind) for kind in zip(*(one for since, one in _RIGHTS.items() if since <= abi), strict=True)]


def _ruleset(program: Program, abi: int) -> int:
    handled = _handled(abi)
    ruleset = _call(_CREATE_RULESET, struct.pack("3Q", *handled), 24, 0)
    try:
        for path, rights in _readable(program):
            _allow(ruleset, path, rights)
        for device in _devices():
            _allow(ruleset, device, (_READ | _WRITE | _TRUNCATE) & handled[0])
        for folder in program.writable:
            _allow(ruleset, os.path.realpath(folder), handled[0] & ~_MAKE_DEVICES)
    except BaseException:
        os.close(ruleset)
        raise
    return ruleset


@functools.cache
def _devices() -> list[str]:
    return [path for name in _DEVICES.split() for path in glob.glob(f"/dev/{name}")]


def _allow(ruleset: int, path: str, rights: int) -> None:
    try:
        descriptor = os.open(path, os.O_PATH | os.O_NOFOLLOW)
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return
    try:
        if not stat.S_ISDIR(os.fstat(descriptor).st_mode):
            rights &= _READ | _WRITE | _TRUNCATE
        if rights:
            _call(_ADD_RULE, ruleset, 1, struct.pack("=Qi", rights, descriptor), 0)
    finally:
        os.close(descriptor)


def _readable(program: Program) -> Iterator[tuple[str, int]]:
    """All but what is hidden, and inside that, what is readable. Of two paths, the longer decides."""
    shown = {"/", *map(os.path.realpath, program.readable)}
    temporary = os.path.realpath(tempfile.gettempdir())
    hidden = {*program.hidden, "/dev", os.path.join(temporary, TEMPORARY)} - shown
    above = {str(folder) for path in hidden for folder in Path(path).parents}
    # The right to list a folder holds for all below it, and a file's name could carry a message.
    unlisted = {temporary, *map(str, Path(temporary).parents)} - {program.cwd}
    paths = list(shown)
    for path in paths:
        if path not in above:
            yield path, _READ | _LIST
            continue
        if path not in unlisted:
            yield path, _LIST
        names = {os.path.basename(one) for one in above if os.path.dirname(one) == path} - {""}
        with contextlib.suppress(FileNotFoundError, NotADirectoryError, PermissionError):
            names.update(os.listdir(path))
        beside = (os.path.join(path, name) for name in names if not name.startswith(TEMPORARY))
        paths += [one for one in beside if one not in hidden and one not in shown and not _is_a_run(one)]


def _is_a_run(path: str) -> bool:
    return os.access(f"{path}/run.sqlite", os.F_OK) or os.access(f"{path}/.referee-starting", os.F_OK)
