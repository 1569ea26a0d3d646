"""`git:REV[:PATH]`: a bot's files in a commit. The working tree and the index are not touched."""

import os
import posixpath
import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from referee.bots.archives import is_archive
from referee.bots.excludes import is_generated, is_never_a_bots
from referee.bots.file_kinds import is_native, leads_inside, shebang, source_text
from referee.bots.languages import is_source, language_of
from referee.bots.manifest import is_manifest
from referee.bots.neighbours import gather, named_by
from referee.bots.notes import listed, log
from referee.bots.size_limits import SizeLimits
from referee.bots.snapshots import copy_listing
from referee.errors import BadInput, HostFault
from referee.text import printable

PREFIX = "git:"
_PRODUCT_FOLDERS = ("node_modules", "build", "dist", "target", "out", "obj", "bin")
_PRODUCTS = (".o", ".a", ".d", ".class", ".pyc", ".ts", ".wasm", ".map", ".rlib", ".gch")
_LINK, _SUBMODULE = "120000", "160000"


@dataclass(frozen=True, slots=True)
class Revision:
    label: str  # as the user wrote it, such as HEAD~1
    commit: str
    repository: Path  # the top of its working tree
    path: str  # from there, or "."


def find_revision(spec: str) -> Revision:
    # A colon inside braces belongs to the revision, as in main@{2 hours ago} or @{10:30}.
    parts = re.fullmatch(r"((?:\{[^}]*\}|[^:])+)(?::(.*))?", spec.removeprefix(PREFIX), re.DOTALL)
    if parts is None or parts[1].startswith("-"):
        raise BadInput("a revision is missing here. Write git:HEAD~1, or git:v2:bots/mine.")
    label, path = parts[1], "./" if parts[2] is None else parts[2]
    try:
        top, _, here = _git(Path(), "rev-parse", "--show-toplevel", "--show-prefix").partition("\n")
    except BadInput as error:
        raise BadInput(f"{error} Run this inside the bot's git repository.") from None
    try:
        commit = _git(Path(), "rev-parse", "--verify", "--quiet", f"{label}^{{commit}}")
    except BadInput:
        is_shallow = _git(Path(), "rev-parse", "--is-shallow-repository") == "true"
        cure = "This clone is shallow: run `git fetch --unshallow`." if is_shallow else "See `git log`."
        raise BadInput(f"this repository has no commit {printable(label, 80)}. {cure}") from None
    is_from_here = path.partition("/")[0] in (".", "..")
    path = posixpath.normpath(posixpath.join(here, path) if is_from_here else path)
    if path.partition("/")[0] in ("", ".."):
        raise BadInput("its path leads out of the repository. Give it from the top, as in git:v2:bots/mine.")
    return Revision(label, commit, Path(top), path)


def check_out(revision: Revision, target: Path, values: list[str], limits: SizeLimits) -> Path:
    """Write the bot, and a single file's neighbours, below `target`. Gives the bot's path there."""
    repository, commit, path = revision.repository, revision.commit, revision.path
    entries = _entries(repository, commit)
    folder = (posixpath.dirname(path) or ".") if path in entries else path
    wanted = {name: entry for name, entry in entries.items() if Path(name).is_relative_to(folder)}
    if not wanted:
        raise BadInput(
            f"{printable(revision.label, 80)} has no {printable(path, 80)}. Check that it was committed. "
            "A path starts at the top of the repository, unless it starts with ./"
        )
    limits.check({name: size for name, (_, _, size) in wanted.items()})
    if path in entries:  # it may import from the folders above
        wanted |= {name: entry for name, entry in entries.items() if is_source(Path(name))}
    has_links = any(mode == _LINK for mode, _, _ in wanted.values())  # which may lead to any other file
    _write(repository, commit, entries if has_links else wanted, target)
    _add_ignored_data(revision, target, folder, [path] if path in entries else list(wanted), values)
    return target / path


def _add_ignored_data(
    revision: Revision, target: Path, folder: str, own: list[str], values: list[str]
) -> None:
    """Copy the files that git ignores and the source names, such as weights. Never code or products."""
    repository, top = revision.repository, revision.repository / folder
    named = set(named_by(values, [top]))
    sources = [target / name for name in own]
    if own == [revision.path] and not is_archive(revision.path):
        sources = list(gather(sources[0], [], [], SizeLimits(), portable=False)[1].values())
    for source in filter(os.path.isfile, sources):
        if (language := language_of(source)) and "node_modules" not in source.parts:
            named.update(
                named_by(language.strings(source), {top, repository / source.parent.relative_to(target)})
            )
        elif is_manifest(source.name):
            named.update(named_by(re.findall(r"[\w./-]+", source_text(source)), [top]))
    paths = [str(path) for path in named if top in path.parents and path.parent.resolve() == path.parent]
    ignored = [
        "--literal-pathspecs",
        "ls-files",
        "-z",
        "--others",
        "--ignored",
        "--exclude-standard",
        "--",
        *paths,
    ]
    data = {
        name: repository / name
        for name in (_git(repository, *ignored).split("\0") if paths else [])
        if os.path.isfile(repository / name)
        and not os.path.lexists(target / name)
        and leads_inside(target / name, target)
        if _is_data(repository / name, top)
    }
    copy_listing(data, target)
    if data:
        words = "Note: git ignores %s, so %s takes that from your working tree."
        log.warning(words, listed(data), printable(f"{PREFIX}{revision.label}"))


def _is_data(path: Path, top: Path) -> bool:
    steps = [step for step in (path, *path.parents) if top in step.parents]
    if any(
        is_never_a_bots(step.name) or is_generated(step) or step.name in _PRODUCT_FOLDERS for step in steps
    ):
        return False
    return not (is_source(path) or path.suffix in _PRODUCTS or is_native(path) or shebang(path))


def _entries(repository: Path, commit: str) -> dict[str, tuple[str, str, int]]:
    """The mode, object and size of each file, by name."""
    entries = {}
    for line in filter(None, _git(repository, "ls-tree", "-r", "-l", "-z", commit).split("\0")):
        facts, _, name = line.partition("\t")
        mode, _, blob, size = facts.split()
        entries[name] = (mode, blob, int(size) if size.isdigit() else 0)
    return entries


def _write(repository: Path, commit: str, entries: dict[str, tuple[str, str, int]], target: Path) -> None:
    """Check out files through a separate index. `git archive` would not give what a checkout does."""
    with tempfile.TemporaryDirectory() as scratch:
        index = os.path.join(scratch, "index")
        _git(repository, "read-tree", commit, index=index)
        names = "".join(f"{name}\0" for name in entries)
        _git(repository, "checkout-index", "-z", "--stdin", f"--prefix={target}/", index=index, stdin=names)
    for name, (mode, inner, _) in entries.items():
        # One that was never fetched is empty in the working tree too.
        if mode == _SUBMODULE and (repository / name / ".git").exists():
            _write(repository / name, inner, _entries(repository / name, inner), target / name)


def _git(folder: Path, *arguments: str, index: str | None = None, stdin: str = "") -> str:
    # A git hook sets these for its own repository, and relative to its own folder.
    env = {key: value for key, value in os.environ.items() if key not in ("GIT_DIR", "GIT_INDEX_FILE")}
    settings = ["-c", "core.splitIndex=false", "-c", "core.sparseCheckout=false", "-c", "core.fsmonitor="]
    try:
        done = subprocess.run(
            ["git", *settings, *arguments],
            cwd=folder,
            env=env | ({"GIT_INDEX_FILE": index} if index else {}),
            input=os.fsencode(stdin),
            capture_output=True,
            check=False,
        )
    except FileNotFoundError:
        raise HostFault("A git: bot needs git, which is not on PATH. Install it (apt install git).") from None
    if done.returncode:
        words = done.stderr.decode(errors="replace").strip().partition("\n")[0].removeprefix("fatal: ")
        raise BadInput(f"git says: {printable(words, 200)}.")
    return os.fsdecode(done.stdout).removesuffix("\n")
