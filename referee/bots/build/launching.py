"""From a bot's own words (a shebang, `run`, `build`) to a program, its environment and its view of files."""

import os
import shlex
import shutil
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from referee.bots import origins
from referee.bots.build.advice import about_python
from referee.bots.build.compiling import BuildError
from referee.bots.build.python_kit import START_BOT, python_kit
from referee.bots.build.toolchains import (
    KNOWN_TOOLS,
    MissingToolchain,
    Tool,
    find_python,
    find_tool,
    installed_tools,
)
from referee.bots.file_kinds import is_native, is_python, is_shell, needs_shell, shebang
from referee.bots.languages import JVM_QUIET, JVM_SMALL, language_of
from referee.bots.manifest import Command
from referee.bots.python_files import hides_a_module, package_of, project_of
from referee.bots.snapshots import leads_inside
from referee.system.program import Program
from referee.system.sandbox.mounts import SCRATCH, SYSTEM_PATH
from referee.text import printable

_THREAD_COUNTS = (
    "OMP_NUM_THREADS OPENBLAS_NUM_THREADS MKL_NUM_THREADS BLIS_NUM_THREADS VECLIB_MAXIMUM_THREADS "
    "NUMEXPR_NUM_THREADS NUMBA_NUM_THREADS RAYON_NUM_THREADS TF_NUM_INTRAOP_THREADS "
    "TF_NUM_INTEROP_THREADS GOMAXPROCS"
)
ENVIRONMENT_DEFAULTS = dict.fromkeys(_THREAD_COUNTS.split(), "1") | {"PYTHONHASHSEED": "0"}
_BUILD_ENVIRONMENT = {"GOWORK": "off", "GOTOOLCHAIN": "local", "NO_COLOR": "1"}


@dataclass
class Launcher:
    """How one bot's commands are started. In a sandbox, nothing that they say adds to what it shows."""

    python_choice: str | None
    venv: Path | None
    sandbox: bool
    hidden: list[str]

    @cached_property
    def python(self) -> Tool:
        # A stranger's .venv/bin/python could be any program, so a sandbox borrows only its packages.
        if self.python_choice is not None or self.venv is None or self.sandbox:
            return find_python(self.python_choice)
        try:
            return find_python(str(self.venv))
        except MissingToolchain:
            raise BuildError(
                f"{printable(str(self.venv))} has no working bin/python. Make it again on this machine, "
                "or pass --python."
            ) from None

    def command(self, command: Command, folder: Path) -> list[str]:
        if isinstance(command, str):
            if needs_shell(command):
                return ["/bin/sh", "-c", command]
            try:
                first, *arguments = shlex.split(command)
            except ValueError as error:
                raise BuildError(f"cannot read {printable(command, 80)}: {str(error).lower()}.") from None
        else:
            first, *arguments = command
        is_venvs = first.removeprefix("./").startswith((".venv/", "venv/")) and is_python(first)
        own = folder / first
        # A bare word is a tool before it is a file, as in a shell.
        is_path = "/" in first or not (first in KNOWN_TOOLS or is_python(first) or shutil.which(first))
        if is_path and os.path.isfile(own) and (leads_inside(own, folder) or not self.sandbox):
            return [*self.file(own), *arguments]
        if is_python(first) and arguments and arguments[0].endswith(".py"):
            script = folder / arguments[0]
            if os.path.isfile(script) and leads_inside(script, folder):
                arguments[:1] = self.python_script(script) or arguments[:1]
        if is_venvs:
            return [self.python.path, *arguments]
        if "/" in first and not os.path.isabs(first):
            if os.path.islink(own):  # it means something only inside the sandbox
                return [str(own), *arguments]
            raise BuildError(f"its command starts {printable(first, 80)}, but there is no such file.")
        return self.tool([first, *arguments])

    def file(self, path: Path) -> list[str]:
        """What runs a script or a program, with or without its run bit."""
        language = language_of(path)
        line = shebang(path)
        if language and language.run == ("python",):
            return self.tool(["python", *(self.python_script(path) or [str(path)])])
        if language and language.run and not (line and path.suffix == ".sh"):
            return self.tool([*language.run, str(path)])
        if line:
            return self.tool([*line, str(path)])
        if is_native(path):
            return [str(path)]
        if language:
            raise BuildError(
                f"{printable(path.name)} is source code. Compile it in build, and run the result."
            )
        return ["/bin/sh", str(path)]

    def python_script(self, path: Path) -> list[str]:
        """The arguments that start it, or none if its path alone will do."""
        folders = {"--package": package_of(path), "--project": project_of(path)}
        options = [word for option, folder in folders.items() if folder for word in (option, str(folder))]
        if not options and not hides_a_module(path):
            return []
        return [str(python_kit(self.python.path) / START_BOT), *options, str(path)]

    def tool(self, words: list[str]) -> list[str]:
        first, *arguments = words
        name = Path(first).name
        if "/" in first:
            in_system = os.path.dirname(first) in SYSTEM_PATH.split(":")
            if os.path.isabs(first) and (in_system or not self.sandbox) and shutil.which(first):
                return words
            first = name  # written for another machine
        if is_python(name) and (name in ("python", "python3", "py") or not self._which(name)):
            return [self.python.path, *arguments]
        if name == "java":
            is_tuned = any(word.startswith("-X") for word in arguments)
            arguments = [*JVM_QUIET, *(() if is_tuned else JVM_SMALL), *arguments]
        if name in KNOWN_TOOLS:
            return [find_tool(name).path, *arguments]
        if path := self._which(first):
            return [os.path.abspath(path), *arguments]
        hint = " A list is one command, with a word in each item." if " " in first else ""
        raise BuildError(f"it needs {printable(first, 80)}, which is not installed here.{hint}")

    def _which(self, name: str) -> str | None:
        return shutil.which(name, path=SYSTEM_PATH if self.sandbox else None)

    def program(self, argv: list[str], cwd: Path, files: list[Path], toolchain: str | None = None) -> Program:
        """A sandbox shows `files` and the named toolchain. With none named, as for a script, it shows all."""
        inherited = {} if self.sandbox else os.environ
        env = {name: inherited.get(name, value) for name, value in ENVIRONMENT_DEFAULTS.items()} | {
            "REFEREE_BOT": "1"
        }
        readable = [str(path) for path in files]
        path = SYSTEM_PATH.split(":") if self.sandbox else os.get_exec_path()
        tools = []
        advice = []
        if self.sandbox and toolchain != "python":
            tools = installed_tools() if toolchain is None else [find_tool(toolchain)]
            path = [*sorted({os.path.dirname(tool.path) for tool in tools} - set(path)), *path]
        if toolchain in (None, "python"):
            try:
                python, packages = self.python, self._borrowed_packages()
            except BuildError:
                if is_python(argv[0]):
                    raise
                python, packages = find_python(None), []  # a broken .venv is nothing to a C++ bot
            kit = python_kit(python.path)
            env["PYTHONPATH"] = os.pathsep.join(
                filter(None, [str(kit), *packages, inherited.get("PYTHONPATH")])
            )
            path = [str(kit / "bin"), *path]
            readable += [str(kit), *packages]
            tools.append(python)
            advice = about_python(python, packages)
        env["PATH"] = os.pathsep.join(path)
        if not self.sandbox:
            return Program(argv, str(cwd), env, advice=advice)
        readable += [part for tool in tools for part in tool.readable]
        return Program(
            argv, str(cwd), env, readable=list(dict.fromkeys(readable)), hidden=self.hidden, advice=advice
        )

    def builder(self, command: Command, cwd: Path) -> Program:
        program = self.program(self.command(command, cwd), cwd, [])
        env = {"PATH": program.env["PATH"], **_BUILD_ENVIRONMENT}
        if self.sandbox:
            env["MAVEN_OPTS"] = f"-Duser.home={SCRATCH}"  # Java looks for it in /etc/passwd
        return replace(program, env=env)

    def _borrowed_packages(self) -> list[str]:
        if not self.sandbox or self.venv is None or self.python_choice is not None:
            return []
        if packages := origins.own_packages(self.venv, self.python.version):
            return [str(packages)]
        raise BuildError(
            f"the sandbox runs it on Python {self.python.version}, and its {self.venv.name} holds no "
            "packages of its own for that. Pass --python with a Python that you trust."
        )


def is_shell_script(path: Path) -> bool:
    line = shebang(path)
    return is_shell(line[0]) if line else path.suffix == ".sh"
