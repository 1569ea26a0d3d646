"""Leads about copies: entries with equal contents, and entries that make the same choices."""

import hashlib
import re
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import trio

from referee.bots.shipping import lone_file
from referee.bots.snapshots import Listing, copy_listing, has_hash, list_copy
from referee.bots.spec import resolve_bots
from referee.bundled import bundled
from referee.errors import BadInput
from referee.records.entrant import Entrant
from referee.runs.kind import kind_of
from referee.store.reader import Store
from referee.tools.audit.choices import Choices, agreement, collect_choices
from referee.tools.kits import KITS, kit_files, write_kit
from referee.tools.scratch import scratch_folder

FEWEST_POSITIONS = 60
LEAST_AGREEMENT = 0.97
_NOT_THE_BOT = re.compile(r"(^|/)(bot\.toml|readme[^/]*|[^/]*\.(md|pdf|docx))$", re.IGNORECASE)
# Many honest entries play like these.
_COMMON_BOTS = {
    "kit": "the starter kit",
    "sample:random": "sample:random",
    "sample:heuristic": "sample:heuristic",
    "first.py": "a bot that always takes the first legal move",
    "last.py": "a bot that always takes the last legal move",
}


class CopyAudit:
    """Of the bots in the table. `leads` is as `referee audit` prints it in JSON."""

    def __init__(self, store: Store) -> None:
        self._store = store
        left_out = {*store.retired(), *kind_of(store).hosts_own_bots(store)}
        self.entrants = [entrant for entrant in store.entrants() if entrant.id not in left_out]
        self.leads: list[dict[str, Any]] = []
        self.unchecked: dict[str, str] = {}  # by name, why
        self._files: dict[Entrant, Listing] = {}
        for entrant in self.entrants:
            try:
                self._files[entrant] = _files_of(entrant, store.folder)
            except BadInput:
                self.unchecked[entrant.name] = "its files are not in this folder, or have been changed"

    def compare_contents(self) -> None:
        """File names, line ends, notes to the reader and files of ours make no difference."""
        ours = _our_files()
        groups: defaultdict[tuple[str | None, object, object], list[Entrant]] = defaultdict(list)
        for entrant, files in self._files.items():
            hashes = _hashes((name, path.read_bytes()) for name, path in files.items() if path.is_file())
            unchanged = next((title for title, known in ours.items() if hashes and hashes <= known), None)
            own = hashes.difference(*ours.values())
            groups[unchanged, unchanged or own or entrant.identity, entrant.variables].append(entrant)
        for (unchanged, *_), group in groups.items():
            if len(group) > 1:
                self._add(group, "contents", unchanged, None, None)

    def compare_choices(self, jobs: int, on_bot: Callable[[], object]) -> None:
        """This runs the bots, in the sandbox if the run used it. Call `compare_contents` first."""
        settings, folder = self._store.settings, self._store.folder.absolute()
        with scratch_folder(sandbox=settings.sandbox) as scratch:
            common = _common_bots(scratch)
            bots = [(entrant, folder) for entrant in self._files] + [(bot, scratch) for bot in common]
            found = trio.run(collect_choices, bots, settings, jobs, on_bot)
        choices: dict[Entrant, Choices] = {}
        for entrant, made in zip(self._files, found, strict=False):
            if isinstance(made, str):
                self.unchecked[entrant.name] = made
            elif (count := sum(map(len, made))) < FEWEST_POSITIONS:
                self.unchecked[entrant.name] = f"it made only {count} choices in the time allowed"
            else:
                choices[entrant] = made
        usual = dict(zip(_COMMON_BOTS.values(), found[len(self._files) :], strict=True))
        known = [set(lead["bots"]) for lead in self.leads]
        for group in _groups_alike(choices):
            first = choices[group[0]]
            if not any({entrant.name for entrant in group} <= names for names in known):
                like = (
                    title for title, made in usual.items() if isinstance(made, list) and _alike(first, made)
                )
                counts = [agreement(first, choices[other]) for other in group[1:]]
                self._add(group, "choices", next(like, None), *min(counts))

    @property
    def bots_to_run(self) -> int:
        return len(self._files) + len(_COMMON_BOTS)

    def _add(
        self, group: Sequence[Entrant], same: str, like: str | None, positions: int | None, alike: int | None
    ) -> None:
        names = [entrant.name for entrant in group]
        self.leads.append({"bots": names, "same": same, "like": like, "positions": positions, "alike": alike})

    def export(self, target: Path) -> int:
        """One folder for each bot, which appear all at once. Gives their number."""
        if target.exists() and (not target.is_dir() or any(target.iterdir())):
            raise BadInput(f"{target} is not empty, and nothing is overwritten. Name a new folder.")
        target.absolute().parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.absolute().parent) as parent:
            (draft := Path(parent, "entries")).mkdir()
            taken = set()
            for entrant, files in self._files.items():
                if files:
                    name = re.sub(r"[^\w@+=#-]+", "_", entrant.name).lstrip("-")[:60] or "_"
                    name += f".{entrant.id}" if name.casefold() in taken else ""
                    taken.add(name.casefold())
                    copy_listing(files, draft / name)
            draft.replace(target)
        return len(taken)


def _files_of(entrant: Entrant, folder: Path) -> Listing:
    if entrant.kind == "command":
        return {}
    if entrant.kind != "folder":
        file = lone_file(entrant, folder)
        return {file.name: file}
    if not has_hash(folder / entrant.path, entrant.sha256):
        raise BadInput(f"{entrant.name} has changed.")
    return list_copy(folder / entrant.path)


def _hashes(files: Iterable[tuple[str, bytes]]) -> frozenset[bytes]:
    texts = (data.removeprefix(b"\xef\xbb\xbf") for name, data in files if not _NOT_THE_BOT.search(name))
    plain = (text.replace(b"\r\n", b"\n").strip() for text in texts)
    return frozenset(hashlib.sha256(text).digest() for text in plain if text)


def _our_files() -> dict[str, frozenset[bytes]]:
    ours = {f"the {kit.title} starter kit": _hashes(kit_files(kit.language).items()) for kit in KITS}
    for path in bundled("sample_bots").glob("*_bot.py"):
        ours[f"sample:{path.name.removesuffix('_bot.py')}"] = _hashes([(path.name, path.read_bytes())])
    return ours


def _common_bots(scratch: Path) -> list[Entrant]:
    write_kit("python", scratch / "kit")
    for name, index in (("first.py", 0), ("last.py", -1)):
        (scratch / name).write_text(f"from referee.bot import run\nrun(lambda turn: turn.legal[{index}])\n")
    specs = [spec if spec.startswith("sample:") else str(scratch / spec) for spec in _COMMON_BOTS]
    return resolve_bots(specs, scratch, portable=True)


def _alike(one: Choices, other: Choices) -> bool:
    positions, alike = agreement(one, other)
    return positions >= FEWEST_POSITIONS and alike >= LEAST_AGREEMENT * positions


def _groups_alike(choices: dict[Entrant, Choices]) -> list[list[Entrant]]:
    """Each group is a bot and the later ones that choose as it does."""
    groups: list[list[Entrant]] = []
    for entrant, made in choices.items():
        fitting = (group for group in groups if _alike(choices[group[0]], made))
        if group := next(fitting, None):
            group.append(entrant)
        else:
            groups.append([entrant])
    return [group for group in groups if len(group) > 1]
