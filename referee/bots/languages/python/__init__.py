"""Python: nothing is built, uv installs what a bot declares, and every Python is lent the kit."""

import ast
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from referee.bots.build.commands import BuildError
from referee.bots.build.toolchains import MissingToolchain, Tool
from referee.bots.file_kinds import Listing, calls_a_kit, leads_inside
from referee.bots.languages.base import Language
from referee.bots.languages.python import modules, packages
from referee.bots.languages.python.interpreters import find_python, is_python, packages_of, python_of, venv_in
from referee.bots.languages.python.kit import START_BOT, python_kit
from referee.text import printable

if TYPE_CHECKING:
    from referee.bots.build.job import Job

_PROJECTS = ("requirements.txt", "pyproject.toml")


class Python(Language):
    title, suffixes, interpreter = "Python", (".py",), ("python",)
    tooling = r"(setup|conftest|noxfile|test_[^/]*|[^/]*_test)\.py"
    is_for_scripts = True

    def is_tooling(self, name: str, files: Listing) -> bool:
        """Also the copy of a source that `pip install .` leaves under build/lib/."""
        project, is_built, module = name.partition("build/lib/")
        is_copy = bool(is_built) and (project + module in files or f"{project}src/{module}" in files)
        return is_copy or super().is_tooling(name, files)

    def runs_from_above(self, entry: str, folder: str, files: Listing) -> bool:
        return entry == "__main__.py" or f"{folder}/__init__.py" in files

    def choose_entry(self, names: list[str], others: list[str], files: Listing) -> list[str]:
        """A file that only defines things, or an editor's sample main.py, gives way to what starts it."""
        names = [name for name in names if not name.endswith("__init__.py")] or names
        beside = {name: name[: name.rfind("/") + 1] + "__main__.py" for name in names}
        names = [main if main in files and not modules.acts(files[n]) else n for n, main in beside.items()]
        imported = {
            part for name in names for one, _ in modules.imported(files[name]) for part in one.split(".")
        }
        if any(calls_a_kit(files[name]) or (imported and modules.acts(files[name])) for name in names):
            return names
        scripts = sorted(name for name in others if name.endswith(".py") and calls_a_kit(files[name]))
        # Importing such a script may be what starts the bot.
        return scripts if scripts and not {Path(name).stem for name in scripts} & imported else names

    def needs_name(self, entry: Path, name: str) -> bool:
        return any(level for _, level in modules.imported(entry)) or modules.imports_from(
            entry, entry.parent, name
        )

    def strings(self, path: Path) -> Iterator[str]:
        for node in ast.walk(modules.parsed(path)):
            if isinstance(node, ast.JoinedStr):
                yield "".join(
                    str(part.value) if isinstance(part, ast.Constant) else "*" for part in node.values
                )
            elif isinstance(node, ast.Constant) and isinstance(node.value, str):
                yield re.sub(r"\{\w*\}|%\d*[sd]", "*", node.value[:300])
                if re.fullmatch(r"\w+(\.\w+)*", node.value) and node.value not in modules.TAKEN:
                    yield node.value.replace(".", "/") + ".py"  # as import_module would take it

    def imports(self, path: Path, entry: Path) -> Iterator[Path]:
        patterns = (text for text in self.strings(path) if re.fullmatch(r"(\w+\.)+\*", text))
        yield from (file for name in patterns for file in modules.files_of(name, [entry.parent]))
        for name, level in modules.imported(path):
            found = modules.files_of(
                name, list(path.parents[level - 1 : level]) if level else modules.roots(entry)
            )
            yield from found
            if not found and not level and name.partition(".")[0] not in modules.TAKEN:
                yield from (entry.with_name(project) for project in (*_PROJECTS, "uv.lock"))
        yield from (
            folder / "__init__.py" for folder in path.parents[:5] if self.top_of(entry) in folder.parents
        )

    def top_of(self, entry: Path) -> Path:
        return (modules.package_of(entry) or entry).parent

    def fetch(self, job: "Job") -> Path | None:
        return None if _venv(job) and not job.python else packages.fetch(self, job)

    def environment(self, job: "Job", root: Path) -> dict[str, str]:
        try:
            python, folders = _python(job), _borrowed_packages(job)
        except BuildError:
            python, folders = find_python(None), []  # a broken .venv is nothing to a shell script
        kit = python_kit(python, job)
        if installed := job.packages.get(self):
            folders.append(str(installed / "site-packages"))
        job.readable += [str(kit), *folders, *python.readable]
        if job.find("pyproject.toml") or job.find("setup.py"):  # as if it were installed
            folders.insert(0, str(root / job.top / "src"))
        names = ", ".join(
            sorted({"msgpack", *packages_of([*python.package_folders, *folders])}, key=str.lower)
        )
        cure = (
            "Name others in requirements.txt."
            if job.install
            else "Put a pure-Python package in the bot's folder."
        )
        job.advice += [
            (
                "No module named",
                f"This Python ({python.version}) has the packages {printable(names, 1000)}. {cure}",
            ),
            ("SyntaxError: .*(?:Non-UTF-8|null bytes|'utf-8' codec)", "Save its source files as UTF-8."),
        ]
        env = {"PATH": str(kit / "bin"), "PYTHONPATH": os.pathsep.join([str(kit), *folders])}
        if job.origin.folder and not (job.sandbox or job.is_in_place):  # for the kit's sitecustomize
            env["REFEREE_FOLDERS"] = "\n".join(
                map(str, [job.origin.folder, root, job.origin.repository or "", job.cache])
            )
        return env

    def command(self, job: "Job", words: list[str], folder: Path) -> list[str] | None:
        first, *arguments = words
        if not is_python(first):
            return None
        is_chosen = first in ("python", "python3", "py") or first.removeprefix("./").startswith(
            (".venv/", "venv/")
        )
        _borrowed_packages(job)
        path = _python(job).path if is_chosen or not (other := job.which(first)) else other
        script = folder / arguments[0] if arguments else folder
        if script.suffix == ".py" and os.path.isfile(script) and job.entrant.kind != "command":
            options = modules.start_options(script)
            if options is not None:
                arguments[:1] = [
                    str(python_kit(_python(job), job) / START_BOT),
                    *options,
                    str(script),
                ]
        # The samples need no site-packages, and start sooner without.
        return [path, *(["-S"] if job.entrant.kind == "sample" else []), *arguments]


def _venv(job: "Job") -> Path | None:
    is_beside = job.is_in_place and job.entrant.kind == "file" and not job.entrant.commit
    return venv_in(Path(job.entrant.path).parent) if is_beside else job.origin.venv


def _python(job: "Job") -> Tool:
    if job.entrant.kind == "sample":
        return find_python(None)
    # A stranger's .venv/bin/python could be any program, so a sandbox borrows only its packages.
    if job.python is not None or job.sandbox or (venv := _venv(job)) is None:
        return find_python(job.python)
    try:
        return python_of(venv, job.ask)
    except MissingToolchain:
        cure = "Make it again on this machine, or pass --python."
        raise BuildError(f"{printable(str(venv))} has no working bin/python. {cure}") from None


def _borrowed_packages(job: "Job") -> list[str]:
    if job.python is not None or not job.sandbox or (venv := _venv(job)) is None:
        return []
    version = _python(job).version
    folder = venv / "lib" / f"python{version}" / "site-packages"
    if folder.is_dir() and leads_inside(folder, venv.parent):
        return [str(folder.resolve())]
    raise BuildError(
        f"the sandbox runs it on Python {version}, and its {venv.name} holds no "
        "packages of its own for that. Pass --python with a Python that you trust."
    )
