"""The system calls that a bot is refused, confined or sandboxed, compiled for this machine by libseccomp."""

import ctypes
import errno
import functools
import mmap
import os
import signal
import socket
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from typing import IO

from referee.errors import HostFault

Condition = tuple[int, int, int | None]  # an argument's number, a mask, and the masked value (None: not 0)
Rule = tuple[str, int, Sequence[Condition]]  # a call, an action, and when to take it

INT = 0xFFFFFFFF  # the kernel ignores an int's upper half, so a rule must too
ASK_SUPERVISOR = 0x7FC00000
_ALLOW, _FAIL_WITH = 0x7FFF0000, 0x00050000
_REFUSE, _ABSENT = _FAIL_WITH | errno.EPERM, _FAIL_WITH | errno.ENOSYS  # libraries work around the second
_NOT_EQUAL, _MASKED_EQUAL = 1, 7
_F_SETOWN, _F_SETSIG, _F_SETOWN_EX, _FIOSETOWN, _SIOCSPGRP, _TIOCSTI = 8, 10, 15, 0x8901, 0x8902, 0x5412
_PR_SET_PDEATHSIG = 1
_CLONE_NEWUSER, _CLONE_PARENT, _CLONE_SIGNAL = 0x10000000, 0x8000, 0xFF
# Which argument is the signal.
SENDERS = {"kill": 1, "tkill": 1, "tgkill": 2, "rt_sigqueueinfo": 1, "rt_tgsigqueueinfo": 2}
# libseccomp may be older than these, whose numbers are the same on every processor.
_NEW_CALLS = {"fchmodat2": 452, "setxattrat": 463, "removexattrat": 466, "file_setattr": 469}


class _Comparison(ctypes.Structure):
    _fields_ = (
        ("argument", ctypes.c_uint),
        ("operator", ctypes.c_int),
        ("first", ctypes.c_uint64),
        ("second", ctypes.c_uint64),
    )


def _always(action: int, calls: str) -> Iterator[Rule]:
    return ((call, action, []) for call in calls.split())


def _for_every_bot() -> Iterator[Rule]:
    yield from _always(_REFUSE, "unshare setns pidfd_getfd")
    yield from (("clone", _REFUSE, [(0, flag, flag)]) for flag in (_CLONE_NEWUSER, _CLONE_PARENT))
    # They hide their flags in a struct that a filter cannot read, or make what outlives the bot.
    yield from _always(_ABSENT, "clone3 mq_open mq_notify shmget msgget semget")
    # They work on while the bot is paused, or reach parts of the kernel that no bot needs.
    yield from _always(_ABSENT, "io_uring_setup bpf perf_event_open userfaultfd syslog")
    yield from _always(_ABSENT, "add_key keyctl request_key")
    # A SIGCONT sent just as the referee pauses the bot, or arranged for later, would wake it.
    for call, at in (SENDERS | {"pidfd_send_signal": 1}).items():
        yield call, _REFUSE, [(at, INT, signal.SIGCONT)]
    yield "fcntl", _REFUSE, [(1, INT, _F_SETSIG)]
    yield "prctl", _REFUSE, [(0, INT, _PR_SET_PDEATHSIG), (1, INT, signal.SIGCONT)]
    yield "clone", _REFUSE, [(0, _CLONE_SIGNAL, signal.SIGCONT)]


def _sockets_but(*families: int, error: int) -> Iterator[Rule]:
    return (("socket", _FAIL_WITH | error, [(0, INT, one)]) for one in range(64) if one not in families)


def sandbox_rules() -> Iterator[Rule]:
    yield from _for_every_bot()
    # A bot is paused and killed as one process group, so it may not leave it, or be woken by a timer.
    yield from _always(_REFUSE, "setsid setpgid ptrace process_vm_writev")
    yield "timer_create", _ABSENT, []
    # These hold memory that is resident in no process.
    yield from _always(_ABSENT, "memfd_create memfd_secret")
    shared = mmap.MAP_SHARED | mmap.MAP_ANONYMOUS
    yield "mmap", _REFUSE, [(3, shared, shared)]
    # Some families, such as vsock, reach past a network namespace.
    yield from _sockets_but(socket.AF_UNIX, socket.AF_INET, socket.AF_INET6, error=errno.EAFNOSUPPORT)


def confinement_rules(abi: int) -> Iterator[Rule]:
    """With no namespaces, these close what this version of Landlock leaves open."""
    yield from _for_every_bot()
    yield from _sockets_but(socket.AF_UNIX, error=errno.EACCES)
    yield from _always(_ABSENT, "shmat shmctl msgsnd msgrcv msgctl semop semtimedop semctl mq_unlink")
    yield from _always(_ABSENT, " ".join(_NEW_CALLS))
    attributes = "setxattr lsetxattr fsetxattr removexattr lremovexattr fremovexattr"
    yield from _always(_FAIL_WITH | errno.ENOTSUP, attributes)
    yield "ioctl", _REFUSE, [(1, INT, _TIOCSTI)]
    if abi < 1:
        yield from _always(_REFUSE, "ptrace process_vm_readv process_vm_writev")
    if abi < 3:  # truncation
        yield from _always(_ABSENT, "openat2")
        yield "truncate", _REFUSE, []
        for call, at in (("open", 1), ("openat", 2)):
            for mode in (os.O_RDONLY, os.O_ACCMODE):
                yield call, _REFUSE, [(at, os.O_ACCMODE | os.O_TRUNC, mode | os.O_TRUNC)]
    if abi < 6:  # signals that the supervisor does not see
        yield "pidfd_send_signal", _ABSENT, []
        yield from (("fcntl", _REFUSE, [(1, INT, command)]) for command in (_F_SETOWN, _F_SETOWN_EX))
        yield from (("ioctl", _REFUSE, [(1, INT, command)]) for command in (_FIOSETOWN, _SIOCSPGRP))
    if abi < 9:  # a datagram goes to any Unix socket with no `connect`
        for kind in (socket.SOCK_DGRAM, socket.SOCK_RAW):
            yield from ((call, _REFUSE, [(1, 0xF, kind)]) for call in ("socket", "socketpair"))


@functools.cache
def library() -> ctypes.CDLL | None:
    try:
        found = ctypes.CDLL("libseccomp.so.2")
    except OSError:
        return None
    found.seccomp_init.restype = ctypes.c_void_p
    return found if sys.platform == "linux" else None


def number_of(call: str) -> int:
    """Negative for a call that this processor lacks."""
    seccomp = library()
    assert seccomp
    return _NEW_CALLS.get(call) or int(seccomp.seccomp_syscall_resolve_name(call.encode()))


def compile_filter(rules: Iterable[Rule]) -> bytes:
    """A BPF program. It kills a process that calls in another processor's ABI."""
    if (seccomp := library()) is None:
        raise HostFault("the sandbox needs libseccomp. Install it (apt install libseccomp2).")
    context = ctypes.c_void_p(seccomp.seccomp_init(_ALLOW))
    try:
        for call, action, conditions in rules:
            tests = [
                (at, _NOT_EQUAL, 0, 0) if value is None else (at, _MASKED_EQUAL, mask, value)
                for at, mask, value in conditions
            ]
            array = (_Comparison * len(tests))(*(_Comparison(*test) for test in tests))
            if seccomp.seccomp_rule_add_array(context, action, number_of(call), len(tests), array):
                raise HostFault(f"this libseccomp cannot filter {call}. Install version 2.5.2 or later.")
        with unnamed_file() as file:
            if seccomp.seccomp_export_bpf(context, file.fileno()):
                raise HostFault("libseccomp could not compile the bots' filter. Try a later version.")
            file.seek(0)
            return file.read()
    finally:
        seccomp.seccomp_release(context)


def unnamed_file() -> IO[bytes]:
    """A temporary file, in memory if this Python has memfd_create. conda's and uv's do not."""
    if hasattr(os, "memfd_create"):
        return open(os.memfd_create("referee"), "w+b")
    return tempfile.TemporaryFile()
