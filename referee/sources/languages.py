"""The languages that need no bot.toml, one row each, and how a folder's entry point is found."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from referee.errors import BadInput
from referee.sources.file_kinds import head, is_native, shebang
from referee.text import printable

# The JVM logs to stdout unless told otherwise.
JVM_QUIET = ("-Xlog:disable", "-Xlog:all=warning:stderr", "-XX:+DisplayVMOutputToStderr", "-XX:-UsePerfData")
# Left alone, it sizes its heap and its collector's threads by the host, not by the bot's needs.
JVM_SMALL = ("-XX:+UseSerialGC", "-Xms32m", "-XX:MaxNewSize=128m", "-XX:MinHeapFreeRatio=20")


@dataclass(frozen=True, slots=True)
class Sources:
    """What to compile. The compiler runs in the bot's folder, and writes into `out`."""

    files: dict[str, Path]  # by the name that the compiler knows, where to read each
    entry: str
    out: Path
    alone: bool = False  # a single file, among files that may not be its own

    def others(self, *suffixes: str) -> list[str]:
        return [name for name in self.files if name != self.entry and name.endswith(suffixes)]

    def parts(self, *suffixes: str) -> list[str]:
        """The other sources that are not programs of their own."""
        return [name for name in self.others(*suffixes) if not _has_main(self.files[name])]


def _named(names: Iterable[str]) -> list[str]:
    """With ./ in front, so that no file's name is read as an option."""
    return [os.path.join(".", name) for name in names]


Recipe = tuple[list[str], list[str]]  # the commands that build it and run it


@dataclass(frozen=True, slots=True)
class Language:
    suffixes: tuple[str, ...]
    run: tuple[str, ...] = ()  # an interpreter, which is given the file
    recipe: Callable[[Sources], Recipe] | None = None
    main: str = ""  # a pattern that only a program's entry point holds
    # The files that a source may draw in, which a single file's build is therefore cached by.
    mentions: Callable[[Path], Iterable[Path]] = lambda path: ()


def _text(path: Path) -> str:
    with path.open("rb") as file:
        return file.read(4 << 20).decode(errors="replace")


def _has_main(path: Path) -> bool:
    language = language_of(path)
    if language is None or not language.main:
        return language is not None  # a script starts at its top
    return bool(re.search(language.main, _text(path), re.MULTILINE))


def _c(sources: Sources) -> Recipe:
    files = _named([sources.entry, *sources.parts(".c")])
    program = str(sources.out / "bot")
    return ["cc", "-O2", "-pthread", "-I.", "-Iinclude", "-o", program, *files, "-lm"], [program]


def _cpp(sources: Sources) -> Recipe:
    files = _named([sources.entry, *sources.parts(".cpp", ".cc", ".cxx")])
    for file in _named(sources.parts(".c")):
        files += ["-x", "c", file]
    program = str(sources.out / "bot")
    return ["c++", "-O2", "-std=gnu++20", "-pthread", "-I.", "-Iinclude", "-o", program, *files], [program]


def _c_mentions(path: Path) -> Iterator[Path]:
    for name in re.findall(r'#[ \t]*include[ \t]*["<]([^">\n\0]+[^">\n\0./])[">]', _text(path)):
        for folder in (path.parent, path.parent / "include", path.parent.parent):
            yield folder / name
            if name.endswith((".h", ".hpp", ".hh")):
                yield from ((folder / name).with_suffix(suffix) for suffix in (".c", ".cpp", ".cc", ".cxx"))


def _rust(sources: Sources) -> Recipe:
    program = str(sources.out / "bot")
    flags = ["-C", "opt-level=3", "--edition=2021", "--crate-name=bot"]
    return ["rustc", *flags, "-o", program, *_named([sources.entry])], [program]


def _rust_mentions(path: Path) -> Iterator[Path]:
    text = _text(path)
    for module in re.findall(r"\bmod\s+(\w+)\s*;", text):
        for folder in (path.parent, path.with_suffix("")):
            yield from (folder / f"{module}.rs", folder / module / "mod.rs")
    for name in re.findall(r'(?:include\w{0,6}!\(|path\s*=)\s*"([^"\n\0]+)"', text):
        yield path.parent / name


def _go(sources: Sources) -> Recipe:
    program = str(sources.out / "bot")
    package = os.path.dirname(sources.entry)
    beside = [name for name in sources.parts(".go") if os.path.dirname(name) == package]
    # Files named one by one build with or without a go.mod.
    files = _named([sources.entry, *(name for name in beside if not name.endswith("_test.go"))])
    return ["go", "build", "-buildvcs=false", "-o", program, *files], [program]


def _go_mentions(path: Path) -> Iterator[Path]:
    text = _text(path)
    yield from path.parent.glob("*.go")
    yield path.parent / "go.mod"
    for package in re.findall(r'"[\w.-]+/([\w./-]+)"', text):
        names = package.split("/")
        for start in range(len(names)):
            yield from path.parent.joinpath(*names[start:]).glob("*.go")
    for line in re.findall(r"^//go:embed (.+)", text, re.MULTILINE):
        for pattern in re.findall(r"\w[\w./-]*|\*\.\w+", line):
            for match in path.parent.glob(pattern):
                yield from match.rglob("*") if match.is_dir() else [match]


def _java(sources: Sources) -> Recipe:
    others = sources.parts(".java") if sources.alone else sources.others(".java")
    classes = os.pathsep.join([str(sources.out), *_named(sources.others(".jar"))])
    build = ["javac", "-J-XX:+UseSerialGC", "-J-XX:TieredStopAtLevel=1", "-encoding", "UTF-8", "-proc:none"]
    build += ["-cp", classes, "-d", str(sources.out), *_named([sources.entry, *others])]
    entry = sources.files[sources.entry]
    package = re.search(r"^\ufeff?[ \t]*package\s+([\w.]+)\s*;", _text(entry), re.MULTILINE)
    main = (f"{package[1]}." if package else "") + _java_main_class(entry)
    return build, ["java", "-cp", classes + os.pathsep + ".", main]


def _java_classes(text: str) -> list[re.Match[str]]:
    """The outermost ones, as told by their having no indent."""
    declaration = r"^\ufeff?(public )?(?:final |abstract )?(?:class|record|enum|interface) +(\w+)"
    return list(re.finditer(declaration, text, re.MULTILINE))


def _java_main_class(path: Path) -> str:
    text = _text(path)
    main = re.search(r"\bvoid\s+main\s*\(", text)
    before = _java_classes(text[: main.start()] if main else text)
    return before[-1][2] if before else path.stem


def java_file_name(path: Path) -> str:
    """javac wants a public class in a file of its name, which `Bot (1).java` or `v2.java` is not."""
    public = [found[2] for found in _java_classes(_text(path)) if found[1]]
    return f"{public[0]}.java" if public and len(public[0].encode()) < 200 else path.name


def _java_mentions(path: Path) -> Iterator[Path]:
    text = _text(path)
    yield from (path.parent / f"{word}.java" for word in set(re.findall(r"\b[A-Z]\w*", text)))
    for package in re.findall(r"\bimport\s+(?:static\s+)?((?:[a-z]\w*\.)+)", text):
        yield from path.parent.joinpath(*package.split(".")).glob("*.java")


_C_MAIN = r"^[ \t]*(?:(?:int|void|auto|signed|int32_t)\s+)?main\s*\("
LANGUAGES = (
    Language((".py",), run=("python",)),
    Language((".js", ".mjs", ".cjs"), run=("node",)),
    Language((".rb",), run=("ruby",)),
    Language((".pl",), run=("perl",)),
    Language((".sh",), run=("bash",)),
    Language((".jar",), run=("java", "-jar")),
    Language((".c",), recipe=_c, main=_C_MAIN, mentions=_c_mentions),
    Language((".cpp", ".cc", ".cxx"), recipe=_cpp, main=_C_MAIN, mentions=_c_mentions),
    Language((".java",), recipe=_java, main=r"\bvoid\s+main\s*\(", mentions=_java_mentions),
    Language((".rs",), recipe=_rust, main=r"\bfn\s+main\s*\(", mentions=_rust_mentions),
    Language((".go",), recipe=_go, main=r"^func\s+main\s*\(", mentions=_go_mentions),
)
_BY_SUFFIX = {suffix: language for language in LANGUAGES for suffix in language.suffixes}
_ENTRY_STEMS = (("bot", "main"), ("__main__", "index", "run", "player"))


def language_of(path: Path) -> Language | None:
    return _BY_SUFFIX.get(path.suffix.lower())


def drawn_in(entry: Path, language: Language) -> list[Path]:
    """The files around a single source file that its build may read."""
    found = {entry}
    unread = [entry]
    while unread:
        for mention in language.mentions(unread.pop()):
            path = Path(os.path.normpath(mention))
            if path not in found and os.path.isfile(path):
                found.add(path)
                unread.append(path)
    return sorted(found - {entry})


def require_runnable(path: Path) -> None:
    if language_of(path) or shebang(path) or is_native(path):
        return
    if head(path).startswith(b"MZ"):
        raise BadInput("it is a Windows program. Give its source, or build it for this machine.")
    raise BadInput(
        f"cannot tell how to run it. Give a file ending in {', '.join(_BY_SUFFIX)}, a program, a script "
        "that starts with #!, a .zip, or a folder with a bot.toml."
    )


def find_entry(files: dict[str, Path]) -> str:
    """The name of the one file that obviously starts the bot, at the top of its folder or else in src."""
    files = {name: path for name, path in files.items() if not name.endswith("/")}
    top = [name for name in files if "/" not in name]
    below = [name for name in files if name.startswith("src/") or name.endswith(".java")]
    programs = [
        name for name in top if shebang(files[name]) or (is_native(files[name]) and ".so" not in name)
    ]
    kinds = [[name for name in names if _has_main(files[name])] for names in (top, below)] + [programs]
    usual = (
        [name for name in kind if Path(name).stem.lower() in stems]
        for stems in _ENTRY_STEMS
        for kind in kinds
    )
    # With no main anywhere, the compiler says so better than we can.
    mainless = [name for name in top if language_of(files[name])]
    candidates = next(filter(None, [*usual, *kinds, mainless]), [])
    if len(candidates) == 1:
        return candidates[0]
    cure = 'a bot.toml with a line such as run = "python my_bot.py".'
    if candidates:
        shown = ", ".join(printable(name, 60) for name in candidates[:5])
        raise BadInput(f"cannot tell which file starts it: {shown}. Name just one bot or main, or add {cure}")
    raise BadInput(f"it holds nothing to run. Add a bot.py, main.cpp or the like, or {cure}")
