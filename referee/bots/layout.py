"""Finding the one bot in a folder: where its top is, and which file starts it."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from referee.bots import unsupported
from referee.bots.file_kinds import head, is_native, shebang, source_text
from referee.bots.languages import SUFFIXES, has_main, is_test, language_of, manifest_example
from referee.bots.manifest import Manifest, is_manifest, read_manifest
from referee.bots.snapshots import Listing
from referee.errors import BadInput
from referee.text import printable

_ENTRY_STEMS = (("bot", "main"), ("__main__", "index", "run", "player"))
# Files that come with a project or a kit, and start no bot.
_TOOLING = re.compile(
    r"(setup|conftest|noxfile|__init__)\.py|(build|compile|install|setup|test)\.(sh|rs)|gradlew|mvnw|configure"
    r"|referee\.[cm]?js|.*\.(config|test|spec)\.[cm]?js|test_.*\.py|.*_test\.py|(gradle|maven)-wrapper\.jar"
)
_OTHER_FOLDERS = {"test", "tests", "doc", "docs", "examples", "node_modules", "vendor", "CMakeFiles"}
_SPEAKS_PROTOCOL = re.compile(r"\breferee\b|msgpack|stdin", re.IGNORECASE)
_CALLS_A_KIT = re.compile(r"^(?![ \t]*(?:def|function|#|//)).{0,60}\brun\(", re.MULTILINE)
_IMPORT = re.compile(r"^(?:from|import) .*", re.MULTILINE)
_QUOTED_PATH = re.compile(r"""["'](?:\./)?([\w-]{1,80}/[\w./-]{1,200})["']""")
_DOES_SOMETHING = re.compile(r"^(?:[\w.]+\(|(?:if|while|for|try|with)\b)", re.MULTILINE)


class NothingToRun(BadInput):
    """A folder holds no program in a language that we know."""


@dataclass(frozen=True, slots=True)
class Layout:
    top: str  # where the bot is built and run: empty, or a folder's name with a slash at its end
    entry: str  # from `top`: the file that starts it, or the bot.toml that says how

    def files(self, files: Listing) -> Listing:
        """Those below its top, by their names from there."""
        below = {name[len(self.top) :]: path for name, path in files.items() if name.startswith(self.top)}
        return {name: path for name, path in below.items() if name}

    def manifest(self, files: Listing) -> Manifest:
        return _manifest_in(self.files(files))[1]


def find_layout(files: Listing) -> Layout:
    files = {
        name: path for name, path in files.items() if not name.endswith("/") and not _is_built(name, files)
    }
    found = _search(files)
    # With no main anywhere, the compiler says so better than we can.
    last_resort = _entry_points(files) or [
        name for name in files if "/" not in name and language_of(files[name])
    ]
    if (foreign := unsupported.find_source(files)) and not any(_is_likely(layout, files) for layout in found):
        # A script may be only a helper of a bot in another language, but a notebook is the script's helper.
        is_by_product = foreign.lower().endswith((".ipynb", ".exe", ".class", ".pyc", ".bat", ".ps1"))
        is_named_as_entry = Path(foreign).stem.lower() in unsupported.ENTRY_STEMS
        has_no_rival = not found and not (is_by_product and last_resort)
        if has_no_rival or (is_named_as_entry and not is_by_product):
            raise NothingToRun(f"{printable(foreign, 80)} {unsupported.advice_for(foreign)}")
    found = found or [Layout("", name) for name in last_resort]
    if len(found) == 1:
        return found[0]
    if not found:
        inside = f" It holds {_listed(files)}." if files else ""
        raise NothingToRun(
            f"it holds nothing to run.{inside} Add a bot.py, main.cpp or the like, or a bot.toml with a line "
            'such as run = "python my_bot.py".'
        )
    names = [layout.top + layout.entry for layout in found]
    if any(layout.top for layout in found) and len({layout.top for layout in found}) > 1:
        raise BadInput(f"it holds more than one bot: {_listed(names)}. Give the folder of just one.")
    raise BadInput(
        f"cannot tell which file starts it: {_listed(names)}. Keep just one of them, or add a bot.toml "
        f"such as:\n{manifest_example(names[0], files[names[0]])}"
    )


def _is_built(name: str, files: Listing) -> bool:
    """Whether it is the copy of a source that `pip install .` leaves under build/lib/."""
    project, found, module = name.partition("build/lib/")
    return bool(found) and (project + module in files or f"{project}src/{module}" in files)


def require_runnable(path: Path) -> None:
    """Raise unless we can tell how to run this single file."""
    if language_of(path) or shebang(path) or is_native(path):
        return
    if path.suffix.lower() == ".txt" and language_of(Path(path.stem)):
        raise BadInput(f"its name ends in .txt, which Windows may hide. Rename it to {printable(path.stem)}.")
    if advice := unsupported.advice_for("a.exe" if head(path).startswith(b"MZ") else path.name):
        raise BadInput(f"it {advice}")
    raise BadInput(
        f"cannot tell how to run it. Give a file ending in {', '.join(SUFFIXES)}, a program, a script "
        "that starts with #!, a .zip, a .tar.gz, or a folder with a bot.toml."
    )


def _listed(names: Iterable[str]) -> str:
    names = list(names)
    return ", ".join(printable(name, 60) for name in names[:5]) + (" and more" if len(names) > 5 else "")


def _manifest_in(files: Listing) -> tuple[str, Manifest]:
    name = min((name for name in files if "/" not in name and is_manifest(name)), default="")
    return name, read_manifest(files[name].parent) if name else Manifest()


def _search(files: Listing) -> list[Layout]:
    """The likeliest bots at the top of this folder, or else below it."""
    name, manifest = _manifest_in(files)
    if manifest.run is not None:
        return [Layout("", name)]
    own = {n: path for n, path in files.items() if not _TOOLING.fullmatch(path.name) and not is_test(n, path)}
    here = [Layout("", name) for name in _entry_points(own)]
    if any(_is_likely(layout, files) for layout in here):
        return here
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
    is_python_package = layout.entry == "__main__.py" or (
        layout.entry.endswith(".py") and f"{folder}/__init__.py" in files
    )
    has_headers_beside = layout.entry.endswith((".c", ".cpp", ".cc", ".cxx")) and any(
        name.startswith(("include/", "lib/")) for name in files
    )
    paths = set(_QUOTED_PATH.findall(source_text(files[f"{folder}/{layout.top}{layout.entry}"])))
    reads_from_above = not is_manifest(layout.entry) and any(
        path in files and f"{folder}/{path}" not in files for path in paths
    )
    if not layout.top and (is_python_package or has_headers_beside or reads_from_above):
        return Layout("", f"{folder}/{layout.entry}")
    return Layout(f"{folder}/{layout.top}", layout.entry)


def _has_usual_name(entry: str) -> bool:
    return is_manifest(entry) or any(Path(entry).stem.lower() in stems for stems in _ENTRY_STEMS)


def _is_likely(layout: Layout, files: Listing) -> bool:
    """Whether there is more reason to take it for a bot than that it is a script."""
    path = files[layout.top + layout.entry]
    language = language_of(path)
    is_script = language is not None and language.recipe is None and path.suffix not in (".jar", ".sh")
    return not is_script or _has_usual_name(layout.entry) or bool(_SPEAKS_PROTOCOL.search(source_text(path)))


def _entry_points(files: Listing) -> list[str]:
    """The likeliest files to start a bot whose top is this folder."""
    top = [name for name in files if "/" not in name]
    projects = tuple(name[: name.rfind("/") + 1] for name in files if "/" in name and is_manifest(name))
    anywhere = (".java", ".go") if "go.mod" in files else (".java",)
    below = [
        n for n in files if (n.startswith("src/") or n.endswith(anywhere)) and not n.startswith(projects)
    ]
    programs = [
        name for name in top if shebang(files[name]) or (is_native(files[name]) and ".so" not in name)
    ]
    kinds = [[name for name in names if has_main(files[name])] for names in (top, below)] + [programs]
    usual = ([n for n in kind if Path(n).stem.lower() in stems] for stems in _ENTRY_STEMS for kind in kinds)
    names = next(filter(None, [*usual, *kinds]), [])
    names = list(dict.fromkeys(_or_its_package(name, files) for name in names))
    if names and all(_cannot_play(files[name]) for name in names):
        scripts = {name for name in kinds[0] + kinds[1] if name.endswith(".py") and _calls_a_kit(files[name])}
        # Importing such a script may be what starts the bot.
        imports = " ".join(line for name in names for line in _IMPORT.findall(source_text(files[name])))
        if scripts and not {Path(name).stem for name in scripts} & set(re.findall(r"\w+", imports)):
            return sorted(scripts)
    return [name for name in names if len(names) > 1 and _calls_a_kit(files[name])] or names


def _calls_a_kit(path: Path) -> bool:
    text = source_text(path)
    return bool(_SPEAKS_PROTOCOL.search(text) and _CALLS_A_KIT.search(text))


def _cannot_play(path: Path) -> bool:
    """Whether it is Python that only defines things, or imports nothing, like an editor's sample main.py."""
    if path.suffix != ".py" or _calls_a_kit(path):
        return False
    text = source_text(path)
    return "import" not in text or not _DOES_SOMETHING.search(text)


def _or_its_package(name: str, files: Listing) -> str:
    """A bot.py that only defines things is started by the __main__.py beside it."""
    main = name[: name.rfind("/") + 1] + "__main__.py"
    is_module = (
        name.endswith(".py") and main in files and not _DOES_SOMETHING.search(source_text(files[name]))
    )
    return main if is_module else name
