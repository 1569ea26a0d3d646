"""Making an entrant into a program that can start on this machine: fetch, build, and make its template.

A snapshot is only ever read. A build runs in a clean copy of it in the cache, where only its products stay.
The template merges the two, and each process of the bot starts in its own copy of that.
"""

import contextlib
import json
import os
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
from referee.bots.file_kinds import is_native, leads_inside, needs_shell, startable_bytes
from referee.bots.languages import is_interpreter
from referee.bots.languages.python.interpreters import venv_in
from referee.bots.layout import ENTRY_RECORD, Layout, find_layout
from referee.bots.neighbours import gather
from referee.bots.notes import listed, log
from referee.bots.size_limits import SizeLimits
from referee.errors import BadInput, HostFault
from referee.records.entrant import Entrant
from referee.system.program import Program, moved, with_advice
from referee.system.sandbox.mounts import BOT_FOLDER
from referee.text import printable

__all__ = ["BuildError", "MissingToolchain", "prepare", "settle_versions"]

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
    install: bool = True,
    build_seconds: float = BUILD_SECONDS,
) -> Program:
    """Build the bot, unless the cache has it. This blocks, and is safe from many threads and processes."""
    run_folder = run_folder.resolve()
    if not sandbox and stored.runs_in_place(entrant):
        stored.require_unchanged(entrant, run_folder)
    elif entrant.kind == "command":
        raise BuildError(f"{entrant.name}: a command cannot be sandboxed. Give its folder, with a bot.toml.")
    snapshot, layout = _snapshot(entrant, run_folder, sandbox)
    job = None
    try:
        job = _job(entrant, run_folder, snapshot, layout, python, sandbox, install, build_seconds)
        program = _command(job) if entrant.kind == "command" else _built(job, snapshot, run_folder)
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
    return replace(program, env=env, pinned={} if sandbox else stored.pinned_files(entrant, run_folder))


def settle_versions(entrant: Entrant, run_folder: Path, python: str | None) -> None:
    """Fetch its packages here, so that every machine that it is sent to gets the same versions."""
    run_folder = run_folder.resolve()
    if entrant.kind != "command" and not snapshots.versions_of(run_folder / "bots" / entrant.sha256).exists():
        # What this machine cannot fetch, a worker may. If not, the worker says why.
        with contextlib.suppress(BadInput, HostFault):
            job = _job(entrant, run_folder, *_snapshot(entrant, run_folder, True), python, False, True, 0)
            job.origin = snapshots.Origin()  # no virtual environment travels
            for language in job.languages:
                language.fetch(job)


def _snapshot(entrant: Entrant, run_folder: Path, sandbox: bool) -> tuple[Path, Layout | None]:
    """The folder to build from and, where that is for a lone file, its layout."""
    if entrant.kind == "command":
        return run_folder, Layout("", "")
    if stored.runs_in_place(entrant) and not sandbox:
        top, files = gather(file := Path(entrant.path), [], [], SizeLimits(), portable=False)
        entry = file.relative_to(top)
        layout = Layout("".join(f"{part}/" for part in entry.parent.parts), entry.name, alone=True)
        return run_folder / "bots" / snapshots.keep_listing(files, run_folder), layout
    files = stored.files_of(entrant, run_folder)
    if entrant.kind == "folder":
        return run_folder / entrant.path, None
    name, path = next(iter(files.items()))
    if not path.is_relative_to(run_folder):
        snapshots.keep_file(path, run_folder)
    return run_folder / "bots" / entrant.sha256, Layout("", name, alone=True)


def _job(
    entrant: Entrant,
    run_folder: Path,
    snapshot: Path,
    layout: Layout | None,
    python: str | None,
    sandbox: bool,
    install: bool,
    seconds: float,
) -> Job:
    files = {} if entrant.kind == "command" else snapshots.list_copy(snapshot)
    in_place = stored.runs_in_place(entrant) and not sandbox
    if layout and not in_place:  # the same content may be stored under other names too
        files = {layout.entry: snapshot / layout.entry}
    origin = snapshots.origin_of(run_folder, entrant.sha256 + entrant.spec)
    if in_place and entrant.kind == "file":
        origin = snapshots.Origin(venv=origin.venv or venv_in(Path(entrant.path).parent))
    root = cache.cache_root(run_folder)
    # The folders above may hold other runs, or be the league that this is a part of.
    above = (one for one in run_folder.parents if one.name == "results" or any(one.glob("*.sqlite*")))
    hidden = (
        [run_folder, *above, root, *snapshots.places(run_folder), os.path.expanduser("~")] if sandbox else []
    )
    return Job(
        *(entrant, files, layout or find_layout(files), origin, None if entrant.kind == "sample" else python),
        *(sandbox, install, root, snapshots.versions_of(run_folder / "bots" / entrant.sha256)),
        *([str(path) for path in hidden], seconds, in_place),
    )


def _command(job: Job) -> Program:
    """What the user typed means what it does in their shell, so their PATH decides what it starts."""
    folder, line = Path(job.entrant.path), job.entrant.spec
    argv, [first, *arguments] = job.command(line, folder), shlex.split(line)
    typed = shutil.which(folder / first if "/" in first else first)
    if typed and not needs_shell(line) and is_interpreter(first) and argv[1:] == arguments:
        argv[0] = os.path.abspath(typed)
    program = job.program(argv, folder, folder)
    return replace(program, env={name: value for name, value in program.env.items() if name != "PATH"})


def _built(job: Job, snapshot: Path, run_folder: Path) -> Program:
    _advise(job)
    job.readable.append(str(snapshot))
    for language in job.languages:
        if packages := language.fetch(job):
            job.packages[language] = packages
            job.readable.append(str(packages))
    if job.is_in_place and _starts_as_it_is(job, file := Path(job.entrant.path)):
        return job.program(job.start_file(file, file.parent), file.parent, file.parent)
    work = run_folder / "bots" / ".work"
    cache.fill_once(
        work / cache.key(snapshot, snapshot.stat().st_ino), lambda _: cache.open_to_all(snapshot, 0o555)
    )
    layers, start = [snapshot], []
    if job.manifest.build or any(language.needs_build(job) for language in job.languages):
        start = _build(job, snapshot)
        layers.insert(0, job.root)
        job.readable.append(str(job.folder))
    key = cache.key(layers, [layer.stat().st_mtime_ns for layer in layers])
    root = (
        cache.fill_once(work / key, lambda folder: working_copy.fill_template(layers, folder / "bot")) / "bot"
    )
    cwd = root / job.top
    if not any(leads_inside(cwd, folder) for folder in [root, *layers]) or not cwd.is_dir():
        raise BuildError("its build removed its own folder.")
    job.readable.append(str(root.parent))
    start = [
        str(root) + word.removeprefix(str(job.root)) if word.startswith(f"{job.root}/") else word
        for word in start
    ]
    argv = job.command(job.manifest.run or start or [f"./{job.entry}"], cwd)
    if job.is_in_place:
        return job.program(argv, Path(job.entrant.path).parent, root)
    size = sum(
        working_copy.in_pages(Path(parent, name)) for parent, _, names in os.walk(root) for name in names
    )
    program = job.program(argv, cwd, root)
    return replace(
        moved(program, str(root), BOT_FOLDER) if job.sandbox else program, template=(str(root), size)
    )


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
        for made in (job.root, job.out, folder / "tmp"):
            made.mkdir(exist_ok=True)
        for language in job.languages:
            language.set_up(job)
        start: list[str] = []
        if job.manifest.build:
            job.run(job.manifest.build)
        else:
            for language in sorted(job.languages, key=lambda language: language is job.language):
                start = (language.build(job) if language.needs_build(job) else []) or start
        if job.root.is_symlink() or not job.root.is_dir():
            raise BuildError("its build removed its own folder.")
        working_copy.keep_only_products(job.snapshot, job.root)
        shutil.rmtree(folder / "tmp", ignore_errors=True)
        (folder / "result.json").unlink(missing_ok=True)  # it could be a link
        (folder / "result.json").write_text(json.dumps([start, job.notes[told:]]))

    key = cache.key(
        *(referee.__version__, job.cache, snapshot.name, job.layout, job.sandbox, job.install),
        job.ingredients(),
        list(job.packages.values()),
    )
    job.folder = cache.fill_once(job.cache / "builds" / key, fill)
    start, notes = json.loads((job.folder / "result.json").read_text())
    job.notes += map(tuple, notes)
    return list(start)


def _advise(job: Job) -> None:
    """What to tell an author whose bot fails to build or crashes, when the cause may be how it was sent."""
    names = [name for name in job.snapshot if name != ENTRY_RECORD]
    if job.is_in_place:
        return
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
