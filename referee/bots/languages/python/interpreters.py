"""Finding a Python, and what is installed in it."""

import functools
import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from pathlib import Path

from referee.bots.build import cache
from referee.bots.build.toolchains import MissingToolchain, Tool, ask, existing, links_to, parts_of
from referee.text import printable

_DESCRIBE = (
    "import json, sys; version = '%d.%d' % sys.version_info[:2]; "
    "print(json.dumps([sys.executable, sys.prefix, sys.base_prefix, version, sys.path]))"
)


def is_python(word: str) -> bool:
    return bool(re.fullmatch(r"(python|pypy)[\d.]*|py", Path(word).name))


def venv_in(folder: Path) -> Path | None:
    return next(
        (folder / name for name in (".venv", "venv") if (folder / name / "pyvenv.cfg").exists()), None
    )


def find_python(choice: str | None) -> Tool:
    """`choice` is a Python's path, its name on PATH or its virtual environment. None is our own."""
    if choice is None:
        return _tool(sys.executable, sys.prefix, sys.base_prefix, "{}.{}".format(*sys.version_info), sys.path)
    return _describe(locate_python(choice))


def locate_python(choice: str) -> str:
    folder = os.path.expanduser(choice)
    path = shutil.which(os.path.join(folder, "bin", "python") if os.path.isdir(folder) else folder)
    if path is None:
        raise MissingToolchain(f"needs Python at {printable(choice)}, and there is none. Check --python.")
    return os.path.abspath(path)  # not resolved: a virtual environment's Python is a link, and must stay one


def python_of(venv: Path, confined: Callable[[list[str], list[str]], str]) -> Tool:
    """A bot's own Python. It could be any program, so what it says does not add to what the bot may read."""
    if venv not in _of_bots:
        found = _describe.__wrapped__(locate_python(str(venv)), lambda argv: confined(argv, [str(venv)]))
        _of_bots[venv] = replace(found, readable=(str(venv),))
    return _of_bots[venv]


_of_bots: dict[Path, Tool] = {}


@functools.cache
def _describe(path: str, run: Callable[[list[str]], str] = ask) -> Tool:
    try:
        return _tool(*json.loads(run([path, "-I", "-c", _DESCRIBE])))
    except (OSError, subprocess.SubprocessError, ValueError, TypeError):
        raise MissingToolchain(f"needs Python 3, which {printable(path)} is not. Check --python.") from None


def _tool(executable: str, prefix: str, base_prefix: str, version: str, path: list[str]) -> Tool:
    parts = [part for root in (prefix, base_prefix) for part in parts_of(Path(root), "python")]
    packages = tuple(folder for folder in path if folder.endswith("-packages"))
    return Tool(executable, existing([*parts, *links_to(Path(executable))]), version, packages)


def normal_name(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def packages_of(folders: Iterable[str]) -> dict[str, str]:
    """The version of each package in these folders, by its name."""
    found = (path.stem.split("-") for folder in folders for path in Path(folder).glob("*-*.*-info"))
    return {normal_name(name): version for name, version, *_ in found}


def python_like(names: Collection[str]) -> tuple[str | None, list[str]]:
    """Our Python with no packages but these, if it has others. Also those of them that it lacks."""
    from importlib.metadata import distributions

    ours = find_python(None)
    installed = packages_of(ours.package_folders).keys()
    absent = sorted(set(names) - installed - {"pip", "setuptools", "wheel"})
    if installed <= set(names):
        return None, absent
    kept = [one for one in distributions(path=list(ours.package_folders)) if normal_name(one.name) in names]

    def fill(folder: Path) -> None:
        ask([ours.path, "-m", "venv", "--without-pip", str(folder)])
        for file in (file for one in kept for file in one.files or () if ".." not in file.parts):
            copy = folder / "lib" / f"python{ours.version}" / "site-packages" / file
            if os.path.isfile(file.locate()) and file.suffix != ".pth" and not copy.exists():
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file.locate(), copy)

    key = cache.key(ours.path, sorted((one.name, one.version) for one in kept))
    return str(cache.fill_once(cache.cache_root() / "shared" / key, fill) / "bin" / "python"), absent
