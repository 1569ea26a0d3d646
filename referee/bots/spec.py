"""From `[NAME=]BOT[,KEY=VALUE...]` on the command line to the entrants of a run."""

import os
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from referee.bots import git
from referee.bots.archives import archive_stem, is_archive
from referee.bots.folders import copy_archive, copy_folder
from referee.bots.languages import is_source, language_of
from referee.bots.languages.python.interpreters import venv_in
from referee.bots.layout import ENTRY_RECORD, require_runnable
from referee.bots.manifest import MANIFEST, MAX_NAME
from referee.bots.neighbours import gather
from referee.bots.size_limits import SizeLimits
from referee.bots.snapshots import keep_file, keep_listing, record_origin, record_places, staging
from referee.bots.stored import SAMPLES, files_in, sample_path, watch
from referee.bots.syntax import Spec, can_start, parse_spec
from referee.errors import BadInput, HostFault, suggest
from referee.records.entrant import Entrant, Kind
from referee.text import printable


@dataclass(frozen=True, slots=True)
class FoundBot:
    """What a spec leads to. The first three fields are as in `Entrant`."""

    kind: Kind
    path: str
    sha256: str
    name: str
    place: Path | None = None  # where it lies, to tell it from another of the same name
    top: Path | None = None  # the folder that its snapshot begins at
    revision: git.Revision | None = None
    parts: tuple[Path, ...] = ()  # the files that go with a lone file or a command


def resolve_bots(
    specs: Sequence[str],
    run_folder: Path,
    *,
    portable: bool = False,
    trust: bool = False,
    limits: SizeLimits | None = None,
) -> list[Entrant]:
    """Find, copy, hash and name each bot.

    `portable` refuses what cannot leave this machine. Otherwise, with `trust`, a lone file runs in place.
    """
    given = [parse_spec(text) for text in specs]
    finder = _Finder(run_folder.resolve(), portable, trust and not portable, limits or SizeLimits(), given)
    found = {bot: finder.find(bot) for bot in dict.fromkeys(spec.bot for spec in given)}
    bots = [(spec, found[spec.bot]) for spec in given]
    return [
        Entrant(
            *(number, name, bot.kind, spec.bot, bot.path, bot.sha256),
            variables=spec.variables,
            commit=bot.revision.commit if bot.revision else None,
        )
        for number, (name, (spec, bot)) in enumerate(zip(_unique_names(bots), bots, strict=True))
    ]


def find_bot(bot: str, run_folder: Path, *, portable: bool, limits: SizeLimits | None = None) -> FoundBot:
    """Copy and hash one bot, given with no name or variables."""
    return _Finder(run_folder.resolve(), portable, False, limits or SizeLimits(), []).find(bot)


@dataclass
class _Finder:
    run_folder: Path
    portable: bool
    trust: bool
    limits: SizeLimits
    given: list[Spec]

    def find(self, spec: str) -> FoundBot:
        shown = printable(spec, 200)
        try:
            found = self._find(spec)
        except BadInput as error:
            raise BadInput(f"{shown}: {error}") from None
        except PermissionError as error:
            where = printable(str(error.filename))
            raise BadInput(f"{shown}: no permission to use {where}. Check its owner and mode.") from None
        except OSError as error:
            raise HostFault(f"could not copy {shown} into {self.run_folder}: {error.strerror}.") from None
        record_places(self.run_folder, spec, filter(None, [found.place, *found.parts]))
        if found.top and found.place:
            file = None if found.place == found.top else found.place
            venv = None if file and self.portable else venv_in(file.parent if file else found.top)
            repository = found.revision.repository if found.revision else None
            origin = {"folder": found.top, "file": file, "venv": venv, "repository": repository}
            record_origin(self.run_folder, found.sha256 + spec, **origin)
        return found

    def _find(self, spec: str) -> FoundBot:
        if not spec.strip() or "\0" in spec:
            raise BadInput("a bot is missing here. Give a file, a folder, a zip, a command or sample:random.")
        values = [value for one in self.given if one.bot == spec for _, value in one.variables]
        if path := _path_of(spec):
            return self._find_path(path, values, self.trust)
        if spec.startswith(git.PREFIX):
            return self._find_in_git(spec, values)
        if not spec.startswith("sample:"):
            return self._find_command(spec)
        if (name := spec.removeprefix("sample:")) not in SAMPLES:
            raise BadInput(f"there is no such sample. {suggest(spec, (f'sample:{s}' for s in SAMPLES))}")
        return FoundBot("sample", name, keep_file(sample_path(name), self.run_folder), name)

    def _find_in_git(self, spec: str, values: list[str]) -> FoundBot:
        revision = git.find_revision(spec)
        if Path(revision.path).name.lower() == MANIFEST:
            revision = replace(revision, path=str(Path(revision.path).parent))
        repository = revision.repository
        with staging(self.run_folder) as staged:
            top = staged / repository.name
            found = self._find_path(git.check_out(revision, top, values, self.limits), values, in_place=False)
        folder = found.top and Path(os.path.normpath(repository / os.path.relpath(found.top, top)))
        history = (repository / ".git",)
        return replace(found, place=repository / revision.path, top=folder, revision=revision, parts=history)

    def _find_path(self, path: Path, values: list[str], in_place: bool) -> FoundBot:
        run_folder, limits = self.run_folder, self.limits
        if path.is_dir():
            sha256, name = copy_folder(path, run_folder, limits, links_may_leave=not self.portable)
            return FoundBot("folder", f"bots/{sha256}", sha256, name or path.name, path, path)
        if not path.is_file():
            raise BadInput("it is neither a file nor a folder. Save the bot in a file, and give that.")
        if is_archive(path.name):
            sha256, name = copy_archive(path, run_folder, limits)
            return FoundBot("folder", f"bots/{sha256}", sha256, name or archive_stem(path.name), path)
        require_runnable(path)
        file = path.resolve() if path.is_symlink() and path.resolve().suffix == path.suffix else path
        others = [] if in_place else [other for one in self.given if (other := _path_of(one.bot))]
        top, files = gather(file, values, others, limits, portable=self.portable)
        if in_place:  # its data is not watched, as it may learn into a file
            code = [
                os.path.relpath(one, path.parent) for one in files.values() if one == file or is_source(one)
            ]
            sha256 = watch(code, path.parent, "", run_folder) if code[1:] else keep_file(path, run_folder)
            return FoundBot("file", str(path), sha256, path.stem, path, top)
        if list(files) == [file.name]:
            sha256 = keep_file(file, run_folder)
            return FoundBot("file", f"bots/{sha256}/{file.name}", sha256, path.stem, path, top)
        sha256 = keep_listing({**files, ENTRY_RECORD: str(file.relative_to(top))}, run_folder)
        return FoundBot("folder", f"bots/{sha256}", sha256, path.stem, path, top, parts=tuple(files.values()))

    def _find_command(self, line: str) -> FoundBot:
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
        if self.portable:
            raise BadInput(
                "a command cannot be sandboxed or sent to another machine, as its files are unknown. "
                "Give its folder, with the command as run in a bot.toml."
            )
        folder, files = os.getcwd(), files_in(line, Path())
        scripts = [word for word in files if language_of(word)] or files
        module = words[words.index("-m") + 1 :][:1] if "-m" in words else []
        mains = [name.replace(".", "/") + ending for name in module for ending in (".py", "/__main__.py")]
        used = self._used_by([*filter(language_of, scripts), *filter(os.path.isfile, mains)], line)
        code = [os.path.relpath(path) for path in used if is_source(path)]
        sha256 = watch([*files, *code], Path(folder), line, self.run_folder)
        if module or not scripts:
            name = module[0] if module else Path(words[0]).stem
            return FoundBot("command", folder, sha256, name, parts=tuple(used))
        first, *others = (Path(folder, script) for script in scripts)
        return FoundBot("command", folder, sha256, first.stem, first, parts=(*others, *used))

    def _used_by(self, scripts: list[str], line: str) -> list[Path]:
        """What a command's scripts import or name. It may read these even if another bot has them too."""
        theirs = (word for one in self.given if one.bot != line for word in (one.bot, *one.bot.split()))
        rivals = [path for word in theirs if (path := _path_of(word))]
        entries = (Path(os.path.abspath(script)) for script in scripts)
        listings = (gather(entry, [], rivals, self.limits, portable=False)[1] for entry in entries)
        return [path for listing in listings for path in listing.values()]


def _path_of(spec: str) -> Path | None:
    # The shell leaves the ~ of NAME=~/bot.py alone.
    text = spec if os.path.exists(spec) else os.path.expanduser(spec.replace("\0", ""))
    if not os.path.exists(text):
        return None
    path = Path(text).resolve() if ".." in Path(text).parts else Path(os.path.abspath(text))
    return path.parent if path.name.lower() == MANIFEST and path.is_file() else path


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


def _unique_names(bots: list[tuple[Spec, FoundBot]]) -> list[str]:
    owners: dict[str, object] = {}
    for spec, bot in bots:
        identity = (bot.sha256, spec.variables)
        if spec.name is not None and owners.setdefault(spec.name, identity) != identity:
            raise BadInput(f"two different bots are both called {spec.name}. Give each its own NAME=.")
    unnamed = [(spec, bot) for spec, bot in bots if spec.name is None]
    wanted = [spec.name or _default_name(spec, bot, unnamed) for spec, bot in bots]
    names = [""] * len(bots)
    # A name that the user chose goes before a default that happens to be the same.
    for index in sorted(range(len(bots)), key=lambda index: bots[index][0].name is None):
        name, copy = wanted[index], 1
        while name in names or (copy > 1 and name in wanted):
            copy += 1
            name = f"{wanted[index]}#{copy}"
        names[index] = name
    return names


def _default_name(spec: Spec, bot: FoundBot, bots: list[tuple[Spec, FoundBot]]) -> str:
    """Such as `mybot@HEAD~1,DEPTH=4`. A long one leaves out the variables that all variants share."""
    name = _short_name(bot, [other for _, other in bots])
    if bot.revision:
        name += "@" + bot.revision.label.replace(bot.revision.commit, bot.revision.commit[:7])
    variables = [f"{key}={value}" for key, value in spec.variables]
    if len(",".join([name, *variables])) > MAX_NAME:
        variants = [other.variables for other, found in bots if found == bot]
        shared = set(spec.variables).intersection(*variants)
        variables = [f"{key}={value}" for key, value in spec.variables if (key, value) not in shared]
    return printable(",".join([name, *variables]).replace("/", "_"), MAX_NAME)


def _short_name(bot: FoundBot, bots: list[FoundBot]) -> str:
    """Its own name, or else the nearest part of its path that others of that name do not share."""
    rivals = {other.place for other in bots if other.name == bot.name and other.place} - {bot.place}
    if bot.place is None or not rivals:
        return bot.name or "bot"
    folders = range(2, len(bot.place.parts))
    for depth in (*folders, 1) if bot.place.stem == bot.name else (1, *folders):
        if all(rival.parts[-depth:][0] != bot.place.parts[-depth] for rival in rivals):
            return bot.place.parts[-depth]
    return bot.name
