"""Running one build command under limits, inside the sandbox or out."""

import contextlib
import os
import select
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from referee.bots.archives import extract_build
from referee.bots.build.build_clock import BuildClock
from referee.bots.build.cache import open_to_all
from referee.bots.size_limits import SizeLimits
from referee.errors import BadInput
from referee.system import process_tree
from referee.system.program import Program
from referee.system.sandbox.bubblewrap import kernel_memory, spawn_sandbox
from referee.text import printable, printable_lines

BUILD_SECONDS = 300.0
BUILD_MEMORY_MB = 2048  # in the sandbox, as is the next
BUILD_SPACE_MB = 512
_KEPT_BYTES = 4000  # of each end of the output: a compiler's cause comes first, and make's last
# A stranger's build gets no folder of the host's to write in. It works on a copy in memory, of a
# fixed size and at the path that the result will have, and hands that out as a tar.
_IN_MEMORY = (
    'source=$1 folder=$2 cwd=$3; shift 3; cp -R "$source"/. "$folder" && cd "$cwd" && "$@" >&2 && '
    'exec tar -C "$folder" --hard-dereference -cf - .'
)


class BuildError(BadInput):
    """The bot cannot be made into a program, through its own fault."""


def build_openly(command: Program, seconds: float) -> None:
    """Build with no sandbox. Call it in a table process, which ends any daemon that is left."""
    try:
        build = subprocess.Popen(
            command.argv,
            cwd=command.cwd,
            env={**os.environ, **command.env},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            process_group=0,
        )
    except (FileNotFoundError, PermissionError) as error:
        raise BuildError(
            f"its build could not start {printable(command.argv[0])}: {error.strerror}."
        ) from None
    with build:
        assert build.stdout is not None
        try:
            _watch(build, build.stdout.fileno(), seconds, lambda: False)
        finally:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(build.pid, signal.SIGKILL)


def build_in_sandbox(command: Program, folder: Path, seconds: float) -> None:
    """Replace what `folder` holds with what the build makes of it."""
    with (
        tempfile.TemporaryDirectory(dir=folder.parent) as parent,
        tempfile.TemporaryFile(dir=folder.parent) as result,
        open(os.devnull, "rb") as nothing,
    ):
        source = folder.rename(Path(parent, "source"))
        folder.mkdir()
        open_to_all(source)
        space_mb = BUILD_SPACE_MB + (sum(path.lstat().st_size for path in source.rglob("*")) >> 20)
        argv = ["/bin/sh", "-c", _IN_MEMORY, "build", str(source), str(folder), command.cwd, *command.argv]
        job = replace(command, argv=argv, cwd="/", readable=[*command.readable, str(source)])
        read_end, write_end = os.pipe()
        with open(read_end, "rb"):
            with open(write_end, "wb"):
                streams = (nothing.fileno(), result.fileno(), write_end)
                starting = spawn_sandbox(job, None, *streams, workspace=(str(folder), space_mb))
            process, group = starting.process, starting.wait()
            try:
                _watch(process, read_end, seconds, lambda: _memory_mb(group) > BUILD_MEMORY_MB)
            finally:
                if process.poll() is None:
                    with contextlib.suppress(ProcessLookupError):
                        os.killpg(group, signal.SIGKILL)
                    process.wait()
        result.seek(0)
        extract_build(result, folder, SizeLimits(unpacked_bytes=space_mb << 20))


def _watch(
    process: "subprocess.Popen[bytes]", output: int, seconds: float, too_large: Callable[[], bool]
) -> None:
    waiting = select.poll()
    waiting.register(output, select.POLLIN)
    clock, looked = BuildClock(process.pid, seconds), time.monotonic()
    start = end = b""
    is_open = True
    failure = ""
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
                failure = f"its build was stopped at the limit of {seconds:g} s"
            elif too_large():
                failure = f"its build was stopped at the limit of {BUILD_MEMORY_MB:,} MiB of memory"
    if failure or process.returncode:
        words = (start + (b"\n[...]\n" if len(end) == _KEPT_BYTES else b"") + end).decode(errors="replace")
        failure = failure or f"its build failed with exit status {process.returncode}"
        raise BuildError(f"{failure}:\n{printable_lines(words, '  ')}" if words.strip() else f"{failure}.")


def _memory_mb(group: int) -> int:
    total = process_tree.memory_of(process_tree.tree_of(group)) + kernel_memory(group)
    return total >> 20
