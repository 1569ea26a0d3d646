"""The one place where a command that builds, fetches or reads a bot's source is started, under limits."""

import contextlib
import os
import re
import select
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import IO

import psutil

from referee.bots.archives import extract_build
from referee.bots.build.cache import open_to_all, size_of
from referee.bots.build.toolchains import Toolchain
from referee.bots.size_limits import SizeLimits
from referee.errors import BadInput, HostFault
from referee.system import confinement, process_tree
from referee.system.program import Program
from referee.system.sandbox.bubblewrap import kernel_memory, spawn_sandbox
from referee.text import printable, printable_lines

BUILD_SECONDS = 300.0
WALL_TIME_FACTOR = 5  # a build can make itself wait, so its wall time is bounded too
BUILD_MEMORY_MB = 2048  # in the sandbox, as is the next
BUILD_SPACE_MB = 512
FETCH_SECONDS = 600.0
FETCH_SPACE_MB = 2048
_QUIET_SECONDS = 0.5  # a step that takes longer is announced
_KEPT_BYTES = 4000  # of each end of the output: a compiler's cause comes first, and make's last
# A stranger's build gets no folder of the host's to write in. It works on a copy in memory, of a
# fixed size and at the path that the result will have, and hands that out as a tar.
_IN_MEMORY = (
    'source=$1 folder=$2 cwd=$3; shift 3; shopt -s dotglob; cp -R --preserve=timestamps "$source"/* '
    '"$folder" && cd "$cwd" && "$@" >&2 && exec tar -C "$folder" --hard-dereference -cf - .'
)
# Package tools have one exit status for a package that does not exist and for an index that is down.
_NO_NETWORK = re.compile(
    r"(?i)connection (refused|reset|closed)|(could not|couldn't|failed to) (connect|resolve host)|dns error"
    r"|error sending request|timed out|certificate[: ]|dial tcp|GOPROXY=off|\b(50[0234]|429) [A-Z]|got 50\d"
    r"|code E(CONN|NOTFOUND|AI_AGAIN|NET|TIMEDOUT|NOTCACHED|5\d\d|40[137]|429)|No space left"
)


class BuildError(BadInput):
    """The bot cannot be made into a program, through its own fault."""


class OutOfTime(BuildError):
    pass


def build(command: Program, sandbox: bool, seconds: float, news: str) -> None:
    """Run a step of a build. Call it in a table process, which ends any daemon that is left."""
    with _announced(news):
        if sandbox:
            _run_in_sandbox(command, Path(command.writable[0]), seconds)
        else:
            _run(command, "its build", seconds, lambda pid: "")


def fetch(command: Program, news: str) -> None:
    looked = time.monotonic()

    def overrun(pid: int) -> str:
        nonlocal looked
        if pid and time.monotonic() - looked < 1:
            return ""
        size, looked = size_of(Path(command.writable[0])), time.monotonic()
        return f"{FETCH_SPACE_MB:,} MiB" if size > FETCH_SPACE_MB << 20 else ""

    try:
        with _announced(news):
            _run(command, "the download of its packages", FETCH_SECONDS, overrun)
    except BuildError as error:
        if not isinstance(error, OutOfTime) and not _NO_NETWORK.search(str(error)):
            raise
        cure = "This machine cannot reach its package index. Check its network and its index's address."
        raise HostFault(f"{news} failed. {cure} In detail, {error}") from None
    if limit := overrun(0):
        raise BuildError(f"its packages are over the limit of {limit}.")


def ask_about_source(tool: Toolchain, words: list[str], cwd: Path, env: dict[str, str] | None = None) -> str:
    """What a compiler prints of the files that a source draws in. If that fails, its build will say why."""
    with contextlib.suppress(HostFault):
        argv = [tool.find().path, *words]
        return answer_of(Program(argv, str(cwd), {**os.environ, **(env or {})}, trusted=True))
    return ""


def answer_of(command: Program, seconds: float = 20) -> str:
    """What it prints, whether or not it fails."""
    with tempfile.TemporaryFile() as answer:
        with contextlib.suppress(BuildError):
            _run(command, "", seconds, _memory_overrun, answer)
        answer.seek(0)
        return os.fsdecode(answer.read(4 << 20))


def listed_in_rule(tool: Toolchain, words: list[str], cwd: Path) -> list[Path]:
    """The files in the rule for make that this command prints."""
    rule = ask_about_source(tool, words, cwd)
    return [cwd / re.sub(r"\\(.)", r"\1", word) for word in re.findall(r"(?:\\.|[^\s\\])+", rule)]


@contextlib.contextmanager
def _announced(news: str) -> Iterator[None]:
    def announce() -> None:
        if news not in _announcements:
            _announcements.add(news)
            print(f"{printable(news)}...", file=sys.stderr, flush=True)

    timer = threading.Timer(_QUIET_SECONDS, announce)
    timer.start()
    try:
        yield
    finally:
        timer.cancel()


_announcements: set[str] = set()


def _run(
    command: Program,
    what: str,
    seconds: float,
    overrun: Callable[[int], str],
    stdout: IO[bytes] | None = None,
) -> None:
    files = contextlib.ExitStack()
    try:
        process = confinement.start(
            command,
            files,
            env=command.env,
            stdin=subprocess.DEVNULL,
            stdout=stdout or subprocess.PIPE,
            stderr=subprocess.PIPE if stdout else subprocess.STDOUT,
            process_group=0,
        )
    except (FileNotFoundError, PermissionError) as error:
        raise BuildError(f"{what} could not start {printable(command.argv[0])}: {error.strerror}.") from None
    with files, process:
        output = process.stdout or process.stderr
        assert output is not None
        try:
            _watch(process, output.fileno(), what, seconds, lambda: overrun(process.pid))
        finally:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)


def _run_in_sandbox(command: Program, folder: Path, seconds: float) -> None:
    """Replace what `folder` holds with what the build makes of it."""
    with (
        tempfile.TemporaryDirectory(dir=folder.parent) as parent,
        tempfile.TemporaryFile(dir=folder.parent) as result,
        open(os.devnull, "rb") as nothing,
    ):
        source = folder.rename(Path(parent, "source"))
        folder.mkdir()
        open_to_all(source)
        space_mb = BUILD_SPACE_MB + (size_of(source) >> 20)
        argv = ["bash", "-c", _IN_MEMORY, "build", str(source), str(folder), command.cwd, *command.argv]
        job = replace(command, argv=argv, cwd="/", readable=[*command.readable, str(source)])
        read_end, write_end = os.pipe()
        with open(read_end, "rb"):
            with open(write_end, "wb"):
                streams = (nothing.fileno(), result.fileno(), write_end)
                starting = spawn_sandbox(job, None, *streams, workspace=(str(folder), space_mb))
            process, group = starting.process, starting.wait()
            try:
                _watch(
                    process,
                    read_end,
                    "its build",
                    seconds,
                    lambda: _memory_overrun(group, kernel_memory(group)),
                )
            except BuildError:
                source.rename(folder)  # as it was, since there may be another way to build it
                raise
            finally:
                if process.poll() is None:
                    with contextlib.suppress(ProcessLookupError):
                        os.killpg(group, signal.SIGKILL)
                    process.wait()
        result.seek(0)
        extract_build(result, folder, SizeLimits(unpacked_bytes=space_mb << 20))


def _watch(
    process: "subprocess.Popen[bytes]", output: int, what: str, seconds: float, overrun: Callable[[], str]
) -> None:
    waiting = select.poll()
    waiting.register(output, select.POLLIN)
    clock, looked = BuildClock(process.pid, seconds), time.monotonic()
    start = end = b""
    is_open = True
    kind, failure = BuildError, ""
    has_exited = False
    while not failure and not has_exited:
        has_exited = process.poll() is not None
        # One more read takes all that it wrote. A daemon may hold the pipe open for ever.
        if waiting.poll(0 if has_exited else 50 if is_open else 2):
            chunk = os.read(output, 1 << 16)
            if not (is_open := bool(chunk)):
                waiting.unregister(output)
            room = _KEPT_BYTES - len(start)
            start, end = start + chunk[:room], (end + chunk[room:])[-_KEPT_BYTES:]
        if not has_exited and (now := time.monotonic()) - looked > 0.05:
            looked = now
            if clock.is_over():
                kind, failure = OutOfTime, f"{what} was stopped at the limit of {seconds:g} s"
            elif limit := overrun():
                failure = f"{what} was stopped at the limit of {limit}"
    if failure or process.returncode:
        words = (start + (b"\n[...]\n" if len(end) == _KEPT_BYTES else b"") + end).decode(errors="replace")
        failure = failure or f"{what} failed with exit status {process.returncode}"
        raise kind(f"{failure}:\n{printable_lines(words, '  ')}" if words.strip() else f"{failure}.")


def _memory_overrun(pid: int, more: int = 0) -> str:
    total = process_tree.memory_of(process_tree.tree_of(pid)) + more
    return f"{BUILD_MEMORY_MB:,} MiB of memory" if total >> 20 > BUILD_MEMORY_MB else ""


class BuildClock:
    """While a build has work for a core it is charged the CPU time that it gets, and otherwise wall time."""

    def __init__(self, pid: int, limit: float) -> None:
        self._limit = limit
        self._pid = pid
        self._started = self._read_at = time.monotonic()
        self._idle = 0.0
        self._cpu = 0.0

    def is_over(self) -> bool:
        """Whether the build has used up its time.

        Call it several times a second. If the machine is too busy to tell, that is a HostFault.
        """
        processes, now = process_tree.tree_of(self._pid), time.monotonic()
        self._cpu = max(self._cpu, sum(map(_cpu_seconds, processes)))
        if not any(map(_is_runnable, processes)):
            self._idle += now - self._read_at
        self._read_at, wall = now, now - self._started
        if min(wall, self._idle + self._cpu) > self._limit:
            return True
        if wall <= WALL_TIME_FACTOR * self._limit:
            return False
        if os.getloadavg()[0] > (os.cpu_count() or 1):
            raise HostFault(
                f"This machine is too busy to build a bot: it gave {self._cpu:,.0f} s of CPU time in "
                f"{wall:,.0f} s. Try again when it has less to do."
            )
        return True


def _cpu_seconds(pid: int) -> float:
    """A process's CPU time, with that of its children that have ended."""
    with contextlib.suppress(psutil.Error):
        return float(sum(psutil.Process(pid).cpu_times()[:4]))
    return 0.0


def _is_runnable(pid: int) -> bool:
    stats = (process_tree.read_proc(f"/proc/{pid}/task/{n}/stat") for n in process_tree.threads_of(pid))
    return any(stat.rpartition(b") ")[2].startswith(b"R") for stat in stats)
