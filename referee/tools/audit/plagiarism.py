"""Leads about copies: entries that have the contents or the moves of another, or of a bot that anyone has."""

import contextlib
import hashlib
import operator
import re
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Self

import trio

from referee.bots.file_kinds import Listing
from referee.bots.snapshots import copy_listing
from referee.bots.spec import resolve_bots
from referee.bots.stored import files_of
from referee.bundled import bundled
from referee.errors import BadInput
from referee.records.entrant import Entrant
from referee.records.settings import Settings
from referee.runs.kind import kind_of
from referee.store.reader import Store
from referee.tools.audit.choices import Choices, Probe, agreement, collect_choices
from referee.tools.kits import KITS, kit_files, write_kit
from referee.tools.scratch import scratch_folder

FEWEST_POSITIONS = 60
LEAST_AGREEMENT = 0.97
_NOT_THE_BOT = re.compile(r"(^|/)(bot\.toml|readme[^/]*|[^/]*\.(md|pdf|docx))$", re.IGNORECASE)
THOROUGH, BRIEF = (400, 8), (100, 2)  # choices, and matches
# Nobody copies these, but honest entries can play like them.
_TRIVIAL = {
    "first.py": "a bot that always takes the first legal move",
    "last.py": "a bot that always takes the last legal move",
}
# The first that fits counts, as a sample plays trivially at a game that it does not know.
_COMMON_BOTS = {
    "kit": "the starter kit",
    **_TRIVIAL,
    **{f"sample:{name}": f"sample:{name}" for name in ("random", "heuristic", "montecarlo", "search")},
}
_SEARCHING_SAMPLES = 2  # the last of those


class CopyAudit:
    """`leads` is as `referee audit` prints it in JSON."""

    def __init__(
        self, folder: Path, settings: Settings, entrants: Sequence[Entrant], baselines: Sequence[Entrant] = ()
    ) -> None:
        self._folder, self._settings, self.entrants = folder.absolute(), settings, entrants
        self._baselines = list({bot.identity: bot for bot in reversed(baselines)}.values())
        self.leads: list[dict[str, Any]] = []
        self.unchecked: dict[str, str] = {}  # by name, why
        self._files: dict[Entrant, Listing] = {}
        for entrant in self.entrants:
            try:
                self._files[entrant] = files_of(entrant, folder)
            except BadInput:
                self.unchecked[entrant.name] = "its files are not in this folder, or have been changed"

    @classmethod
    def of(cls, store: Store) -> Self:
        """Of the bots in the table."""
        bots, own, retired = store.entrants(), set(kind_of(store).hosts_own_bots(store)), store.retired()
        entrants = [bot for bot in bots if bot.id not in own and bot.id not in retired]
        return cls(store.folder, store.settings, entrants, [bot for bot in bots if bot.id in own])

    def compare_contents(self) -> None:
        """File names, line ends, notes to the reader and files of ours make no difference."""
        ours = _our_files()
        for baseline in self._baselines:
            with contextlib.suppress(BadInput):  # a public copy has no files
                ours[baseline.name] = _hashes_of(files_of(baseline, self._folder))
        groups: defaultdict[tuple[str | None, object, object], list[Entrant]] = defaultdict(list)
        for entrant, files in self._files.items():
            hashes = _hashes_of(files)
            unchanged = next((title for title, known in ours.items() if hashes and hashes <= known), None)
            own = hashes.difference(*ours.values())
            groups[unchanged, unchanged or own or entrant.identity, entrant.variables].append(entrant)
        for (unchanged, *_), group in groups.items():
            if len(group) > 1 or (unchanged and group[0].kind != "sample"):
                self._add(group, "contents", unchanged, None, None)

    def compare_choices(
        self, jobs: int, on_bot: Callable[[], object], length: tuple[int, int] = THOROUGH
    ) -> None:
        """This runs the bots, in the sandbox if the run used it. Call `compare_contents` first."""
        with scratch_folder(self._settings) as scratch:
            probes = [Probe(bot, self._folder, *length) for bot in (*self._files, *self._baselines)]
            probes += [
                Probe(bot, scratch, *(BRIEF if bot.kind == "sample" else length))
                for bot in _common_bots(scratch)
            ]
            quick, slow = probes[:-_SEARCHING_SAMPLES], probes[-_SEARCHING_SAMPLES:]
            found = trio.run(collect_choices, quick, self._settings, jobs, on_bot)
            # These take most of the time, and a bot that answers at once does not play as they do.
            if any(isinstance(made, Choices) and made.thinks for made in found[: len(self._files)]):
                found += trio.run(collect_choices, slow, self._settings, jobs, on_bot)
        choices: dict[Entrant, Choices] = {}
        for entrant, made in zip(self._files, found, strict=False):
            if isinstance(made, str):
                self.unchecked[entrant.name] = made
            elif (count := sum(map(len, made))) < FEWEST_POSITIONS:
                self.unchecked[entrant.name] = f"it made only {count} choices in the time allowed"
            else:
                choices[entrant] = made
        titles = [*(bot.name for bot in self._baselines), *_COMMON_BOTS.values()]
        usual = {
            key: its
            for key, its in zip(titles, found[len(self._files) :], strict=False)
            if isinstance(its, list)
        }
        known = [(set(lead["bots"]), lead["like"]) for lead in self.leads]
        for like, group in _groups_alike(choices, usual):
            if any(
                {entrant.name for entrant in group} <= names and (its or not like) for names, its in known
            ):
                continue
            if group[1:] or (like not in _TRIVIAL.values() and group[0].kind != "sample"):
                model, others = (usual[like], group) if like else (choices[group[0]], group[1:])
                self._add(group, "choices", like, *min(agreement(model, choices[one]) for one in others))

    @property
    def bots_to_run(self) -> int:
        return len(self._files) + len(self._baselines) + len(_COMMON_BOTS)

    def copies_of_common_bots(self, jobs: int) -> dict[str, str]:
        """By name, what each bot is or plays as, for a gradebook."""
        self.compare_contents()
        self.compare_choices(jobs, lambda: None, BRIEF)
        leads = [lead for lead in self.leads if lead["like"] not in (None, *_TRIVIAL.values())]
        return {
            bot: f"{lead['like']}, by its {lead['same']}" for lead in reversed(leads) for bot in lead["bots"]
        }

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


def _hashes(files: Iterable[tuple[str, bytes]]) -> frozenset[bytes]:
    texts = (data.removeprefix(b"\xef\xbb\xbf") for name, data in files if not _NOT_THE_BOT.search(name))
    plain = (text.replace(b"\r\n", b"\n").strip() for text in texts)
    return frozenset(hashlib.sha256(text).digest() for text in plain if text)


def _hashes_of(files: Listing) -> frozenset[bytes]:
    return _hashes((name, path.read_bytes()) for name, path in files.items() if path.is_file())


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


def _groups_alike(
    choices: dict[Entrant, Choices], usual: dict[str, Choices]
) -> Iterator[tuple[str | None, list[Entrant]]]:
    """Those who play as each usual bot, with its title. Then each bot and the later ones that play as it."""
    models: defaultdict[str, list[Entrant]] = defaultdict(list)
    groups: list[list[Entrant]] = []
    for entrant, made in choices.items():
        likes = [title for title, its in usual.items() if _alike(made, its)]
        if likes:
            models[likes[0]].append(entrant)
        # One that ever leaves its model's path has edits, which another may share.
        if not any(operator.eq(*agreement(made, usual[title])) for title in likes):
            fitting = (group for group in groups if _alike(choices[group[0]], made))
            if group := next(fitting, None):
                group.append(entrant)
            else:
                groups.append([entrant])
    yield from models.items()
    yield from ((None, group) for group in groups if group[1:])
