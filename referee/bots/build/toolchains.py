"""Finding compilers and interpreters, and the folders that each needs in a sandbox.

Only the host's PATH and `--python` decide what is found here. A bot may ask for a tool by name, but
no path of its choosing is ever run or exposed by this module.
"""

import functools
import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from referee.errors import HostFault
from referee.text import printable


class MissingToolchain(HostFault):
    """This machine lacks a compiler or an interpreter that a bot needs."""


@dataclass(frozen=True, slots=True)
class Tool:
    path: str
    readable: tuple[str, ...]
    version: str  # changes when the tool does. For Python, such as 3.12
    package_folders: tuple[str, ...] = ()  # for Python


@dataclass(frozen=True, slots=True)
class _Known:
    package: str  # Debian's
    other_names: tuple[str, ...] = ()
    # What makes a version manager's shim say where the real tool is: the tool itself, or its prefix.
    locate: tuple[str, ...] = ()


KNOWN_TOOLS = {
    "cc": _Known("gcc", ("gcc", "clang")),
    "gcc": _Known("gcc"),
    "c++": _Known("g++", ("g++", "clang++")),
    "g++": _Known("g++"),
    "make": _Known("make"),
    "java": _Known("default-jdk"),
    "javac": _Known("default-jdk"),
    "mvn": _Known("maven"),
    "rustc": _Known("rustc", locate=("--print", "sysroot")),
    "cargo": _Known("cargo"),
    "go": _Known("golang", locate=("env", "GOROOT")),
    "node": _Known("nodejs", ("nodejs",), ("-p", "process.execPath")),
    "ruby": _Known("ruby", locate=("-e", "puts RbConfig.ruby")),
    "perl": _Known("perl", locate=("-e", "print $^X")),
    "bash": _Known("bash", ("sh",)),
}
_PREFIX_PARTS = ("bin", "lib", "lib64", "libexec", "include", "conf", "release", "pyvenv.cfg")
_DESCRIBE_PYTHON = (
    "import json, sys; version = '%d.%d' % sys.version_info[:2]; "
    "print(json.dumps([sys.executable, sys.prefix, sys.base_prefix, version, sys.path]))"
)


def find_tool(name: str) -> Tool:
    known = KNOWN_TOOLS[name]
    found = next(filter(None, map(shutil.which, (name, *known.other_names))), None)
    if found is None:
        raise MissingToolchain(
            f"needs {name}, which is not on PATH. Install it (on Debian: apt install {known.package})."
        )
    path = Path(_behind_shim(name, os.path.abspath(found)))
    real = path.resolve()
    readable = (
        [*_links_to(path), *_parts_of(real.parent.parent, name)] if real.parent.name == "bin" else [real]
    )
    # conda links to a tool in a folder of its own, which still needs the environment's libraries.
    if prefix := next((folder for folder in real.parents if (folder / "conda-meta").is_dir()), None):
        readable += [*_parts_of(prefix, name), *prefix.glob("*-conda-linux-*")]
    if name == "go":
        readable += [real.parent.parent / part for part in ("pkg", "src", "VERSION", "go.env")]
    status = real.stat()
    return Tool(str(path), _existing([*readable, path]), f"{real} {status.st_size} {status.st_mtime_ns}")


def installed_tools() -> list[Tool]:
    tools = []
    for name in KNOWN_TOOLS:
        try:
            tools.append(find_tool(name))
        except MissingToolchain:
            continue
    return tools


@functools.cache
def _behind_shim(name: str, path: str) -> str:
    """The real tool behind a version manager's shim, which needs the user's home and is slow to start."""
    real = Path(path).resolve()
    if real.name == "rustup" and name == "cargo":
        return str(Path(find_tool("rustc").path).with_name("cargo"))
    locate = KNOWN_TOOLS[name].locate
    if not locate or (real.is_relative_to("/usr") and real.name != "rustup"):
        return path
    try:
        answer = Path(_ask([path, *locate]))
    except (OSError, subprocess.SubprocessError):
        raise MissingToolchain(
            f"needs {name}, but {path} does not work. Run it by hand to see why."
        ) from None
    return next((str(place) for place in (answer / "bin" / name, answer) if place.is_file()), path)


def find_python(choice: str | None) -> Tool:
    """`choice` is a Python's path, its name on PATH or its virtual environment. None is our own."""
    if choice is None:
        return _python(
            sys.executable, sys.prefix, sys.base_prefix, "{}.{}".format(*sys.version_info), sys.path
        )
    choice = os.path.expanduser(choice)
    path = shutil.which(os.path.join(choice, "bin", "python") if os.path.isdir(choice) else choice)
    if path is None:
        raise MissingToolchain(f"needs Python at {printable(choice)}, and there is none. Check --python.")
    return _describe_python(os.path.abspath(path))  # not resolved: a virtual environment's Python is a link


@functools.cache
def _describe_python(path: str) -> Tool:
    try:
        return _python(*json.loads(_ask([path, "-I", "-c", _DESCRIBE_PYTHON])))
    except (OSError, subprocess.SubprocessError, ValueError, TypeError):
        raise MissingToolchain(f"needs Python 3, which {printable(path)} is not. Check --python.") from None


def _python(executable: str, prefix: str, base_prefix: str, version: str, path: list[str]) -> Tool:
    parts = [part for root in (prefix, base_prefix) for part in _parts_of(Path(root), "python")]
    packages = tuple(folder for folder in path if folder.endswith("-packages"))
    return Tool(executable, _existing([*parts, *_links_to(Path(executable))]), version, packages)


def _ask(command: list[str]) -> str:
    # From /, so that no file in a bot's folder (rust-toolchain.toml, go.mod) has a say.
    done = subprocess.run(
        command, cwd="/", stdin=subprocess.DEVNULL, capture_output=True, timeout=60, check=True
    )
    return os.fsdecode(done.stdout).strip().rpartition("\n")[2]


def _parts_of(prefix: Path, name: str) -> list[Path]:
    """The folders of an install to show. Not the whole prefix, as people keep their own work there too."""
    home = Path(os.path.expanduser("~")).resolve()
    if prefix.resolve() in (home, home / ".local"):
        return [*prefix.glob(f"lib/{name}*"), *prefix.glob(f"lib/lib{name}*"), prefix / "pyvenv.cfg"]
    if (prefix / "conf" / "settings.xml").exists():  # Maven's, which may hold passwords
        return [prefix / part for part in ("bin", "lib", "boot", "conf/logging")]
    return [prefix / part for part in _PREFIX_PARTS]


def _links_to(path: Path) -> list[Path]:
    """The path, and each step from it to the real file."""
    steps = [path]
    while steps[-1].is_symlink() and len(steps) < 20:
        steps.append(Path(os.path.normpath(steps[-1].parent.resolve() / steps[-1].readlink())))
    return steps


def _existing(paths: list[Path]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(str(path) for path in paths if path.exists()))
