"""What `breakpoint()` does in a Python bot under `referee debug`, where stdin carries the referee's messages.

This module runs on the bot's own Python.
"""

import functools
import os
import pdb
import sys
from typing import TextIO


class _Debugger(pdb.Pdb):
    def set_quit(self) -> None:
        super().set_quit()
        sys.exit("You quit the debugger, which ends the bot.")  # pdb would show a BdbQuit traceback


def prompt() -> None:
    keyboard = os.environ.get("REFEREE_KEYBOARD")  # a file descriptor
    if keyboard is None:
        print("breakpoint() is skipped in the sandbox. For a prompt, pass --no-sandbox.", file=sys.stderr)
        return
    _Debugger(stdin=_reader(int(keyboard)), stdout=sys.stderr).set_trace(sys._getframe(1))


@functools.lru_cache(maxsize=1)
def _reader(descriptor: int) -> TextIO:
    """One for all breakpoints, as it holds what was typed ahead."""
    return open(descriptor, closefd=False)
