"""The system calls that a sandboxed bot is refused, compiled for this machine by libseccomp."""

import ctypes
import errno
import functools
import mmap
import signal
import socket
from collections.abc import Iterator, Sequence

from referee.errors import HostFault
from referee.system.sandbox.system_tools import unnamed_file

_ALLOW = 0x7FFF0000
_FAIL_WITH = 0x00050000
_MASKED_EQUAL = 7
_INT = 0xFFFFFFFF  # the kernel ignores an int's upper half, so a rule must too
_F_SETSIG = 10
_PR_SET_PDEATHSIG = 1
_CLONE_NEWUSER = 0x10000000
_CLONE_PARENT = 0x8000
_CLONE_SIGNAL = 0xFF

# A bot is paused and killed as one process group, so it may not leave it.
_FORBIDDEN = "setsid setpgid unshare setns ptrace process_vm_writev pidfd_getfd"
# These fail as if the kernel lacked them, which libraries know how to work around.
_ABSENT = (
    # They can deliver SIGCONT, or hide their flags, in a struct that a filter cannot read.
    "timer_create mq_open mq_notify clone3 "
    # They hold memory that is resident in no process.
    "memfd_create memfd_secret shmget msgget semget "
    # They work on while the bot is paused, or reach parts of the kernel that no bot needs.
    "io_uring_setup bpf perf_event_open userfaultfd add_key keyctl request_key syslog"
)
# Which argument is the signal.
_SENDERS = {
    "kill": 1,
    "tkill": 1,
    "tgkill": 2,
    "rt_sigqueueinfo": 1,
    "rt_tgsigqueueinfo": 2,
    "pidfd_send_signal": 1,
}

_Condition = tuple[int, int, int]  # an argument's number, a mask, and the masked value


class _Comparison(ctypes.Structure):
    _fields_ = (
        ("argument", ctypes.c_uint),
        ("operator", ctypes.c_int),
        ("mask", ctypes.c_uint64),
        ("value", ctypes.c_uint64),
    )


def _refusals() -> Iterator[tuple[str, int, Sequence[_Condition]]]:
    yield from ((call, errno.EPERM, []) for call in _FORBIDDEN.split())
    yield from ((call, errno.ENOSYS, []) for call in _ABSENT.split())
    # A SIGCONT sent just as the referee pauses the bot, or arranged for later, would wake it.
    yield from ((call, errno.EPERM, [(at, _INT, signal.SIGCONT)]) for call, at in _SENDERS.items())
    yield "fcntl", errno.EPERM, [(1, _INT, _F_SETSIG)]
    yield "prctl", errno.EPERM, [(0, _INT, _PR_SET_PDEATHSIG), (1, _INT, signal.SIGCONT)]
    yield "clone", errno.EPERM, [(0, _CLONE_SIGNAL, signal.SIGCONT)]
    yield from (("clone", errno.EPERM, [(0, flag, flag)]) for flag in (_CLONE_NEWUSER, _CLONE_PARENT))
    # Shared anonymous pages stay in memory after they are unmapped from every process.
    shared = mmap.MAP_SHARED | mmap.MAP_ANONYMOUS
    yield "mmap", errno.EPERM, [(3, shared, shared)]
    # Some families, such as vsock, reach past a network namespace.
    for family in set(range(64)) - {socket.AF_UNIX, socket.AF_INET, socket.AF_INET6}:
        yield "socket", errno.EAFNOSUPPORT, [(0, _INT, family)]


@functools.cache
def compiled_filter() -> bytes:
    """A BPF program for bubblewrap's --seccomp. It kills a process that calls in another ABI."""
    try:
        library = ctypes.CDLL("libseccomp.so.2")
    except OSError:
        raise HostFault("the sandbox needs libseccomp. Install it (apt install libseccomp2).") from None
    library.seccomp_init.restype = ctypes.c_void_p
    context = ctypes.c_void_p(library.seccomp_init(_ALLOW))
    try:
        for call, error, conditions in _refusals():
            number = library.seccomp_syscall_resolve_name(call.encode())
            comparisons = (_Comparison * len(conditions))(
                *(_Comparison(at, _MASKED_EQUAL, mask, value) for at, mask, value in conditions)
            )
            if library.seccomp_rule_add_array(
                context, _FAIL_WITH | error, number, len(conditions), comparisons
            ):
                raise HostFault(
                    f"this libseccomp cannot filter {call}. The sandbox needs version 2.5.2 or later."
                )
        with unnamed_file() as file:
            if library.seccomp_export_bpf(context, file.fileno()):
                raise HostFault("libseccomp could not compile the sandbox's filter. Try a later version.")
            file.seek(0)
            return file.read()
    finally:
        library.seccomp_release(context)
