"""A bot that a run has taken: whether it is still the same, and sending it to another machine.

An entrant's path is its snapshot, inside the run's folder, unless the bot runs in place. That is a command,
a trusted lone file, or any lone file of a release up to 0.2. Then its files are watched.
"""

import hashlib
import io
import json
import os
import shlex
from dataclasses import replace
from pathlib import Path

from referee.bots import snapshots
from referee.bots.archives import extract, make_zip
from referee.bots.file_kinds import Listing
from referee.bots.languages import is_interpreter
from referee.bots.size_limits import SizeLimits
from referee.bots.snapshots import has_hash, hash_file, keep_file, list_copy, saved_file, versions_of
from referee.bundled import bundled
from referee.errors import BadInput
from referee.records.entrant import Entrant
from referee.text import printable

SAMPLES = ("random", "heuristic", "montecarlo", "search")
_WATCHED = "files.json"


def sample_path(name: str) -> Path:
    return bundled("sample_bots") / f"{name}_bot.py"


def runs_in_place(entrant: Entrant) -> bool:
    return os.path.isabs(entrant.path)


def files_in(line: str, folder: Path) -> list[str]:
    """The words of a command that name files, but for the interpreter and where output is sent."""
    words = [os.path.expanduser(word) for word in shlex.split(line)]
    return [
        word
        for before, word in zip(["", *words], words, strict=False)
        if os.path.isfile(folder / word) and not before.endswith(">") and not is_interpreter(word)
    ]


def watch(names: list[str], folder: Path, line: str, run_folder: Path) -> str:
    """Keep a copy of these files, which run in place, and give one hash for them and their command."""
    files = {name: keep_file(folder / name, run_folder) for name in names}
    sha256 = _hash_watched(line, files)
    snapshots.copy_listing({_WATCHED: json.dumps(files)}, run_folder / "bots" / sha256)
    return sha256


def _hash_watched(line: str, files: dict[str, str]) -> str:
    return hashlib.sha256(json.dumps(["command", shlex.split(line), files]).encode()).hexdigest()


def pinned_files(entrant: Entrant, run_folder: Path) -> dict[str, str]:
    """The files that run in place, with the hash that each had when the run began."""
    if not runs_in_place(entrant):
        return {}
    is_command = entrant.kind == "command"
    folder, line = (Path(entrant.path), entrant.spec) if is_command else (Path(entrant.path).parent, "")
    # Recorded, not looked for again: a log that the command names may exist by now.
    record = saved_file(run_folder, entrant.sha256, _WATCHED)
    try:
        files = json.loads(record.read_text())
    except (FileNotFoundError, ValueError):
        if not is_command:
            return {entrant.path: entrant.sha256}
        files = {word: hash_file(folder / word) for word in files_in(line, folder)}
    if _hash_watched(line, files) != entrant.sha256:
        raise BadInput(f"{entrant.name} has changed, and {record} is gone or damaged. Start a new run.")
    return {str(folder / word): sha256 for word, sha256 in files.items()}


def require_unchanged(entrant: Entrant, run_folder: Path) -> None:
    """Raise unless the bot is as it was when the run began."""
    if not runs_in_place(entrant):
        files_of(entrant, run_folder)
    elif entrant.kind == "command" and not os.path.isdir(entrant.path):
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
        raise BadInput(
            f"{entrant.name}: {printable(name)} {_what_became_of(path)} since the run began. {cure}"
        )


def files_of(entrant: Entrant, run_folder: Path) -> Listing:
    """The run's own copy of a bot's files, checked against its hash. A command has none."""
    if entrant.kind == "command":
        return {}
    if pinned := pinned_files(entrant, run_folder):
        copies = {Path(path): saved_file(run_folder, one, Path(path).name) for path, one in pinned.items()}
        if not all(has_hash(copy, pinned[str(path)]) for path, copy in copies.items()):
            require_unchanged(entrant, run_folder)
            return {path.name: path for path in copies}
        return {path.name: copy for path, copy in copies.items()}
    copy = run_folder / entrant.path
    if entrant.kind == "sample":  # its copy outlives this install, but the first release kept none
        installed = sample_path(entrant.path)
        copy = saved_file(run_folder, entrant.sha256, installed.name)
        if not has_hash(copy, entrant.sha256) and has_hash(installed, entrant.sha256):
            return {installed.name: installed}
    if not has_hash(copy, entrant.sha256):
        raise BadInput(
            f"the run's copy of {entrant.name}, {copy}, {_what_became_of(copy)}. "
            f"Put back the files that {printable(entrant.spec)} had when the run began, or start a new run."
        )
    return list_copy(copy) if entrant.kind == "folder" else {copy.name: copy}


def _what_became_of(path: Path) -> str:
    return "has changed" if path.exists() else "has gone"


def pack(entrant: Entrant, run_folder: Path) -> bytes:
    """A zip of the bot and its packages' versions. The same bot always gives the same bytes."""
    if entrant.kind == "command" or len(pinned_files(entrant, run_folder)) > 1:
        raise BadInput(
            f"{entrant.name} runs in place, so it cannot be sent. Start a new run with its folder."
        )
    files = {f"bot/{name}": path for name, path in files_of(entrant, run_folder).items()}
    versions = versions_of(run_folder / "bots" / entrant.sha256)
    return make_zip(files | ({"bot.versions": versions} if versions.exists() else {}))


def unpack(data: bytes, entrant: Entrant, folder: Path, limits: SizeLimits | None = None) -> Entrant:
    """Keep what `pack` made under `folder`. The result is for `prepare(entrant, folder, ...)`."""
    folder, sha256 = folder.absolute(), entrant.sha256
    with snapshots.staging(folder) as staged:
        extract(io.BytesIO(data), staged, limits or SizeLimits(), exact=True)
        bot = staged / "bot" if entrant.kind == "folder" else next(staged.glob("bot/*"), staged)
        if bot.is_dir() != (entrant.kind == "folder") or not has_hash(bot, sha256):
            raise BadInput(f"what arrived for {entrant.name} does not have its hash. Send it again.")
        if (versions := staged / "bot.versions").exists():
            versions.replace(versions_of(folder / "bots" / sha256))
        if entrant.kind == "folder":
            return replace(entrant, path=f"bots/{snapshots.keep_folder(bot, folder)}")
        path = f"bots/{keep_file(bot, folder)}/{bot.name}"
        return entrant if entrant.kind == "sample" else replace(entrant, path=path)
