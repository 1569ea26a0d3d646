"""From `[NAME=]SPEC` on the command line to the entrants of a run."""

import hashlib
import json
import os
import re
import shlex
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from referee.bundled import bundled
from referee.errors import BadInput, HostFault, suggest
from referee.records.entrant import Entrant, Kind
from referee.sources import origins
from referee.sources.archives import extract_zip, unwrap
from referee.sources.copies import (
    SizeLimits,
    copy_listing,
    has_hash,
    hash_file,
    keep_file,
    keep_folder,
    list_bot,
    saved_file,
    staging,
)
from referee.sources.file_kinds import is_python
from referee.sources.languages import find_entry, language_of, require_runnable
from referee.sources.manifest import MANIFEST, MAX_NAME, find_manifest, is_name, read_manifest
from referee.text import printable

SAMPLES = ("random", "heuristic", "montecarlo")
_COMMAND_FILES = "files.json"


@dataclass(frozen=True, slots=True)
class _Found:
    kind: Kind
    path: str
    sha256: str
    name: str
    place: Path | None = None  # where it lies, to tell it from a namesake


def resolve_bots(
    specs: Sequence[str], run_folder: Path, *, portable: bool = False, limits: SizeLimits | None = None
) -> list[Entrant]:
    """Find, copy, hash and name each bot. `portable` refuses what cannot leave this machine."""
    given = [_split_name(text) for text in specs]
    found: dict[str, _Found] = {}
    for _, spec in given:
        if spec in found:
            continue
        shown = printable(spec, 200)
        try:
            found[spec] = _find(spec, run_folder.absolute(), portable, limits or SizeLimits())
        except BadInput as error:
            raise BadInput(f"{shown}: {error}") from None
        except PermissionError as error:
            where = printable(str(error.filename))
            raise BadInput(f"{shown}: no permission to use {where}. Check its owner and mode.") from None
        except OSError as error:
            raise HostFault(f"could not copy {shown} into {run_folder}: {error.strerror}.") from None
    bots = [found[spec] for _, spec in given]
    names = _unique_names([name for name, _ in given], bots)
    return [
        Entrant(number, name, bot.kind, spec, bot.path, bot.sha256)
        for number, (name, bot, (_, spec)) in enumerate(zip(names, bots, given, strict=True))
    ]


def sample_path(name: str) -> Path:
    return bundled("sample_bots") / f"{name}_bot.py"


def pinned_files(entrant: Entrant, run_folder: Path) -> dict[str, str]:
    """The files that run in place, with the hash that each had when the run began."""
    if entrant.kind == "folder":
        return {}
    if entrant.kind != "command":
        return {entrant.path if entrant.kind == "file" else str(sample_path(entrant.path)): entrant.sha256}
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
    """One name must stand for one program throughout a run."""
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


def _split_name(text: str) -> tuple[str | None, str]:
    named = re.fullmatch(r"([^\s/=]+)=(.*)", text, re.DOTALL)
    if named is None or os.path.exists(text):
        return None, text
    if not is_name(named[1]):
        raise BadInput(
            f"{printable(named[1], 80)} cannot be a name: use up to {MAX_NAME} printable characters."
        )
    return named[1], named[2]


def _find(spec: str, run_folder: Path, portable: bool, limits: SizeLimits) -> _Found:
    if not spec.strip() or "\0" in spec:
        raise BadInput("a bot is missing here. Give a file, a folder, a zip, a command or sample:random.")
    # The shell leaves the ~ of NAME=~/bot.py alone.
    text = spec if os.path.exists(spec) else os.path.expanduser(spec)
    if not os.path.exists(text):
        if spec.startswith("sample:"):
            return _find_sample(spec.removeprefix("sample:"), run_folder)
        return _find_command(spec, run_folder, portable)
    path = Path(text).resolve() if ".." in Path(text).parts else Path(os.path.abspath(text))
    if path.name.lower() == MANIFEST and path.is_file():
        path = path.parent
    origins.record_place(run_folder, path)
    if path.is_dir():
        found = _copy_folder(path, run_folder, limits, links_may_leave=not portable)
        origins.record_venv(run_folder, found.sha256, spec, path)
        return replace(found, name=found.name or path.name, place=path)
    if not path.is_file():
        raise BadInput("it is neither a file nor a folder. Save the bot in a file, and give that.")
    if path.suffix.lower() == ".zip":
        with staging(run_folder) as unpacked:
            extract_zip(path, unpacked, limits)
            found = _copy_folder(unwrap(unpacked), run_folder, limits, links_may_leave=False)
        return replace(found, name=found.name or path.stem, place=path)
    require_runnable(path)
    limits.check(path.stat().st_size, 1)
    return _Found("file", str(path), keep_file(path, run_folder), path.stem, path)


def _find_sample(name: str, run_folder: Path) -> _Found:
    if name not in SAMPLES:
        raise BadInput(
            f"there is no such sample. {suggest(f'sample:{name}', (f'sample:{s}' for s in SAMPLES))}"
        )
    return _Found("sample", name, keep_file(sample_path(name), run_folder), name)


def _copy_folder(folder: Path, run_folder: Path, limits: SizeLimits, *, links_may_leave: bool) -> _Found:
    manifest_file = find_manifest(folder)
    # Before it is read, or an error could quote the file that the link leads to.
    if manifest_file is not None and manifest_file.is_symlink() and not links_may_leave:
        raise BadInput(f"{MANIFEST} is a link. Put the file itself there.")
    manifest = read_manifest(folder)
    listing = list_bot(folder, manifest.exclude, limits, links_may_leave=links_may_leave)
    if manifest_file is not None:
        listing[manifest_file.name] = manifest_file  # whatever it excludes
    if manifest.run is None:
        find_entry(listing)
    with staging(run_folder) as staged:
        copy_listing(listing, staged)
        sha256 = keep_folder(staged, run_folder)
    return _Found("folder", f"bots/{sha256}", sha256, manifest.name or "")


def _find_command(line: str, run_folder: Path, portable: bool) -> _Found:
    try:
        words = shlex.split(line)
    except ValueError as error:
        raise BadInput(f"there is no such file, and as a command it has {str(error).lower()}.") from None
    if not words or not _can_start(words[0]):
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
        return _Found("command", folder, sha256, module[0] if module else Path(words[0]).stem)
    return _Found("command", folder, sha256, Path(scripts[0]).stem, Path(folder, scripts[0]))


def _can_start(word: str) -> bool:
    is_shell_syntax = re.match(r"(cd|exec|ulimit|export|\.)$|\w+=|[($]", word)
    path = os.path.expanduser(word)
    is_any_python = is_python(word) and "/" not in word
    return bool(is_shell_syntax or is_any_python or shutil.which(path) or os.path.isfile(path))


def _nearest_file(spec: str) -> str:
    import difflib

    if spec in SAMPLES:
        return f"Did you mean sample:{spec}?"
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


def _unique_names(chosen: list[str | None], bots: list[_Found]) -> list[str]:
    owners: dict[str, str] = {}
    for name, bot in zip(chosen, bots, strict=True):
        if name is not None and owners.setdefault(name, bot.sha256) != bot.sha256:
            raise BadInput(f"two different bots are both called {name}. Give each its own NAME=.")
    unnamed = [bot for name, bot in zip(chosen, bots, strict=True) if name is None]
    wanted = [
        name or printable(_default_name(bot, unnamed), MAX_NAME)
        for name, bot in zip(chosen, bots, strict=True)
    ]
    names = [""] * len(bots)
    # A name that the user chose goes before a default that happens to be the same.
    for index in sorted(range(len(bots)), key=lambda index: chosen[index] is None):
        name, copy = wanted[index], 1
        while name in names or (copy > 1 and name in wanted):
            copy += 1
            name = f"{wanted[index]}#{copy}"
        names[index] = name
    return names


def _default_name(bot: _Found, bots: list[_Found]) -> str:
    """Its own name, or else the nearest part of its path that its namesakes do not share."""
    rivals = {other.place for other in bots if other.name == bot.name and other.place} - {bot.place}
    if bot.place is None or not rivals:
        return bot.name or "bot"
    folders = range(2, len(bot.place.parts))
    for depth in (*folders, 1) if bot.place.stem == bot.name else (1, *folders):
        if all(rival.parts[-depth:][0] != bot.place.parts[-depth] for rival in rivals):
            return bot.place.parts[-depth]
    return bot.name
