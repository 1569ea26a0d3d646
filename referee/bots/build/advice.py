"""What to tell an author whose bot failed to build or crashed, when the cause may be how it was sent."""

import os
import re
import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path

from referee.bots.build.toolchains import Tool
from referee.system.program import Advice
from referee.text import printable

_NO_FILE = r"FileNotFound|NoSuchFile|ENOENT|[Nn]o such file"
_NO_PYTHON_MODULE = "ModuleNotFoundError|No module named"
_NO_NODE_MODULE = "MODULE_NOT_FOUND"
_NO_SOURCE = (
    "attempted relative import|LoadError|Can't locate|file not found|cannot find symbol|does not exist"
    "|undefined reference|undefined: "
)
_NO_JAVA_LIBRARY = "does not exist|cannot find symbol|NoClassDefFoundError"
_ANY_BUILD = "its build failed"
_JARS = "Put the jars that it needs in its folder, or send one jar that holds everything."
# For each project file: when it may be the cause, and the cure.
_IGNORED = {
    **dict.fromkeys(
        ("requirements.txt", "pyproject.toml", "setup.py", "Pipfile", "environment.yml"),
        (_NO_PYTHON_MODULE, "Nothing that it lists is installed."),
    ),
    "package.json": (
        _NO_NODE_MODULE,
        "Nothing that it lists is installed. Run npm install, and send node_modules too.",
    ),
    "Gemfile": ("LoadError", "Nothing that it lists is installed. Put the gems' files in the bot's folder."),
    **dict.fromkeys(("pom.xml", "build.gradle", "build.gradle.kts"), (_NO_JAVA_LIBRARY, _JARS)),
    "Cargo.toml": (
        _ANY_BUILD,
        'To use Cargo, add a bot.toml with build = "cargo build --release --offline" and '
        'run = "target/release/NAME". Send any crates too (cargo vendor), '
        "and name their folder with --config.",
    ),
    **dict.fromkeys(
        ("Makefile", "makefile"),
        (_ANY_BUILD, 'To use it, add a bot.toml with build = "make" and run = "./PROGRAM".'),
    ),
    "CMakeLists.txt": (
        _ANY_BUILD,
        'To use it, add a bot.toml with build = "cmake -B out && cmake --build out" and run = "out/PROGRAM".',
    ),
}


def about_files(
    names: Sequence[str], *, is_built_by_author: bool = False, exclude: Sequence[str] = ()
) -> Advice:
    """For a bot that runs from a copy of just these files."""
    advice = []
    if len(names) == 1:
        missing = "|".join((_NO_FILE, _NO_PYTHON_MODULE, _NO_NODE_MODULE, _NO_SOURCE))
        words = f"{printable(names[0], 80)} went alone. If it needs a file beside it, give its folder."
        advice.append((missing, words))
    left_out = (
        "Hidden files and a top-level folder called results are left out of a bot. Rename what it needs."
    )
    advice.append((rf"(?:{_NO_FILE}).*(?:\bresults/|['\"/]\.\w)", left_out))
    if exclude:
        advice.append((_NO_FILE, f"Its bot.toml leaves out {printable(', '.join(exclude), 200)}."))
    if odd := [name for name in names if not name.isascii()]:
        advice.append(
            (rf"(?:{_NO_FILE}).*[^\x00-\x7f]", f"Its files include {printable(', '.join(odd), 200)}.")
        )
    if not is_built_by_author:
        advice += ignored_project_files(names)
    return advice


def ignored_project_files(names: Sequence[str]) -> Advice:
    return [
        (when, f"The referee does not use {name}. {cure}")
        for name, (when, cure) in _IGNORED.items()
        if name in names
    ]


def about_python(python: Tool, borrowed: Sequence[str]) -> Advice:
    names = sorted({"msgpack", *_packages_in([*python.package_folders, *borrowed])}, key=str.lower)
    listed = textwrap.shorten(", ".join(names), 1000, placeholder=" and more")
    cure = "Put a pure-Python package in the bot's folder. The organiser can offer others with --python."
    return [
        (_NO_PYTHON_MODULE, f"This Python ({python.version}) has the packages {listed}. {cure}"),
        ("SyntaxError: .*(?:Non-UTF-8|null bytes|'utf-8' codec)", "Save its source files as UTF-8."),
    ]


def _packages_in(folders: Sequence[str]) -> Iterator[str]:
    for folder in filter(os.path.isdir, folders):
        for path in Path(folder).glob("*-info"):
            yield printable(re.split(r"-\d|\.(?:dist|egg)-info", path.name)[0], 40)
