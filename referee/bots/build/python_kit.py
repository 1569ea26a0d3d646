"""A folder for PYTHONPATH that lends any Python `referee.bot`, the games and msgpack, and no more."""

import importlib.util
import shlex
import subprocess
from pathlib import Path

from referee.bots.build import cache
from referee.bots.build.plug_ins import plug_in_files
from referee.bots.snapshots import Listing, copy_listing, list_copy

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


def python_kit(python: str) -> Path:
    """The folder, with bytecode for this Python, since a sandboxed bot could not write its own."""
    plug_ins, metadata = plug_in_files()
    files = plug_ins | _files()
    stamps = [(name, (status := path.stat()).st_size, status.st_mtime_ns) for name, path in files.items()]

    launcher = f'#!/bin/sh\nexec {shlex.quote(python)} "$@"\n'

    def fill(folder: Path) -> None:
        copy_listing(files, folder)
        (folder / "msgpack.py").write_text(_MSGPACK_STAND_IN)
        for name, text in metadata.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(text)
        (folder / "bin").mkdir()  # for PATH, so that in a bot's scripts `python` means this one
        for name in ("python", "python3"):
            (folder / "bin" / name).write_text(launcher)
        # An old Python may not read referee.games, which matters only to a bot that imports it.
        subprocess.run([python, "-I", "-m", "compileall", "-q", folder], capture_output=True, check=False)
        cache.open_to_all(folder)

    key = cache.key(launcher, stamps, metadata, _MSGPACK_STAND_IN)
    return cache.fill_once(cache.cache_root() / "python" / key, fill)


def _files() -> Listing:
    package = Path(__file__).resolve().parents[2]
    files = {f"referee/{name}": package / name for name in _PUBLIC}
    files |= {f"referee/games/{name}": path for name, path in list_copy(package / "games").items()}
    files[START_BOT] = package / "bots" / "build" / START_BOT
    msgpack = importlib.util.find_spec("msgpack")
    assert msgpack is not None and msgpack.origin is not None
    return files | {
        f"spare/msgpack/{name}": path for name, path in list_copy(Path(msgpack.origin).parent).items()
    }
