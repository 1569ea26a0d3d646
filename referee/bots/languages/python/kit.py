"""A folder for PYTHONPATH that lends any Python `referee.bot`, the games and msgpack, and no more."""

import functools
import importlib.util
import re
import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from referee.bots.build import cache
from referee.bots.build.toolchains import Tool
from referee.bots.file_kinds import Listing
from referee.bots.languages.python.modules import TAKEN, imported
from referee.bots.size_limits import SizeLimits
from referee.bots.snapshots import copy_listing, list_bot
from referee.games.registry import ENTRY_POINT_GROUP

if TYPE_CHECKING:
    from referee.bots.build.job import Job

_PUBLIC = ("__init__.py", "bot.py", "breakpoint_hook.py", "errors.py", "safe_toml.py", "text.py")
START_BOT = "start_bot.py"
# PYTHONPATH goes before site-packages, but a bot's own msgpack should win: it may be the version
# that its other libraries need, and its C extension is sure to fit that Python.
_MSGPACK_STAND_IN = """\
import os, sys
here, path = os.path.dirname(__file__), sys.path[:]
sys.path[:] = [folder for folder in path if folder != here] + [os.path.join(here, "spare")]
del sys.modules["msgpack"]
try:
    import msgpack
finally:
    sys.path[:] = path
"""


def python_kit(python: Tool, job: "Job") -> Path:
    """The folder, with bytecode for this Python, since a sandboxed bot could not write its own."""
    files, texts = _contents(tuple(sys.path))
    launcher = f'#!/bin/sh\nexec {shlex.quote(python.path)} "$@"\n'  # as `python` in a bot's scripts
    texts = texts | {"bin/python": launcher, "bin/python3": launcher}
    stamps = [(name, (status := path.stat()).st_size, status.st_mtime_ns) for name, path in files.items()]

    def fill(folder: Path) -> None:
        copy_listing(files | texts, folder)
        # An old Python may not read referee.games, which matters only to a bot that imports it.
        job.ask([python.path, "-I", "-m", "compileall", "-q", str(folder)], python.readable, folder)

    return cache.fill_once(job.cache / "shared" / cache.key(stamps, texts, python.readable), fill)


@functools.cache
def _contents(search_path: tuple[str, ...]) -> tuple[Listing, dict[str, str]]:
    """The files to lend, and the texts to write. Installed plug-in games come with their metadata."""
    from importlib.metadata import entry_points

    here = Path(__file__).resolve().parent
    files = {f"referee/{name}": here.parents[2] / name for name in _PUBLIC} | _files_of("referee.games")
    files |= {f"spare/{name}": path for name, path in _files_of("msgpack").items()}
    files |= {START_BOT: here / START_BOT, "sitecustomize.py": here / "use_snapshot.py"}
    texts = {"msgpack.py": _MSGPACK_STAND_IN}
    for point in entry_points(group=ENTRY_POINT_GROUP):
        name, version = (point.dist.name, point.dist.version) if point.dist else (point.module, "0")
        folder = f"{re.sub(r'[-_.]+', '_', name)}-{version}.dist-info"
        texts[f"{folder}/METADATA"] = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        listed = texts.get(f"{folder}/entry_points.txt", f"[{ENTRY_POINT_GROUP}]\n")
        texts[f"{folder}/entry_points.txt"] = f"{listed}{point.name} = {point.value}\n"
        files = _with_its_imports(point.module.partition(".")[0]) | files
    return files, texts


def _with_its_imports(first: str) -> Listing:
    """A top-level module, and the pure-Python ones that it imports, directly or not."""
    files: Listing = {}
    names = [first]
    for name in names:
        found = _files_of(name)
        # Compiled code fits one Python only, and would hide the bot's own copy of that library.
        if name == first or not any(file.endswith(".so") for file in found):
            files |= found
            sources = (path for file, path in found.items() if file.endswith(".py"))
            wanted = {one.partition(".")[0] for path in sources for one, level in imported(path) if not level}
            names += sorted(wanted - {*names, *TAKEN})
    return files


def _files_of(module: str) -> Listing:
    """A module's files, from the import system, as only it knows where an editable install is."""
    try:
        spec = importlib.util.find_spec(module)
    except (ImportError, ValueError):
        return {}
    if spec and spec.submodule_search_locations:
        return {
            f"{module.replace('.', '/')}/{name}": path
            for folder in map(Path, spec.submodule_search_locations)
            if folder.is_dir()
            for name, path in list_bot(folder, SizeLimits(), links_may_leave=True).items()
        }
    origin = Path(spec.origin) if spec and spec.origin else None
    return {origin.name: origin} if origin and origin.is_file() else {}
