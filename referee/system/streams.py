"""Standard streams that cannot change a command's outcome by being closed."""

import contextlib
import io
import os
import sys
from typing import Any


class _Output(io.FileIO):
    """It discards what nobody is left to read, as after `| head`, so the work and its exit status go on."""

    is_unread = False

    def write(self, data: Any, /) -> int:
        try:
            return super().write(data)
        except BrokenPipeError:
            _Output.is_unread = True
            return len(data)


class _Progress(io.FileIO):
    """Progress that cannot be written, for any reason, is no reason to stop a run."""

    def write(self, data: Any, /) -> int:
        with contextlib.suppress(OSError):
            return super().write(data)
        return len(data)


def is_output_unread() -> bool:
    return _Output.is_unread


def point_at_null(descriptor: int) -> None:
    null = os.open(os.devnull, os.O_RDWR)
    if null != descriptor:
        os.dup2(null, descriptor)
        os.close(null)
    os.set_inheritable(descriptor, True)


def open_standard_streams() -> None:
    """One that the caller closed becomes the null device, or the next file opened would take its place."""
    for descriptor, name in enumerate(("stdin", "stdout", "stderr")):
        if getattr(sys, name) is None:
            point_at_null(descriptor)
            setattr(sys, name, os.fdopen(descriptor, "w" if descriptor else "r", closefd=False))
    by_line = os.isatty(1) or getattr(sys.stdout, "write_through", False)
    for name, raw, flushes in (
        ("stdout", _Output(1, "w", closefd=False), by_line),
        ("stderr", _Progress(2, "w", closefd=False), True),
    ):
        encoding = getattr(sys, name).encoding
        stream = io.TextIOWrapper(
            io.BufferedWriter(raw), encoding, "backslashreplace", line_buffering=flushes
        )
        setattr(sys, name, stream)
