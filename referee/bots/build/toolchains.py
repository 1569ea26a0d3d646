"""Finding compilers and interpreters, and the folders that each needs in a sandbox.

Only the host's PATH decides what is found here. A bot may ask for a tool by name, but no path of its
choosing is ever run or exposed by this module.
"""

import functools
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from referee.errors import HostFault

_PREFIX_PARTS = ("bin", "lib", "lib64", "libexec", "include", "conf", "release", "pyvenv.cfg")


class MissingToolchain(HostFault):
    """This machine lacks a compiler or an interpreter that a bot needs."""


@dataclass(frozen=True, slots=True)
class Tool:
    path: str
    readable: tuple[str, ...]
    version: str  # changes when the tool does. For Python, such as 3.12
    package_folders: tuple[str, ...] = ()  # for Python


@dataclass(frozen=True, slots=True)
class Toolchain:
    """How to find one of a language's tools."""

    name: str
    package: str  # Debian's
    other_names: tuple[str, ...] = ()
    # What makes a version manager's shim say where the real tool is: the tool itself, or its prefix.
    locate: tuple[str, ...] = ()
    beside: "Toolchain | None" = None  # a tool that it is installed with
    parts: tuple[str, ...] = ()  # more of its prefix that it reads
    version_flag: str = "--version"

    def find(self) -> Tool:
        names = [self.name, *self.other_names]
        if self.beside:
            names.insert(0, str(Path(self.beside.find().path).with_name(self.name)))
        found = next(filter(None, map(shutil.which, names)), None)
        if found is None:
            cure = f"Install it (on Debian: apt install {self.package})."
            raise MissingToolchain(f"needs {self.name}, which is not on PATH. {cure}")
        path = Path(_behind_shim(self, os.path.abspath(found)))
        real = path.resolve()
        readable = [*links_to(path), *(part for name in self.parts for part in real.parent.parent.glob(name))]
        readable += parts_of(real.parent.parent, self.name) if real.parent.name == "bin" else []
        # conda links to a tool in a folder of its own, which still needs the environment's libraries.
        if prefix := next((folder for folder in real.parents if (folder / "conda-meta").is_dir()), None):
            readable += [*parts_of(prefix, self.name), *prefix.glob("*-conda-linux-*")]
        status = real.stat()
        return Tool(str(path), existing(readable), f"{real} {status.st_size} {status.st_mtime_ns}")

    def find_if_installed(self) -> Tool | None:
        try:
            return self.find()
        except MissingToolchain:
            return None


@functools.cache
def _behind_shim(tool: Toolchain, path: str) -> str:
    """The real tool behind a version manager's shim, which needs the user's home and is slow to start."""
    real = Path(path).resolve()
    if not tool.locate or (real.is_relative_to("/usr") and real.name != "rustup"):
        return path
    try:
        answer = Path(ask([path, *tool.locate]))
    except (OSError, subprocess.SubprocessError):
        raise MissingToolchain(
            f"needs {tool.name}, but {path} does not work. Run it by hand to see why."
        ) from None
    return next((str(place) for place in (answer / "bin" / tool.name, answer) if place.is_file()), path)


def ask(command: list[str]) -> str:
    # From /, so that no file in a bot's folder (rust-toolchain.toml, go.mod) has a say.
    done = subprocess.run(
        command, cwd="/", stdin=subprocess.DEVNULL, capture_output=True, timeout=60, check=True
    )
    return os.fsdecode(done.stdout).strip().rpartition("\n")[2]


def parts_of(prefix: Path, name: str) -> list[Path]:
    """The folders of an install to show. Not the whole prefix, as people keep their own work there too."""
    home = Path(os.path.expanduser("~")).resolve()
    if prefix.resolve() in (home, home / ".local"):
        return [*prefix.glob(f"lib/{name}*"), *prefix.glob(f"lib/lib{name}*"), prefix / "pyvenv.cfg"]
    if (prefix / "conf" / "settings.xml").exists():  # Maven's, which may hold passwords
        return [prefix / part for part in ("bin", "lib", "boot", "conf/logging")]
    return [prefix / part for part in _PREFIX_PARTS]


def links_to(path: Path) -> list[Path]:
    """The path, and each step from it to the real file."""
    steps = [path]
    while steps[-1].is_symlink() and len(steps) < 20:
        steps.append(Path(os.path.normpath(steps[-1].parent.resolve() / steps[-1].readlink())))
    return steps


def existing(paths: list[Path]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(str(path) for path in paths if path.exists()))
