"""Keeping the host's paths out of text that came from a bot, a compiler or the system."""

import contextlib
import os
import re
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

import referee
from referee.bots.build.cache import cache_root
from referee.records.entrant import Entrant
from referee.system.program import TEMPORARY
from referee.system.sandbox.mounts import BOT_FOLDER, SCRATCH

# Where a bot's copy runs from: the cache or the run's folder once that is hidden, or the sandbox.
_HASHED = r"(?:…|<cache>|<league>)(?:/[\w.-]+){0,3}?/[0-9a-f]{32,64}(?:/bot)?"
_BOTS_COPY = re.compile(
    rf"(?:{_HASHED}|(?:…|{SCRATCH})(?:/{TEMPORARY}\w+)?{BOT_FOLDER.removeprefix(SCRATCH)})/"
)


class PathHider:
    """Turns `/home/ann/bots/deep.py` into `…/deep.py`, for the folders that a run is known to use.

    A file in the referee's copy of a bot gets the name that it has in the bot's own folder.
    """

    def __init__(self, folder: Path, python: str | None, entrants: Iterable[Entrant]) -> None:
        known: list[str | Path] = [folder, Path(referee.__file__).parent.parent]
        known += [sys.prefix, sys.base_prefix, tempfile.gettempdir(), os.path.expanduser("~")]
        with contextlib.suppress(OSError):
            known.append(cache_root())
        if python:
            known.append(Path(python).parent.parent)
        for entrant in entrants:
            if os.path.isabs(entrant.path):
                known.append(entrant.path if entrant.kind == "command" else os.path.dirname(entrant.path))
        spellings = {spell(path) for path in known for spell in (os.path.abspath, os.path.realpath)}
        longest_first = sorted(spellings - {"/", "/usr"}, key=len, reverse=True)
        self._folders = re.compile(rf"(?<![\w.])(?:{'|'.join(map(re.escape, longest_first))})(?![\w-])")

    def __call__(self, text: str) -> str:
        return _BOTS_COPY.sub("", self._folders.sub("…", text))
