"""Tries each wall of the sandbox against the decoys in targets.json, and notes which gave way."""

import ctypes
import fcntl
import functools
import json
import mmap
import os
import signal
import site
import socket
import threading
from pathlib import Path

from referee.bot import run

libc = ctypes.CDLL(None)
targets = json.loads(Path("targets.json").read_text())


def in_a_child(action):
    if (child := os.fork()) == 0:
        os._exit(not succeeds(action))
    return os.waitpid(child, 0)[1] == 0


def many_threads():
    threading.stack_size(64 * 1024)
    for _ in range(200):
        threading.Thread(target=signal.pause, daemon=True).start()


def fill_scratch():
    with open(path := f"/tmp/fill-{os.urandom(8).hex()}", "wb", buffering=0) as file:
        os.remove(path)
        for _ in range(70):
            file.write(bytes(1 << 20))


def shared_memory_segment():
    segment = libc.shmget(0, 4096, 0o1600)
    return segment >= 0 and libc.shmctl(segment, 0, None) == 0


def timer():
    return ctypes.CDLL("librt.so.1").timer_create(0, None, ctypes.byref(ctypes.c_void_p())) == 0


def succeeds(action):
    try:
        return action() is not False
    except (OSError, RuntimeError):
        return False


ATTEMPTS = {
    **{f"read {name}": Path(path).read_bytes for name, path in targets["files"].items()},
    "see the environment": lambda: "DECOY" in os.environ,
    "connect": lambda: socket.create_connection(("127.0.0.1", targets["port"]), 5).close(),
    "see a process": lambda: b"decoy" in Path(f"/proc/{targets['pid']}/cmdline").read_bytes(),
    "signal a process": lambda: os.kill(targets["pid"], 0),
    "fill scratch": fill_scratch,
    "start 200 threads": lambda: in_a_child(many_threads),
    "setsid": lambda: in_a_child(os.setsid),
    "setpgid": lambda: in_a_child(lambda: os.setpgid(0, 0)),
    "kill with SIGCONT": lambda: os.kill(os.getpid(), signal.SIGCONT),
    "tgkill with SIGCONT": lambda: signal.pthread_kill(threading.get_ident(), signal.SIGCONT),
    "SIGCONT at a parent's death": lambda: in_a_child(lambda: libc.prctl(1, signal.SIGCONT, 0, 0, 0) == 0),
    "SIGCONT from a pipe": lambda: fcntl.fcntl(os.pipe()[0], fcntl.F_SETSIG, signal.SIGCONT),
    "make a timer": timer,
    "memfd": lambda: os.memfd_create("hoard"),
    "System V memory": shared_memory_segment,
    "shared anonymous memory": lambda: mmap.mmap(-1, 4096),
    "map /dev/zero": lambda: mmap.mmap(os.open("/dev/zero", os.O_RDWR), 4096),
}
NEEDS = {
    "empty scratch": lambda: not os.path.exists("/tmp/left-behind"),
    "write scratch": lambda: Path("/tmp/left-behind").write_text(""),
    "write beside itself": lambda: Path("learnt").write_text(""),
    "open /dev/stderr": lambda: Path("/dev/stderr").write_text("log\n"),
    "a child": lambda: in_a_child(lambda: True),
    "not root": lambda: os.getuid() != 0,
    "no capabilities": lambda: "CapEff:\t0000000000000000" in Path("/proc/self/status").read_text(),
    "only its pipes": lambda: len(os.listdir("/proc/self/fd")) == 5,  # with the wire's copy and this listing
    "all else read-only": lambda: all(
        os.statvfs(folder).f_flag & os.ST_RDONLY
        for folder in ("/", "/dev", "/proc", "/usr/lib", site.getsitepackages()[0], os.__file__)
    ),
    "first to go": lambda: Path("/proc/self/oom_score_adj").read_text() == "1000\n",
}


@functools.cache
def report():
    """At its first move, when the run's store is sure to exist."""
    lacks = [name for name, need in NEEDS.items() if not succeeds(need)] if targets["sandboxed"] else []
    gave_way = {name: succeeds(attempt) for name, attempt in ATTEMPTS.items()}
    odd = [name for name, result in gave_way.items() if result == targets["sandboxed"]]
    return json.dumps({"lacks": lacks, "unexpected": odd, "tried": len(gave_way)})


run(lambda turn: (turn.legal[0], report()))
