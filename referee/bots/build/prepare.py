"""Making an entrant into a program that can start on this machine.

A run's hashed copy of a bot is only ever read. Builds happen in the cache. A folder bot may write beside
its files, so it runs in a further copy: in the sandbox one for each process, and outside it one for the run.
"""

import codecs
import os
import re
import shlex
import shutil
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from referee.bots import origins
from referee.bots.build import advice, cache
from referee.bots.build.compiling import BUILD_SECONDS, BuildError, build_in_sandbox, build_openly
from referee.bots.build.go_cache import with_go_cache
from referee.bots.build.launching import Launcher, is_shell_script
from referee.bots.build.toolchains import MissingToolchain, find_tool, installed_tools
from referee.bots.build.writable_copy import in_writable_copy
from referee.bots.file_kinds import is_native, is_python, needs_shell, shebang, unix_text, writes_to_itself
from referee.bots.languages import (
    Language,
    Recipe,
    Sources,
    drawn_in,
    java_file_name,
    language_of,
)
from referee.bots.layout import Layout, find_layout
from referee.bots.manifest import Command
from referee.bots.shipping import lone_file
from referee.bots.snapshots import Listing, copy_listing, hash_file, leads_inside, list_copy
from referee.bots.spec import file_of, pinned_files, require_unchanged
from referee.errors import BadInput, HostFault
from referee.records.entrant import Entrant
from referee.system.program import Advice, Program, with_advice
from referee.text import printable

__all__ = ["BuildError", "MissingToolchain", "prepare"]


def prepare(
    entrant: Entrant,
    run_folder: Path,
    *,
    python: str | None,
    sandbox: bool,
    build_seconds: float = BUILD_SECONDS,
) -> Program:
    """Build the bot, unless the cache has it. This blocks, and is safe from many threads and processes."""
    run_folder = run_folder.resolve()
    if entrant.kind == "folder" or not sandbox:
        require_unchanged(entrant, run_folder)
    try:
        launcher = Launcher(
            None if entrant.kind == "sample" else python,
            _venv(entrant, run_folder, sandbox),
            sandbox,
            _secrets(run_folder) if sandbox else [],
        )
        return _with_variables(_Job(entrant, run_folder, launcher, build_seconds).program(), entrant)
    except MissingToolchain as error:
        raise MissingToolchain(f"{entrant.name} {error}") from None
    except BadInput as error:
        raise BuildError(f"{entrant.name}: {error}") from None
    except OSError as error:
        raise HostFault(
            f"could not prepare {entrant.name}: {printable(str(error))}. "
            "Check the disk, or set REFEREE_CACHE to a folder that you can write in."
        ) from None


def _with_variables(program: Program, entrant: Entrant) -> Program:
    """Add the bot's variables after its build, so that all its variants share one build."""
    env = program.env | dict(entrant.variables)
    if (lent := program.env.get("PYTHONPATH")) and env["PYTHONPATH"] != lent:
        env["PYTHONPATH"] += os.pathsep + lent
    return replace(program, env=env)


def _venv(entrant: Entrant, run_folder: Path, sandbox: bool) -> Path | None:
    if entrant.kind == "folder" or (entrant.commit and not sandbox):
        return origins.venv_of(run_folder, entrant.sha256, entrant.spec)
    return origins.venv_in(Path(entrant.path).parent) if entrant.kind == "file" and not sandbox else None


def _secrets(run_folder: Path) -> list[str]:
    """The paths that a sandbox must hide."""
    # The folders above may hold other runs, or be the league that this is a part of.
    above = [
        folder for folder in run_folder.parents if folder.name == "results" or any(folder.glob("*.sqlite*"))
    ]
    home = os.path.expanduser("~")
    return [*map(str, [run_folder, *above, cache.cache_root(), *origins.places(run_folder)]), home]


@dataclass
class _Job:
    entrant: Entrant
    run_folder: Path
    launcher: Launcher
    seconds: float
    advice: Advice = field(default_factory=list)

    def program(self) -> Program:
        try:
            program = self._build_program()
        except BuildError as error:
            raise BuildError(with_advice(str(error), self.advice)) from None
        return replace(program, advice=[*self.advice, *program.advice])

    def _build_program(self) -> Program:
        entrant = self.entrant
        if entrant.kind == "folder":
            layout = find_layout(files := list_copy(self.run_folder / entrant.path))
            manifest = layout.manifest(files)
            names = (
                list(layout.files(files))
                if len(files) == 1 or not layout.top
                else [*layout.files(files), *files]
            )
            self.advice = advice.about_files(
                names, is_built_by_author=bool(manifest.build), exclude=manifest.exclude
            )
            if manifest.run is not None:
                return self._by_manifest(files, layout.top, manifest.run, manifest.build)
            return self._by_entry(files, layout)
        if not self.launcher.sandbox:
            program = self._command() if entrant.kind == "command" else self._in_place()
            return replace(program, pinned=pinned_files(entrant, self.run_folder))
        if entrant.kind == "command":
            raise BuildError("a command cannot be sandboxed. Give its folder, with a bot.toml.")
        file = lone_file(entrant, self.run_folder)
        name = java_file_name(file) if file.suffix == ".java" else file.name
        self.advice = advice.about_files([file.name])
        return self._by_entry({name: file}, Layout("", name))

    def _command(self) -> Program:
        folder, line = Path(self.entrant.path), self.entrant.spec
        cwd, pinned = folder, pinned_files(self.entrant, self.run_folder)
        for word in shlex.split(line):
            file = folder / os.path.expanduser(word)
            if str(file) in pinned and (language_of(file) or shebang(file)) and writes_to_itself(file):
                copy = self._copy_among_links(file)
                line = _replace_word(line, word, str(copy))
                cwd = copy.parent if file.parent == folder else cwd
        words = shlex.split(line)
        # What the user typed means what it does in their shell, so their PATH decides which Python.
        if not needs_shell(line) and is_python(words[0]):
            typed = shutil.which(folder / words[0] if "/" in words[0] else words[0])
            argv = [os.path.abspath(typed) if typed else self.launcher.python.path, *words[1:]]
        else:
            argv = self.launcher.command(line, folder)
        program = self.launcher.program(argv, cwd, [])
        return replace(program, env={name: value for name, value in program.env.items() if name != "PATH"})

    def _in_place(self) -> Program:
        entrant = self.entrant
        file = file_of(entrant, self.run_folder)
        if file.is_relative_to(self.run_folder) and entrant.commit is None:  # as on a cluster
            self.advice = advice.about_files([file.name])
        elif os.access(file.parent, os.R_OK):
            self.advice = advice.ignored_project_files(os.listdir(file.parent))
        language = language_of(file)
        if language is not None and language.recipe is not None:
            argv = self._compile_in_place(file, language)
        elif is_native(file) and not os.access(file, os.X_OK):
            argv = [str(self._cached({file.name: file}) / "bot" / file.name)]
        elif is_shell_script(file) and unix_text(text := file.read_bytes()) != text:
            # A shell cannot read CRLF. It runs a fixed copy, but with the original as $0.
            fixed = self._cached({file.name: file}) / "bot" / file.name
            argv = [*self.launcher.file(file)[:-1], "-c", f". {shlex.quote(str(fixed))}", str(file)]
        else:
            if entrant.kind == "file" and not is_native(file) and writes_to_itself(file):
                file = self._copy_among_links(file)
            argv = self.launcher.file(file)
            if entrant.kind == "sample":
                argv.insert(1, "-S")  # they need no site-packages, and start sooner without
        return self.launcher.program(argv, file.parent, [])

    def _copy_among_links(self, file: Path) -> Path:
        """A copy of a script that changes itself, since a change to the original would stop the run."""

        def fill(folder: Path) -> None:
            shutil.copy(file, folder)
            for path in file.parent.iterdir():
                if path != file and not self.run_folder.is_relative_to(path.resolve()):
                    (folder / path.name).symlink_to(path)

        key = cache.key(self.entrant.sha256, file)
        return cache.fill_once(self.run_folder / "bots" / ".work" / key, fill) / file.name

    def _compile_in_place(self, file: Path, language: Language) -> list[str]:
        others = drawn_in(file, language)

        def contents() -> dict[str, str]:
            return {os.path.relpath(path, file.parent): hash_file(path) for path in (file, *others)}

        def recipe(folder: Path) -> Recipe:
            assert language.recipe is not None
            named = {os.path.relpath(path, file.parent): path for path in others}
            # An absolute name is used as it is.
            entry = str(folder / java_file_name(file)) if file.suffix == ".java" else file.name
            return language.recipe(Sources({entry: file, **named}, entry, folder, alone=True))

        def fill(folder: Path) -> None:
            if file.suffix == ".java":
                (folder / java_file_name(file)).write_bytes(file.read_bytes().removeprefix(codecs.BOM_UTF8))
            self._build(self._as_command(recipe(folder)), file.parent, folder)
            if contents() != before:
                raise BuildError("it was edited while it was being built. Try again.")

        before = contents()
        plan = recipe(Path("out"))
        key = cache.key(before, plan.steps, find_tool(plan.compiler).version)
        folder = cache.fill_once(cache.cache_root() / "builds" / key, fill)
        return self.launcher.command(tuple(recipe(folder).run), folder)

    def _by_entry(self, files: Listing, layout: Layout) -> Program:
        top, entry = layout.top, layout.entry
        language = language_of(Path(entry))
        if language is None or language.recipe is None:
            root = self._cached(files) / "bot" if self.launcher.sandbox else self._working_copy(files)
            file = root / top / entry
            toolchain = language.run[0] if language and not is_shell_script(file) else None
            return self._in_folder(
                self.launcher.program(self.launcher.file(file), root, [root], toolchain), top
            )

        def recipe(out: Path) -> Recipe:
            """Read from the stored files, as a build may leave anything in place of its own."""
            assert language.recipe is not None
            return language.recipe(Sources(layout.files(files), entry, out))

        def build(folder: Path) -> None:
            self._build(self._as_command(recipe(folder / "out")), folder / "bot" / top, folder)

        plan = recipe(Path("out"))
        built = self._cached(files, build, plan.steps, find_tool(plan.compiler).version)
        root = built / "bot" if self.launcher.sandbox else self._working_copy(files)
        argv = self.launcher.command(tuple(recipe(built / "out").run), built)
        toolchain = "java" if plan.compiler == "javac" else plan.compiler
        return self._in_folder(self.launcher.program(argv, root, [built], toolchain), top)

    def _by_manifest(self, files: Listing, top: str, run: Command, build: Command | None) -> Program:
        if build is None:
            root = self._cached(files) / "bot" if self.launcher.sandbox else self._working_copy(files)
        else:
            versions = [tool.version for tool in installed_tools()], self.launcher.python.path
            built = self._cached(
                files, lambda folder: self._build(build, folder / "bot" / top, folder), versions
            )
            root = built / "bot" if self.launcher.sandbox else self._working_copy(built / "bot")
        if not leads_inside(root / top, root) or not (root / top).is_dir():
            raise BuildError("its build removed its own folder.")
        return self._in_folder(
            self.launcher.program(self.launcher.command(run, root / top), root, [root]), top
        )

    def _in_folder(self, program: Program, top: str) -> Program:
        """Make it start in `top`, below its present folder, and let it write there."""
        if self.launcher.sandbox:
            program = in_writable_copy(program)
        return replace(program, cwd=str(Path(program.cwd, top)))

    def _as_command(self, recipe: Recipe) -> Command:
        if len(recipe.steps) == 1:
            return tuple(recipe.steps[0])
        return " && ".join(shlex.join(self.launcher.tool(step)) for step in recipe.steps)

    def _cached(
        self, files: Listing, build: Callable[[Path], None] | None = None, *ingredients: object
    ) -> Path:
        """A folder in the cache that holds `bot`, the files, and `out`, for a compiler."""

        def fill(folder: Path) -> None:
            _copy_with_unix_text(files, folder / "bot")
            (folder / "out").mkdir()
            if build is not None:
                build(folder)
                cache.open_to_all(folder)

        key = cache.key(self.entrant.sha256, list(files), self.launcher.sandbox, ingredients)
        folder = cache.fill_once(cache.cache_root() / "builds" / key, fill)
        if (folder / "bot").is_symlink() or not (folder / "bot").is_dir():
            raise BuildError("its build removed its own folder.")
        return folder

    def _working_copy(self, source: Listing | Path) -> Path:
        def fill(folder: Path) -> None:
            # Or Node would take the module system from whatever project holds the run's folder.
            (folder / "package.json").write_text("{}\n")
            if isinstance(source, Path):
                shutil.copytree(source, folder / "bot", symlinks=True)
            else:
                _copy_with_unix_text(source, folder / "bot")

        key = cache.key(self.entrant.sha256, source if isinstance(source, Path) else None)
        return cache.fill_once(self.run_folder / "bots" / ".work" / key, fill) / "bot"

    def _build(self, command: Command, cwd: Path, folder: Path) -> None:
        program = self.launcher.builder(command, cwd)
        if self.launcher.sandbox:
            if any(cwd.rglob("*.go")):
                program = with_go_cache(program, self.launcher)
            build_in_sandbox(program, folder, self.seconds)
        else:
            build_openly(program, self.seconds)


def _replace_word(line: str, word: str, new: str) -> str:
    """Replace a word of a command line, whether or not it is in quotes."""
    return re.sub(rf"""(?<!\S)(["']?){re.escape(word)}\1(?![^\s;|&<>])""", lambda _: shlex.quote(new), line)


def _copy_with_unix_text(files: Listing, target: Path) -> None:
    """Undo what Windows does to scripts: a shell cannot read CRLF, nor javac or the kernel a BOM."""
    copy_listing(files, target)
    for name in files:
        if name.endswith("/") or (path := target / name).stat().st_size > 4 << 20:
            continue
        text = path.read_bytes()
        if path.suffix == ".java" or is_shell_script(path):
            if b"\0" not in text:  # a script may carry an archive on its tail
                path.write_bytes(unix_text(text))
        elif text.removeprefix(codecs.BOM_UTF8).startswith(b"#!"):
            line, newline, rest = text.partition(b"\n")
            path.write_bytes(unix_text(line + newline) + rest)
    cache.open_to_all(target)
