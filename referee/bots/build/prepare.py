"""Making an entrant into a program that can start on this machine: fetch, build, and make its template.

A snapshot is only ever read. A build runs in a clean copy of it in the cache, where only its products stay.
The template merges the two, and each process of the bot starts in its own copy of that.
"""

import contextlib
import json
import os
import re
import shlex
import shutil
from dataclasses import replace
from pathlib import Path

import referee
from referee.bots import snapshots, stored
from referee.bots.build import cache, working_copy
from referee.bots.build.commands import BUILD_SECONDS, BuildError
from referee.bots.build.job import Job
from referee.bots.build.toolchains import MissingToolchain
from referee.bots.file_kinds import Listing, is_native, needs_shell, startable_bytes
from referee.bots.languages import is_interpreter
from referee.bots.layout import ENTRY_RECORD, Layout, find_layout
from referee.bots.neighbours import gather
from referee.bots.notes import listed, log
from referee.bots.size_limits import SizeLimits
from referee.errors import BadInput, HostFault
from referee.records.entrant import Entrant
from referee.records.settings import Settings
from referee.system import confinement
from referee.system.program import WRITTEN, Program, moved, with_advice
from referee.system.sandbox.mounts import BOT_FOLDER
from referee.text import printable

__all__ = ["BuildError", "MissingToolchain", "prepare", "prepare_for", "settle_versions"]

_RESULT = "tmp/result.json"
_NO_FILE = r"FileNotFound|NoSuchFile|ENOENT|[Nn]o such file"
_NO_SOURCE = (
    "No module named|ImportError|MODULE_NOT_FOUND|LoadError|Can't locate|file not found|cannot find symbol"
    "|does not exist|undefined reference|undefined: "
)


def prepare(
    entrant: Entrant,
    run_folder: Path,
    *,
    python: str | None,
    sandbox: bool,
    trust: bool = False,
    install: bool = True,
    build_seconds: float = BUILD_SECONDS,
) -> Program:
    """Build the bot, unless the cache has it. This blocks, and is safe from many threads and processes."""
    run_folder = run_folder.resolve()
    if sandbox and entrant.kind == "command":
        raise BuildError(f"{entrant.name}: a command cannot be sandboxed. Give its folder, with a bot.toml.")
    in_place = stored.runs_in_place(entrant) and not sandbox
    files, layout = _in_place(entrant, run_folder) if in_place else _stored(entrant, run_folder)
    job = None
    try:
        layout = layout or find_layout(files)
        trust = trust and not sandbox
        job = Job(
            entrant, run_folder, files, layout, python, sandbox, install, trust, in_place, build_seconds
        )
        job.advice += [] if sandbox or trust else confinement.ADVICE
        program = _command(job) if entrant.kind == "command" else _built(job)
    except MissingToolchain as error:
        raise MissingToolchain(f"{entrant.name} {error}") from None
    except BadInput as error:
        raise BuildError(with_advice(f"{entrant.name}: {error}", job.advice if job else [])) from None
    except OSError as error:
        raise HostFault(
            f"could not prepare {entrant.name}: {printable(str(error))}. "
            "Check the disk, or set REFEREE_CACHE to a folder that you can write in."
        ) from None
    for level, words in dict.fromkeys(job.notes):
        log.log(level, "Note on %s: %s", entrant.name, words)
    # After the build, so that all its variants share one.
    env = program.env | dict(entrant.variables)
    if (lent := program.env.get("PYTHONPATH")) and env["PYTHONPATH"] != lent:
        env["PYTHONPATH"] += os.pathsep + lent
    pinned = {} if sandbox else stored.pinned_files(entrant, run_folder)
    kept_in = run_folder / WRITTEN / re.sub(r"^\.|[^\w.,=@#+-]", "_", entrant.name)[:60]
    return replace(program, env=env, pinned=pinned, kept_in=str(kept_in))


def prepare_for(entrant: Entrant, run_folder: Path, settings: Settings) -> Program:
    python, sandbox, trust = settings.python, settings.sandbox, settings.trust
    return prepare(entrant, run_folder, python=python, sandbox=sandbox, trust=trust, install=settings.install)


def settle_versions(entrant: Entrant, run_folder: Path, python: str | None) -> None:
    """Fetch its packages here, so that every machine that it is sent to gets the same versions."""
    # What this machine cannot fetch, a worker may. If not, the worker says why.
    with contextlib.suppress(BadInput, HostFault):
        files, layout = _stored(entrant, run_folder := run_folder.resolve())
        job = Job(
            entrant, run_folder, files, layout or find_layout(files), python, sandbox=False, install=True
        )
        job.origin = snapshots.Origin()  # no virtual environment travels
        for language in [] if job.versions.exists() else job.languages:
            language.fetch(job)


def _stored(entrant: Entrant, run_folder: Path) -> tuple[Listing, Layout | None]:
    """The snapshot's files and, for a file that has no neighbours, its layout."""
    files = stored.files_of(entrant, run_folder)
    if entrant.kind == "folder":
        return files, None
    [(name, path), *_] = files.items()
    if not path.is_relative_to(run_folder):
        path = snapshots.saved_file(run_folder, snapshots.keep_file(path, run_folder), name)
    return {name: path}, Layout("", name, alone=True)


def _in_place(entrant: Entrant, run_folder: Path) -> tuple[Listing, Layout]:
    stored.require_unchanged(entrant, run_folder)
    if entrant.kind == "command":
        return {}, Layout("", "")
    top, files = gather(file := Path(entrant.path), [], [], SizeLimits(), portable=False)
    return files, Layout.of_lone_file(str(file.relative_to(top)))


def _command(job: Job) -> Program:
    """What the user typed means what it does in their shell, so their PATH decides what it starts."""
    folder, line = Path(job.entrant.path), job.entrant.spec
    argv, [first, *arguments] = job.command(line, folder), shlex.split(line)
    typed = shutil.which(folder / first if "/" in first else first)
    if typed and not needs_shell(line) and is_interpreter(first) and argv[1:] == arguments:
        argv[0] = os.path.abspath(typed)
    program = job.program(argv, folder, folder)
    return replace(program, env={name: value for name, value in program.env.items() if name != "PATH"})


def _built(job: Job) -> Program:
    for language in job.languages:
        if packages := language.fetch(job):
            job.packages[language] = packages
            job.readable.append(str(packages))
    snapshot, file = job.run_folder / "bots" / job.entrant.sha256, Path(job.entrant.path)
    if not job.is_in_place:
        _advise(job)
    elif _starts_as_it_is(job, file):
        return job.program(job.start_file(file, file.parent), file.parent, file.parent)
    else:  # only its build comes from a snapshot
        snapshot = snapshot.with_name(snapshots.keep_listing(job.snapshot, job.run_folder))
        job.snapshot = snapshots.list_copy(snapshot)
    job.readable.append(str(snapshot))
    work = job.run_folder / "bots" / ".work"
    cache.fill_once(
        work / cache.key(snapshot, snapshot.stat().st_ino), lambda _: cache.open_to_all(snapshot, 0o555)
    )
    layers, start = [snapshot], []
    if job.manifest.build or any(language.needs_build(job) for language in job.languages):
        start = _build(job, snapshot)
        layers.insert(0, job.root)
        job.readable.append(str(job.folder))
    template = work / cache.key(layers, [layer.stat().st_mtime_ns for layer in layers])
    root = cache.fill_once(template, lambda _: working_copy.fill_template(layers, template / "bot")) / "bot"
    job.readable.append(str(template))
    start = [word.replace(f"{job.root}/", f"{root}/") for word in start]
    argv = job.command(job.manifest.run or start or [f"./{job.entry}"], root / job.top)
    if job.is_in_place:
        return job.program(argv, file.parent, root)
    program = replace(
        job.program(argv, root / job.top, root), template=(str(root), working_copy.size_of(root))
    )
    return moved(program, str(root), BOT_FOLDER) if job.sandbox else program


def _starts_as_it_is(job: Job, file: Path) -> bool:
    if job.language is None and is_native(file):
        return os.access(file, os.X_OK)
    is_script = job.language is None or bool(job.language.interpreter)
    return is_script and (not job.may_use_any or startable_bytes(file) == file.read_bytes())


def _build(job: Job, snapshot: Path) -> list[str]:
    """Set `job.folder` to the build, and give the command that it said starts the bot, if any."""

    def fill(folder: Path) -> None:
        job.folder, told = folder, len(job.notes)
        working_copy.copy_for_build(job.snapshot, job.root)
        job.out.mkdir()
        (folder / "tmp").mkdir()
        for language in job.languages:
            language.set_up(job)
        start: list[str] = []
        if job.manifest.build:
            job.run(job.manifest.build)
        else:
            for language in sorted(job.languages, key=lambda language: language is job.language):
                start = (language.build(job) if language.needs_build(job) else []) or start
        working_copy.keep_only_products(job.snapshot, job.root)
        shutil.rmtree(folder / "tmp")
        (folder / "tmp").mkdir()  # anew, as the build may have left a link anywhere
        (folder / _RESULT).write_text(json.dumps([start, job.notes[told:]]))

    key = cache.key(
        *(referee.__version__, job.cache, snapshot.name, job.layout, job.install),
        job.ingredients(),
        list(job.packages.values()),
    )
    job.folder = cache.fill_once(job.cache / "builds" / key, fill)
    start, notes = json.loads((job.folder / _RESULT).read_text())
    job.notes += map(tuple, notes)
    return list(start)


def _advise(job: Job) -> None:
    """What to tell an author whose bot fails to build or crashes, when the cause may be how it was sent."""
    names = [name for name in job.snapshot if name != ENTRY_RECORD]
    if job.alone or len(names) == 1:
        rest = listed(name for name in job.files if name not in (job.entry, ENTRY_RECORD))
        went = f"went with {rest}, and no other bot of the run" if len(names) > 1 else "went alone"
        words = f"{printable(job.entry, 80)} {went}. If it needs another file, give its folder."
        job.advice.append((f"{_NO_FILE}|{_NO_SOURCE}", words))
    elif job.manifest.exclude:
        job.advice.append((_NO_FILE, f"Its bot.toml leaves out {listed(job.manifest.exclude)}."))
    if odd := [name for name in names if not name.isascii()]:
        job.advice.append((rf"(?:{_NO_FILE}).*[^\x00-\x7f]", f"Its files include {listed(odd)}."))
    job.advice += working_copy.ADVICE + working_copy.SANDBOX_ADVICE * job.sandbox
