"""Running one build command under limits, inside the sandbox or out."""

import contextlib
import os
import select
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from referee.build.cache import open_to_all
from referee.errors import BadInput
from referee.sandbox.bubblewrap import kernel_memory, start_sandboxed
from referee.sources.archives import extract_build
from referee.sources.copies import SizeLimits
from referee.system import process_tree
from referee.system.program import Program
from referee.text import printable_lines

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
    keeper = subprocess.Popen(
        [sys.executable, "-P", str(Path(__file__).with_name("build_keeper.py")), *command.argv],
        cwd=command.cwd,
        env={**os.environ, **command.env},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,  # Ctrl-C must not end the keeper before it has cleared up
    )
    with keeper:  # leaving closes its stdin, and waits
        assert keeper.stdout is not None
        _watch(keeper, keeper.stdout.fileno(), seconds, lambda: False)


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
                process, group = start_sandboxed(job, None, *streams, workspace=(str(folder), space_mb))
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
    started = looked = time.monotonic()
    start = end = b""
    is_open = True
    failure = ""
    while not failure and (is_open or process.poll() is None):
        if waiting.poll(50 if is_open else 2):
            chunk = os.read(output, 1 << 16)
            if not (is_open := bool(chunk)):
                waiting.unregister(output)
            room = _KEPT_BYTES - len(start)
            start, end = start + chunk[:room], (end + chunk[room:])[-_KEPT_BYTES:]
        if (now := time.monotonic()) - started > seconds:
            failure = f"its build was stopped at the limit of {seconds:g} s"
        elif now - looked > 0.05:
            looked = now
            if too_large():
                failure = f"its build was stopped at the limit of {BUILD_MEMORY_MB:,} MiB of memory"
    if failure or process.returncode:
        words = (start + (b"\n[...]\n" if len(end) == _KEPT_BYTES else b"") + end).decode(errors="replace")
        failure = failure or f"its build failed with exit status {process.returncode}"
        raise BuildError(f"{failure}:\n{printable_lines(words, '  ')}" if words.strip() else f"{failure}.")


def _memory_mb(group: int) -> int:
    total = process_tree.memory_of(process_tree.tree_of(group)) + kernel_memory(group)
    return total >> 20
