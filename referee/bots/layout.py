"""Finding the one bot in a folder: where its top is, and which file starts it."""

import os
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from referee.bots.excludes import is_clutter
from referee.bots.file_kinds import (
    Listing,
    calls_a_kit,
    head,
    is_native,
    shebang,
    source_text,
    speaks_protocol,
)
from referee.bots.languages import LANGUAGES, SUFFIXES, language_of, unsupported
from referee.bots.manifest import Manifest, is_manifest, read_manifest
from referee.bots.notes import listed
from referee.errors import BadInput
from referee.text import printable

# In the snapshot of a lone file and its neighbours, this holds the name of that file.
ENTRY_RECORD = "referee-entry"
_ENTRY_STEMS = (("bot", "main"), ("__main__", "index", "run", "player"))
_TOOLS = ("gradlew", "mvnw", "configure")
_OTHER_FOLDERS = {"test", "tests", "doc", "docs", "examples", "node_modules", "vendor", "CMakeFiles"}


class NothingToRun(BadInput):
    """A folder holds no program in a language that we know."""


@dataclass(frozen=True, slots=True)
class Layout:
    top: str  # where the bot is built and run: empty, or a folder's name with a slash at its end
    entry: str  # from `top`: the file that starts it, or the bot.toml or project file that says how
    alone: bool = False  # it was named by this file, not by its folder

    @classmethod
    def of_lone_file(cls, name: str) -> "Layout":
        top, slash, entry = name.rpartition("/")
        return cls(top + slash, entry, alone=True)

    def files(self, files: Listing) -> Listing:
        """Those below its top, or all of a lone file's, by their names from there."""
        own = (name for name in files if not name.endswith("/") and (self.alone or name.startswith(self.top)))
        return {os.path.relpath(f"/{name}", f"/{self.top}"): files[name] for name in own}

    def manifest(self, files: Listing) -> Manifest:
        return Manifest() if self.alone else _manifest_in(self.files(files))[1]


def find_layout(files: Listing) -> Layout:
    files = {name: path for name, path in files.items() if not name.endswith("/")}
    if ENTRY_RECORD in files and (entry := os.fsdecode(files[ENTRY_RECORD].read_bytes())) in files:
        return Layout.of_lone_file(entry)
    files = {name: path for name, path in files.items() if not any(map(is_clutter, name.split("/")))}
    found = _search({name: path for name, path in files.items() if not _is_tooling(name, files)})
    # With no main anywhere, the compiler says so better than we can.
    last_resort = _entry_points(files) or [name for name in files if "/" not in name and language_of(name)]
    if (foreign := unsupported.find_source(files)) and not any(_is_likely(layout, files) for layout in found):
        # A script may be only a helper of a bot in another language, but a notebook is the script's helper.
        is_by_product = foreign.lower().endswith(unsupported.BY_PRODUCTS)
        is_named_as_entry = Path(foreign).stem.lower() in unsupported.ENTRY_STEMS
        has_no_rival = not found and not (is_by_product and last_resort)
        if has_no_rival or (is_named_as_entry and not is_by_product):
            raise NothingToRun(f"{printable(foreign, 80)} {unsupported.advice_for(foreign)}")
    found = found or [Layout("", name) for name in last_resort]
    if len(found) == 1:
        return found[0]
    if not found:
        inside = f" It holds {listed(files)}." if files else ""
        raise NothingToRun(
            f"it holds nothing to run.{inside} Add a bot.py, main.cpp or the like, or a bot.toml with a line "
            'such as run = "python my_bot.py".'
        )
    names = listed(layout.top + layout.entry for layout in found)
    if len({layout.top for layout in found}) > 1:
        raise BadInput(f"it holds more than one bot: {names}. Give the folder of just one.")
    raise BadInput(
        f"cannot tell which file starts it: {names}. Give that file itself, or keep just that one."
    )


def require_runnable(path: Path) -> None:
    """Raise unless we can tell how to run this single file."""
    if language_of(path) or shebang(path) or is_native(path):
        return
    if path.suffix.lower() == ".txt" and language_of(path.stem):
        raise BadInput(f"its name ends in .txt, which Windows may hide. Rename it to {printable(path.stem)}.")
    if advice := unsupported.advice_for("a.exe" if head(path).startswith(b"MZ") else path.name):
        raise BadInput(f"it {advice}")
    raise BadInput(
        f"cannot tell how to run it. Give a file ending in {', '.join(SUFFIXES)}, a program, a script "
        "that starts with #!, a .zip, a .tar.gz, or a folder with a bot.toml."
    )


def _is_tooling(name: str, files: Listing) -> bool:
    language = language_of(name)
    return language.is_tooling(name, files) if language else files[name].name in _TOOLS


def _manifest_in(files: Listing) -> tuple[str, Manifest]:
    name = min((name for name in files if "/" not in name and is_manifest(name)), default="")
    return name, read_manifest(files[name].parent) if name else Manifest()


def _search(files: Listing) -> list[Layout]:
    """The likeliest bots at the top of this folder, or else below it."""
    name, manifest = _manifest_in(files)
    if manifest.run is not None:
        return [Layout("", name)]
    found = [Layout("", name) for name in _entry_points(files)]
    if not any(_is_likely(layout, files) for layout in found):
        found = _search_below(files, found)
    likely = [language_of(layout.entry) for layout in found if _is_likely(layout, files)]
    if len(likely) > 1 or (not likely and unsupported.find_source(files)):
        for language in LANGUAGES:  # its own tool may know what we cannot tell
            if set(likely) <= {language} and (project := language.project_file(files)):
                return [Layout("", project)]
    return found


def _search_below(files: Listing, here: list[Layout]) -> list[Layout]:
    folders: defaultdict[str, Listing] = defaultdict(dict)
    for name, path in files.items():
        folder, slash, rest = name.partition("/")
        if slash and folder not in _OTHER_FOLDERS:
            folders[folder][rest] = path
    # A script such as plot.py gives way to a bot in a folder that the script does not mention.
    text = "\n".join(source_text(files[layout.entry]) for layout in here[:20])
    below = [
        _seen_from_above(layout, folder, files)
        for folder, inside in folders.items()
        if folder not in text
        for layout in _search(inside)
    ]
    below = [layout for layout in below if _is_likely(layout, files)] or ([] if here else below)
    return [layout for layout in below if _has_usual_name(layout.entry)] or below or here


def _seen_from_above(layout: Layout, folder: str, files: Listing) -> Layout:
    name, language = f"{folder}/{layout.top}{layout.entry}", language_of(layout.entry)
    if language and (not layout.top or language.project_file(files)):
        paths = (text.removeprefix("./") for text in language.strings(files[name]) if "/" in text.strip("./"))
        reads_from_above = any(path in files and f"{folder}/{path}" not in files for path in paths)
        if reads_from_above or language.runs_from_above(layout.entry, folder, files):
            return Layout("", name)
    return Layout(f"{folder}/{layout.top}", layout.entry)


def _has_usual_name(entry: str) -> bool:
    return is_manifest(entry) or any(Path(entry).stem.lower() in stems for stems in _ENTRY_STEMS)


def _is_likely(layout: Layout, files: Listing) -> bool:
    """Whether there is more reason to take it for a bot than that it is a script."""
    language = language_of(layout.entry)
    is_script = language is not None and language.is_for_scripts
    return not is_script or _has_usual_name(layout.entry) or speaks_protocol(files[layout.top + layout.entry])


def _entry_points(files: Listing) -> list[str]:
    """The likeliest files to start a bot whose top is this folder."""
    top = [name for name in files if "/" not in name]
    projects = tuple(name[: name.rfind("/") + 1] for name in files if "/" in name and is_manifest(name))
    anywhere = tuple(end for one in LANGUAGES if one.may_start_below(files) for end in one.suffixes)
    below = [
        n for n in files if (n.startswith("src/") or n.endswith(anywhere)) and not n.startswith(projects)
    ]
    programs = [
        name
        for name in top
        if shebang(files[name]) or (is_native(files[name]) and not re.search(r"\.(o|so)\b", name))
    ]
    kinds = [
        [n for n in names if (one := language_of(n)) and one.has_main(files[n])] for names in (top, below)
    ]
    kinds.append(programs)
    usual = ([n for n in kind if Path(n).stem.lower() in stems] for stems in _ENTRY_STEMS for kind in kinds)
    names = next(filter(None, [*usual, *kinds]), [])
    if len(languages := set(map(language_of, names))) == 1 and (language := languages.pop()):
        names = list(dict.fromkeys(language.choose_entry(names, kinds[0] + kinds[1], files)))
    return [name for name in names if len(names) > 1 and calls_a_kit(files[name])] or names
