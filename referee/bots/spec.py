"""From `[NAME=]BOT[,KEY=VALUE...]` on the command line to the entrants of a run."""

import hashlib
import json
import os
import shlex
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from referee.bots import git, origins
from referee.bots.archives import archive_stem, is_archive
from referee.bots.file_kinds import is_python
from referee.bots.folders import copy_archive, copy_folder
from referee.bots.languages import language_of
from referee.bots.layout import require_runnable
from referee.bots.manifest import MANIFEST
from referee.bots.naming import FoundBot, unique_names
from referee.bots.size_limits import SizeLimits
from referee.bots.snapshots import has_hash, hash_file, keep_file, saved_file, staging
from referee.bots.syntax import can_start, parse_spec
from referee.bundled import bundled
from referee.errors import BadInput, HostFault, suggest
from referee.records.entrant import Entrant
from referee.text import printable

SAMPLES = ("random", "heuristic", "montecarlo", "search")
_COMMAND_FILES = "files.json"


def resolve_bots(
    specs: Sequence[str], run_folder: Path, *, portable: bool = False, limits: SizeLimits | None = None
) -> list[Entrant]:
    """Find, copy, hash and name each bot. `portable` refuses what cannot leave this machine."""
    given = [parse_spec(text) for text in specs]
    found = {
        bot: find_bot(bot, run_folder, portable=portable, limits=limits)
        for bot in dict.fromkeys(spec.bot for spec in given)
    }
    bots = [(spec, found[spec.bot]) for spec in given]
    return [
        Entrant(
            *(number, name, bot.kind, spec.bot, bot.path, bot.sha256),
            variables=spec.variables,
            commit=bot.revision.commit if bot.revision else None,
        )
        for number, (name, (spec, bot)) in enumerate(zip(unique_names(bots), bots, strict=True))
    ]


def find_bot(bot: str, run_folder: Path, *, portable: bool, limits: SizeLimits | None = None) -> FoundBot:
    """Copy and hash one bot, given with no name or variables."""
    shown = printable(bot, 200)
    try:
        return _find(bot, run_folder.absolute(), portable, limits or SizeLimits())
    except BadInput as error:
        raise BadInput(f"{shown}: {error}") from None
    except PermissionError as error:
        where = printable(str(error.filename))
        raise BadInput(f"{shown}: no permission to use {where}. Check its owner and mode.") from None
    except OSError as error:
        raise HostFault(f"could not copy {shown} into {run_folder}: {error.strerror}.") from None


def sample_path(name: str) -> Path:
    return bundled("sample_bots") / f"{name}_bot.py"


def file_of(entrant: Entrant, run_folder: Path) -> Path:
    """Where a single file runs. A sample runs from the run's copy, which outlives this install."""
    if entrant.kind == "file":
        return Path(entrant.path)
    installed = sample_path(entrant.path)
    copy = saved_file(run_folder.absolute(), entrant.sha256, installed.name)
    return installed if not has_hash(copy, entrant.sha256) and has_hash(installed, entrant.sha256) else copy


def pinned_files(entrant: Entrant, run_folder: Path) -> dict[str, str]:
    """The files that run in place, with the hash that each had when the run began."""
    if entrant.kind == "folder":
        return {}
    if entrant.kind != "command":
        return {str(file_of(entrant, run_folder)): entrant.sha256}
    # Recorded, not looked for again: a log that the command names may exist by now.
    record = saved_file(run_folder, entrant.sha256, _COMMAND_FILES)
    try:
        files = json.loads(record.read_text())
    except (FileNotFoundError, ValueError):
        files = {word: hash_file(Path(entrant.path, word)) for word in _files_in(entrant.spec, entrant.path)}
    if _hash_command(entrant.spec, files) != entrant.sha256:
        raise BadInput(f"{entrant.name} has changed, and {record} is gone or damaged. Start a new run.")
    return {str(Path(entrant.path, word)): sha256 for word, sha256 in files.items()}


def require_unchanged(entrant: Entrant, run_folder: Path) -> None:
    """Raise unless the bot is as it was when the run began."""
    if entrant.kind == "folder" and not has_hash(copy := run_folder / entrant.path, entrant.sha256):
        raise BadInput(
            f"the run's copy of {entrant.name}, {copy}, {_what_became_of(copy)}. "
            f"Put back the files that {printable(entrant.spec)} had when the run began, or start a new run."
        )
    if entrant.kind == "command" and not os.path.isdir(entrant.path):
        raise BadInput(
            f"{entrant.name} runs in {entrant.path}, which is gone. Put it back, or start a new run."
        )
    for name, sha256 in pinned_files(entrant, run_folder).items():
        if has_hash(path := Path(name), sha256):
            continue
        copy = saved_file(run_folder, sha256, path.name)
        cure = "Put the old file back, or start a new run."
        if has_hash(copy, sha256):
            restore = printable(shlex.join(["cp", str(copy), name]))
            cure = f"Start a new run, or keep any new version elsewhere and restore the old:\n  {restore}"
        what = f"{printable(name)} {_what_became_of(path)} since the run began"
        raise BadInput(f"{entrant.name}: {what}. {cure}")


def _what_became_of(path: Path) -> str:
    return "has changed" if path.exists() else "has gone"


def _find(spec: str, run_folder: Path, portable: bool, limits: SizeLimits) -> FoundBot:
    if not spec.strip() or "\0" in spec:
        raise BadInput("a bot is missing here. Give a file, a folder, a zip, a command or sample:random.")
    # The shell leaves the ~ of NAME=~/bot.py alone.
    text = spec if os.path.exists(spec) else os.path.expanduser(spec)
    if not os.path.exists(text):
        if spec.startswith("sample:"):
            return _find_sample(spec.removeprefix("sample:"), run_folder)
        if spec.startswith(git.PREFIX):
            return _find_in_git(spec, run_folder, portable, limits)
        return _find_command(spec, run_folder, portable)
    path = Path(text).resolve() if ".." in Path(text).parts else Path(os.path.abspath(text))
    if path.name.lower() == MANIFEST and path.is_file():
        path = path.parent
    origins.record_place(run_folder, path)
    found = _find_path(path, run_folder, portable, limits)
    origins.record_venv(run_folder, found.sha256, spec, path)
    return found


def _find_in_git(spec: str, run_folder: Path, portable: bool, limits: SizeLimits) -> FoundBot:
    revision = git.find_revision(spec)
    if Path(revision.path).name.lower() == MANIFEST:
        revision = replace(revision, path=str(Path(revision.path).parent))
    place = revision.repository / revision.path
    origins.record_place(run_folder, revision.repository)
    with staging(run_folder) as staged:
        top = staged / revision.repository.name
        path = git.check_out(revision, top, limits)
        found = _find_path(path, run_folder, portable, limits)
        if found.kind == "file":  # it runs in place, beside its neighbours of that commit
            kept = run_folder / "bots" / ".commits" / f"{revision.commit}-{found.sha256[:12]}"
            if not (kept / revision.path).exists():
                shutil.copytree(top, kept, symlinks=True, dirs_exist_ok=True)
            found = replace(found, path=str(kept / revision.path))
    origins.record_venv(run_folder, found.sha256, spec, place.parent if found.kind == "file" else place)
    return replace(found, place=place, revision=revision)


def _find_path(path: Path, run_folder: Path, portable: bool, limits: SizeLimits) -> FoundBot:
    if path.is_dir():
        sha256, name = copy_folder(path, run_folder, limits, links_may_leave=not portable)
        return FoundBot("folder", f"bots/{sha256}", sha256, name or path.name, path)
    if not path.is_file():
        raise BadInput("it is neither a file nor a folder. Save the bot in a file, and give that.")
    if is_archive(path.name):
        sha256, name = copy_archive(path, run_folder, limits)
        return FoundBot("folder", f"bots/{sha256}", sha256, name or archive_stem(path.name), path)
    require_runnable(path)
    limits.check({path.name: path.stat().st_size})
    return FoundBot("file", str(path), keep_file(path, run_folder), path.stem, path)


def _find_sample(name: str, run_folder: Path) -> FoundBot:
    if name not in SAMPLES:
        raise BadInput(
            f"there is no such sample. {suggest(f'sample:{name}', (f'sample:{s}' for s in SAMPLES))}"
        )
    return FoundBot("sample", name, keep_file(sample_path(name), run_folder), name)


def _find_command(line: str, run_folder: Path, portable: bool) -> FoundBot:
    try:
        words = shlex.split(line)
    except ValueError as error:
        raise BadInput(f"there is no such file, and as a command it has {str(error).lower()}.") from None
    if not words or not can_start(words[0]):
        if len(words) > 1 and os.path.isdir(words[0]):
            folder = printable(words[0], 80)
            raise BadInput(
                f"{folder} is a folder, so it takes no arguments. Put them in its bot.toml, as in "
                f'run = "./bot {printable(shlex.join(words[1:]), 80)}", '
                f"or pass a variable: {folder},KEY=VALUE"
            )
        also = f", and no program called {printable(words[0], 80)}" if len(words) > 1 else ""
        raise BadInput(f"there is no such file or folder{also}. {_nearest_file(line)}")
    if portable:
        raise BadInput(
            "a command cannot be sandboxed or sent to another machine, as its files are unknown. "
            "Give its folder, with the command as run in a bot.toml."
        )
    folder = os.getcwd()
    files = {word: keep_file(Path(word), run_folder) for word in _files_in(line, folder)}
    sha256 = _hash_command(line, files)
    record = saved_file(run_folder, sha256, _COMMAND_FILES)
    record.parent.mkdir(parents=True, exist_ok=True)
    record.write_text(json.dumps(files))
    scripts = [word for word in files if language_of(Path(word))] or list(files)
    module = words[words.index("-m") + 1 :][:1] if "-m" in words else []
    if module or not scripts:
        return FoundBot("command", folder, sha256, module[0] if module else Path(words[0]).stem)
    return FoundBot("command", folder, sha256, Path(scripts[0]).stem, Path(folder, scripts[0]))


def _nearest_file(spec: str) -> str:
    import difflib

    if spec in SAMPLES:
        return f"Did you mean sample:{spec}?"
    if "," in spec and os.path.exists(bot := spec.partition(",")[0]):
        return f"To set a variable, write {printable(bot)},KEY=VALUE, with letters, digits and _ in KEY."
    folder, name = os.path.split(spec)
    beside = os.listdir(folder or ".") if os.path.isdir(folder or ".") else []
    if nearest := difflib.get_close_matches(name, beside, n=1, cutoff=0.7):
        return f"Did you mean {printable(os.path.join(folder, nearest[0]))}?"
    return "A bot is a file, a folder, a zip, a quoted command, or sample:random."


def _files_in(line: str, folder: str) -> list[str]:
    """The words that name files, but for the interpreter and where output is sent."""
    words = [os.path.expanduser(word) for word in shlex.split(line)]
    return [
        word
        for before, word in zip(["", *words], words, strict=False)
        if os.path.isfile(os.path.join(folder, word))
        and not before.endswith(">")
        and not is_python(word)
        and (before or Path(word).name not in ("node", "java", "ruby", "perl", "sh", "bash", "env"))
    ]


def _hash_command(line: str, files: dict[str, str]) -> str:
    return hashlib.sha256(json.dumps(["command", shlex.split(line), files]).encode()).hexdigest()
