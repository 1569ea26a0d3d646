"""One running bot: its pipes, its log, pausing it, measuring it and ending it."""

import contextlib
import errno
import functools
import hashlib
import os
import resource
import signal
import subprocess
from collections.abc import Sequence

import trio

from referee.errors import BadInput, HostFault
from referee.records.settings import Settings
from referee.system import confinement, cpu_affinity, process_tree
from referee.system.program import Program, in_working_copy
from referee.system.sandbox import bubblewrap
from referee.tables.pausing import Pauser, resting
from referee.tables.wire import BotFault

MAX_LOG_BYTES = 8 * 1024
MAX_PROCESSES = 256
MEBIBYTE = 1024 * 1024


class BotProcess:
    """Start it from a thread that outlives it: the kernel kills it when that thread ends."""

    def __init__(self, program: Program, settings: Settings, inherited: Sequence[int] = ()) -> None:
        """`inherited` are more file descriptors for it, which only a bot outside the sandbox gets."""
        self._inherited = inherited
        self._sandboxed = settings.sandbox
        self._memory_mb = settings.limits.memory_mb
        self._log = bytearray()
        self._log_was_cut = False
        self.stderr_open = True
        self.memory = self.peak_memory = 0  # bytes, as probed
        self._starting: bubblewrap.StartingSandbox | None = None
        self.overran: BotFault | None = None  # set if it was killed for what it used
        cpu_affinity.unpin()
        self._files = contextlib.ExitStack()  # its working copy and its shared memory
        self._spawn(program)
        self.pauser = Pauser(self._group, settings.limits.move_ms)

    def _spawn(self, program: Program) -> None:
        with contextlib.ExitStack() as ours, contextlib.ExitStack() as theirs:
            child_ends, own_ends = [], []
            try:
                for child_reads in (True, False, False):
                    reader, writer = os.pipe()
                    child_end, own_end = (reader, writer) if child_reads else (writer, reader)
                    theirs.callback(os.close, child_end)
                    ours.callback(os.close, own_end)
                    os.set_blocking(own_end, False)
                    child_ends.append(child_end)
                    own_ends.append(own_end)
                self._popen = self._start(program, *child_ends)
            except OSError as error:
                self._files.close()
                if error.errno in (errno.ENOEXEC, errno.EACCES):
                    cure = "a script needs a #! line, and a binary must be built for this machine"
                    raise BotFault("crash", f"could not be run ({error.strerror}); {cure}") from None
                raise HostFault(
                    f"This machine could not start a bot: {error}. No bot forfeits for it."
                ) from None
            ours.pop_all()
        self.stdin, self.stdout, self.stderr = own_ends
        self._open_pipes = own_ends
        self.pid = self._group = self._popen.pid

    def _start(self, program: Program, stdin: int, stdout: int, stderr: int) -> subprocess.Popen[bytes]:
        if self._sandboxed:
            self._starting = bubblewrap.spawn_sandbox(program, self._memory_mb, stdin, stdout, stderr)
            return self._starting.process
        program = self._files.enter_context(in_working_copy(program))
        return confinement.start(
            program,
            self._files,
            _become_a_bot,
            env={**os.environ, **program.env},
            stdin=stdin,
            stdout=stdout,
            stderr=stderr,
            pass_fds=self._inherited,
            start_new_session=True,
        )

    async def wait_for_sandbox(self) -> None:
        """Call this first. Other bots start, and are watched, in the meantime."""
        if self._starting:
            with trio.CancelScope(shield=True):
                self._group = await trio.to_thread.run_sync(self._starting.wait)
            self.pauser.groups = [self._group]
            self._starting = None

    def drain_stderr(self) -> None:
        """One bounded read, so that a flood cannot hold the referee here."""
        if not self.stderr_open:
            return
        try:
            data = os.read(self.stderr, MEBIBYTE)
        except BlockingIOError:
            return
        self.stderr_open = bool(data)
        self._log += data[-MAX_LOG_BYTES - 1 :]
        if len(self._log) > MAX_LOG_BYTES:
            del self._log[:-MAX_LOG_BYTES]
            self._log_was_cut = True

    def take_log(self) -> str:
        """The tail of what it has written to stderr since this was last called."""
        self.drain_stderr()
        if not self._log:
            return ""
        text = ("[earlier output cut]\n" if self._log_was_cut else "") + self._log.decode(errors="replace")
        self._log.clear()
        self._log_was_cut = False
        return text

    def probe(self) -> None:
        """Look over its processes: learn of new process groups, and kill it if it has grown too large."""
        if self._starting or self.exit_status() is not None:
            return
        members = process_tree.tree_of(self.pid)
        if not self._sandboxed:
            self.pauser.groups[1:] = process_tree.groups_of(members[1:]) - {self._group}
        self.pauser.look(members)
        allowed = None if self._memory_mb is None else self._memory_mb * MEBIBYTE
        used = process_tree.memory_of(members)
        if allowed is not None and used > allowed and len(members) > 1:
            used = process_tree.memory_of(members, share_pages=True)
        if self._sandboxed:
            used += bubblewrap.kernel_memory(self._group)
        self.memory, self.peak_memory = used, max(self.peak_memory, used)
        if allowed is not None and used > allowed:
            detail = f"used {used / MEBIBYTE:,.0f} MiB of memory, over the limit of {self._memory_mb:,} MiB"
        elif len(members) > MAX_PROCESSES:
            detail = f"had {len(members):,} processes, over the limit of {MAX_PROCESSES}"
        else:
            return
        self.overran = BotFault("resources", detail)
        self.kill()

    def exit_status(self) -> int | None:
        """None while it lives. Negative for a signal."""
        status = self._popen.poll()
        return bubblewrap.exit_status(status) if status is not None and self._sandboxed else status

    async def exits_within(self, seconds: float) -> bool:
        waited, nap = 0.0, 0.001
        # Counting naps, not reading the time, keeps the referee's own stalls out of it.
        while self.exit_status() is None and waited < seconds:
            self.drain_stderr()
            await trio.sleep(nap)
            waited, nap = waited + nap, min(1.3 * nap, 0.02)
        return self.exit_status() is not None

    def end_input(self) -> None:
        self._open_pipes.remove(self.stdin)
        os.close(self.stdin)

    def kill(self) -> None:
        """SIGKILL, which needs no consent and reaches paused processes too."""
        cpu_affinity.unpin()  # while its process ids are still its own
        resting.discard(self.pauser)
        if self._popen.poll() is None:
            # Stopped first, so that nothing forks between our listing it and killing it.
            self.pauser.send(signal.SIGSTOP)
            process_tree.kill_all(reversed(process_tree.tree_of(self.pid)))
        self.pauser.send(signal.SIGKILL)
        self._popen.wait()

    def close(self) -> None:
        """Kill it and free its pipes. Its log can still be taken."""
        self.kill()
        self.drain_stderr()
        self.stderr_open = False
        while self._open_pipes:
            os.close(self._open_pipes.pop())
        self._files.close()


def _become_a_bot() -> None:
    process_tree.signal_on_parent_death(signal.SIGKILL)
    process_tree.adopt_orphans()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a crash a match would fill the disk


def require_pinned(program: Program) -> None:
    """A file that runs in place must be the one that the run began with."""
    for path, sha256 in program.pinned.items():
        try:
            found = os.stat(path)
            unchanged = _file_hash(path, found.st_ino, found.st_ctime_ns, found.st_size) == sha256
        except FileNotFoundError:
            unchanged = False
        if not unchanged:
            raise BotChanged(f"{path} has changed since the run began, so play has stopped.")


class BotChanged(BadInput):
    """Going on would mix two versions of a bot under one name."""


@functools.lru_cache(maxsize=1024)
def _file_hash(path: str, *version: int) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
