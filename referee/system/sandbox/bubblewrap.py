"""Starting a bot inside bubblewrap.

    bwrap                    the Popen, outside the namespaces and the process group
      bwrap                  process 1 inside, and the group's leader; when it dies, all die
        setpriv, bash, bot   one process, which becomes each in turn

As an ordinary user, a user namespace gives each sandbox its own count of processes. Root is bound by
no such count, so there the bot becomes a user of its own, and only after the mounts are made, since
that user could not reach a toolchain in root's home.

bubblewrap holds on to its standard streams, so a bot that closed its stdout would go unnoticed. It is
given /dev/null instead, and bash moves the real pipes into place. bash also says when the sandbox is
ready: what fails before that is the host's fault, and what fails after it is the bot's.
"""

import contextlib
import errno
import fcntl
import functools
import json
import os
import resource
import secrets
import select
import shlex
import shutil
import signal
import stat
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from referee.errors import HostFault
from referee.system.program import Program
from referee.system.sandbox.mounts import (
    BOT_FOLDER,
    SCRATCH,
    SYSTEM_PATH,
    mount_arguments,
    scratch_arguments,
    system_tool,
)
from referee.system.seccomp import compile_filter, sandbox_rules, unnamed_file
from referee.text import printable

SCRATCH_MB = 64
MAX_TASKS = 128  # processes and threads
MAX_OPEN_FILES = 256
_BYTES_PER_FILE = 1024
_BYTES_PER_SOCKET = 256 * 1024  # with its buffer full
_SETUP_SECONDS = 60
ALLOW_NAMESPACES = (
    "It needs bubblewrap 0.6 or later, and the right to make namespaces: sysctl user.max_user_namespaces "
    "must be above 0. On Ubuntu 24.04, load the profile bwrap-userns-restrict from the package "
    "apparmor-profiles. In Docker, start the container with --privileged. docs/sandbox.md has the commands."
)
_ENVIRONMENT = {"PATH": SYSTEM_PATH, "HOME": SCRATCH, "TMPDIR": SCRATCH, "USER": "bot", "LANG": "C.UTF-8"}


def require_sandbox() -> None:
    """Start a real sandbox, to learn before any bot is blamed whether this machine can."""
    with open(os.devnull, "r+b") as nothing:
        null = nothing.fileno()
        trial = spawn_sandbox(Program([system_tool("true", "coreutils")], "/"), None, null, null, null)
    trial.wait()
    if status := trial.process.wait():
        raise HostFault(
            f"the sandbox does not work here: a trial in it ended with status {status}. {ALLOW_NAMESPACES}"
        )


def exit_status(returncode: int) -> int:
    """The exit status as Popen gives it with no sandbox. exit(139) cannot be told from SIGSEGV."""
    return 128 - returncode if 128 < returncode < 128 + signal.NSIG else returncode


def kernel_memory(group: int) -> int:
    """Bytes that a sandbox holds in no process: an estimate for its scratch files and its sockets.

    Scratch space is capped by size, but an empty file costs the kernel memory too.
    """
    try:
        scratch = os.statvfs(f"/proc/{group}/root{SCRATCH}")
        sockets = int(Path(f"/proc/{group}/net/sockstat").read_text().split()[2])
    except (FileNotFoundError, ProcessLookupError, PermissionError):  # it has ended
        return 0
    return (scratch.f_files - scratch.f_ffree) * _BYTES_PER_FILE + sockets * _BYTES_PER_SOCKET


@dataclass
class StartingSandbox:
    process: "subprocess.Popen[bytes]"  # bubblewrap's
    _pipes: tuple[int, int, int, int]
    _open: contextlib.ExitStack

    def wait(self) -> int:
        """Block until the bot is confined. Give the process group that holds all of its processes."""
        with self._open:
            try:
                return _await_confinement(self.process, *self._pipes)
            except BaseException:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(self.process.pid, signal.SIGKILL)
                self.process.wait()
                raise


def spawn_sandbox(
    program: Program,
    memory_mb: int | None,
    stdin: int,
    stdout: int,
    stderr: int,
    *,
    workspace: tuple[str, int] | None = None,
) -> StartingSandbox:
    """Start bubblewrap. The bot runs only once the result's `wait` is called, from any thread.

    The sandbox dies with the thread that calls this. The caller watches resident memory; here
    `memory_mb` only bounds the scratch folder. `workspace` is for builds: a writable folder, and its MiB.
    """
    if sys.platform != "linux":
        raise HostFault("the sandbox needs Linux. Use a Linux machine, or leave out --sandbox.")
    bwrap = shutil.which("bwrap")
    if bwrap is None:
        raise HostFault("the sandbox needs bwrap, which is not on PATH. Install it (apt install bubblewrap).")
    scratch_mb = workspace[1] if workspace else max(1, min(SCRATCH_MB, memory_mb or SCRATCH_MB))
    folders = {SCRATCH: (scratch_mb << 20) + (program.template[1] if program.template else 0)}
    if workspace:
        folders[workspace[0]] = workspace[1] << 20
    user = _own_user()
    try:
        with contextlib.ExitStack() as ours, contextlib.ExitStack() as theirs:
            info, info_end = _pipe(ours, theirs)
            ready, ready_end = _pipe(ours, theirs)
            complaint, complaint_end = _pipe(ours, theirs)
            gate_end, gate = _pipe(theirs, ours)
            streams = [_copy(theirs, descriptor, user) for descriptor in (stdin, stdout, stderr)]
            rules = _in_memory(theirs, compiled_filter())
            before, scratch = scratch_arguments(bwrap, folders, is_root=user is not None)
            options = [*_isolation(user), *mount_arguments(program, scratch)]
            options += ["--chdir", "/", "--seccomp", str(rules)]
            options += ["--info-fd", str(info_end), "--block-fd", str(gate_end)]
            for name, value in _ENVIRONMENT.items():
                options += ["--setenv", name, value]
            # From a file, as the bot can read the command line of its process 1.
            listed = _in_memory(theirs, b"".join(os.fsencode(option) + b"\0" for option in options))
            inner = _launcher(user, streams, ready_end, workspace, program)
            process = subprocess.Popen(
                [*before, bwrap, "--args", str(listed), *inner, *program.argv],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=complaint_end,
                pass_fds=(*streams, rules, listed, info_end, gate_end, ready_end),
                env={},
                cwd="/",
                start_new_session=True,
            )
            return StartingSandbox(process, (info, gate, ready, complaint), ours.pop_all())
    except OSError as error:
        # Our copies of descriptors start at 10, which fails with EINVAL under a limit that low.
        cure = cure_for("open files") if error.errno in (errno.EMFILE, errno.EINVAL) else ""
        raise HostFault(f"could not start the sandbox: {error.strerror}. {cure}".strip()) from None


@functools.cache
def compiled_filter() -> bytes:
    return compile_filter(sandbox_rules())


def cure_for(complaint: str) -> str:
    """What to do, given what bubblewrap or the system said."""
    if "open files" in complaint:
        limit = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
        return (
            f"The limit of {limit:,} open files is too low. Raise it (ulimit -n 4096), or use fewer --jobs."
        )
    if "setpriv" in complaint:
        return "Root may not change user in it, as under Ubuntu's AppArmor profile. Run as an ordinary user."
    if "source path" in complaint or "cp:" in complaint:
        return (
            "A file that the bot needs has gone. If the build cache was deleted, start again to rebuild it."
        )
    if "Resource temporarily unavailable" in complaint:
        return "The limit on processes is too low. Raise it (ulimit -u), or use fewer --jobs."
    return ALLOW_NAMESPACES


def _await_confinement(
    process: "subprocess.Popen[bytes]", info: int, gate: int, ready: int, complaint: int
) -> int:
    report = b""
    while b"}" not in report and (more := _read(info)):
        report += more
    if b"}" in report:
        group: int = json.loads(report)["child-pid"]
        with contextlib.suppress(OSError):
            # Should the host run out of memory between two of our looks, the bot is what gets killed.
            Path(f"/proc/{group}/oom_score_adj").write_text("1000")
        with contextlib.suppress(BrokenPipeError):
            os.write(gate, b"!")
        if _read(ready):
            return group
    words = printable(_read(complaint, 1).decode(errors="replace").strip(), 500) or "bwrap said nothing"
    raise HostFault(f"the sandbox does not work here ({words}). {cure_for(words)}")


def _read(descriptor: int, seconds: float = _SETUP_SECONDS) -> bytes:
    waiting = select.poll()
    waiting.register(descriptor, select.POLLIN)
    return os.read(descriptor, 4096) if waiting.poll(seconds * 1000) else b""


def _isolation(user: int | None) -> list[str]:
    options = ["--unshare-pid", "--unshare-net", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try"]
    options += ["--hostname", "sandbox", "--new-session", "--die-with-parent", "--cap-drop", "ALL"]
    if user is None:
        return [*options, "--unshare-user"]
    return [*options, "--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID"]


def _launcher(
    user: int | None, streams: list[int], ready: int, workspace: tuple[str, int] | None, program: Program
) -> list[str]:
    scale, env = 4 if workspace else 1, program.env
    tasks = _within_ours(resource.RLIMIT_NPROC, scale * MAX_TASKS)
    limits = f"-u {tasks} -n {_within_ours(resource.RLIMIT_NOFILE, scale * MAX_OPEN_FILES)}"
    if workspace:
        limits += f" -f {_within_ours(resource.RLIMIT_FSIZE, workspace[1] << 20) >> 10}"  # bash counts KiB
    script = ""
    if program.template:
        script = f"{system_tool('cp', 'coreutils')} -RP {shlex.quote(program.template[0])} {BOT_FOLDER} && "
    moves = " ".join(f"{number}>&{stream} {stream}>&-" for number, stream in enumerate(streams))
    script += f"exec {moves} 9>&{ready} {ready}>&- && ulimit -c 0 {limits} && echo >&9"
    script += f" && cd {shlex.quote(program.cwd)}"
    # Set last, so that a variable such as LD_PRELOAD has no say in setpriv or bash.
    if env:
        settings = shlex.join(f"{name}={value}" for name, value in env.items())
        script += f" && unset -v {shlex.join(env)} && export {settings}"
    script += ' && exec "$@" 9>&-'
    shell = [system_tool("bash", "bash"), "--norc", "-p", "-c", script, "sandbox"]
    if user is None:
        return shell
    identity = [f"--reuid={user}", f"--regid={user}", "--clear-groups", "--inh-caps=-all"]
    return [system_tool("setpriv", "util-linux"), *identity, *shell]


def _within_ours(kind: int, wanted: int) -> int:
    """The wanted limit, or our own hard limit if that is lower, as it cannot be raised."""
    ours = resource.getrlimit(kind)[1]
    return wanted if ours == resource.RLIM_INFINITY else min(wanted, ours)


def _own_user() -> int | None:
    """Under root, an id that no account and, all but surely, no other sandbox has."""
    if os.geteuid() != 0:
        return None
    mapped = _highest_user()
    if mapped == 0:  # root in name only, inside another user's namespace
        return None
    return (1 << 30) + secrets.randbelow(1 << 28) if mapped >= 1 << 31 else 40_000 + secrets.randbelow(20_000)


@functools.cache
def _highest_user() -> int:
    try:
        rows = [line.split() for line in Path("/proc/self/uid_map").read_text().splitlines()]
    except FileNotFoundError:  # a kernel with no user namespaces
        return 1 << 31
    return max(int(first) + int(count) - 1 for first, _, count in rows)


def _pipe(reader: contextlib.ExitStack, writer: contextlib.ExitStack) -> tuple[int, int]:
    read_end, write_end = os.pipe()
    try:
        return _copy(reader, read_end), _copy(writer, write_end)
    finally:
        os.close(read_end)
        os.close(write_end)


def _copy(stack: contextlib.ExitStack, descriptor: int, owner: int | None = None) -> int:
    """A duplicate above 9, clear of the descriptors that the launcher moves things to."""
    copy = fcntl.fcntl(descriptor, fcntl.F_DUPFD_CLOEXEC, 10)
    stack.callback(os.close, copy)
    if owner is not None and stat.S_ISFIFO(os.fstat(copy).st_mode):
        os.fchown(copy, owner, owner)  # or the bot could not open /dev/stderr
    return copy


def _in_memory(stack: contextlib.ExitStack, data: bytes) -> int:
    with unnamed_file() as file:
        file.write(data)
        file.seek(0)
        return _copy(stack, file.fileno())
