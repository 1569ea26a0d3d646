"""The languages that need no bot.toml, one row each: how each is recognised, built and run."""

import json
import os
import re
import shlex
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from referee.bots import go_files
from referee.bots.file_kinds import source_text
from referee.text import printable

_TEST_LIBRARY = re.compile(
    r"^[ \t]*(?:import (?:static )?org\.(?:junit|testng)"
    r"|#include [<\"](?:gtest/|gmock/|catch2?[/.]|doctest))",
    re.MULTILINE,
)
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
        """The files of these kinds, but for the entry point and tests."""
        names = [name for name in self.files if name != self.entry and name.endswith(suffixes)]
        return [name for name in names if self.alone or not is_test(name, self.files[name])]

    def parts(self, *suffixes: str) -> list[str]:
        """The other sources that are not programs of their own."""
        return [name for name in self.others(*suffixes) if not has_main(self.files[name])]


def _named(names: Iterable[str]) -> list[str]:
    """The names with ./ in front, so that none is read as an option."""
    return [os.path.join(".", name) for name in names]


@dataclass(frozen=True, slots=True)
class Recipe:
    steps: list[list[str]]  # the commands that build it, which all start the same compiler
    run: list[str]

    @property
    def compiler(self) -> str:
        return self.steps[0][0]


@dataclass(frozen=True, slots=True)
class Language:
    suffixes: tuple[str, ...]
    run: tuple[str, ...] = ()  # an interpreter, which is given the file
    recipe: Callable[[Sources], Recipe] | None = None
    main: str = ""  # a pattern that only a program's entry point holds
    # The files that a source may draw in, which a single file's build is therefore cached by.
    mentions: Callable[[Path], Iterable[Path]] = lambda path: ()


def has_main(path: Path) -> bool:
    """Whether a program could start in this file."""
    language = language_of(path)
    if language is None or not language.main:
        return language is not None  # a script starts at its top
    text = source_text(path)
    is_built = path.suffix != ".go" or go_files.is_built_here(path.name, text)
    return is_built and bool(re.search(language.main, text, re.MULTILINE))


def is_test(name: str, path: Path) -> bool:
    """Whether it is a unit test or a build tool's own file, which may need libraries that we lack."""
    if re.search(r"(^|/)(src/test/(java|kotlin|resources)|CMakeFiles)/", name):
        return True
    return name.endswith((".java", ".c", ".cpp", ".cc", ".cxx")) and bool(
        _TEST_LIBRARY.search(source_text(path))
    )


_C_FLAGS = ("-O2", "-pthread", "-I.", "-Iinclude", "-Isrc")


def _c(sources: Sources) -> Recipe:
    files = _named([sources.entry, *sources.parts(".c")])
    program = str(sources.out / "bot")
    return Recipe([["cc", *_C_FLAGS, "-o", program, *files, "-lm"]], [program])


def _cpp(sources: Sources) -> Recipe:
    # C files are compiled apart, as clang refuses a C++ standard for them.
    objects = {str(sources.out / f"{n}.o"): file for n, file in enumerate(_named(sources.parts(".c")))}
    steps = [["c++", *_C_FLAGS, "-c", "-o", made, "-x", "c", file] for made, file in objects.items()]
    files = _named([sources.entry, *sources.parts(".cpp", ".cc", ".cxx")])
    program = str(sources.out / "bot")
    return Recipe([*steps, ["c++", "-std=gnu++20", *_C_FLAGS, "-o", program, *files, *objects]], [program])


def _c_mentions(path: Path) -> Iterator[Path]:
    for name in re.findall(r'#[ \t]*include[ \t]*["<]([^">\n\0]+[^">\n\0./])[">]', source_text(path)):
        for folder in (path.parent, path.parent / "include", path.parent.parent):
            yield folder / name
            if name.endswith((".h", ".hpp", ".hh")):
                yield from ((folder / name).with_suffix(suffix) for suffix in (".c", ".cpp", ".cc", ".cxx"))


def _rust(sources: Sources) -> Recipe:
    program = str(sources.out / "bot")
    flags = ["-C", "opt-level=3", "--edition=2021", "--crate-name=bot"]
    return Recipe([["rustc", *flags, "-o", program, *_named([sources.entry])]], [program])


def _rust_mentions(path: Path) -> Iterator[Path]:
    text = source_text(path)
    for module in re.findall(r"\bmod\s+(\w+)\s*;", text):
        for folder in (path.parent, path.with_suffix("")):
            yield from (folder / f"{module}.rs", folder / module / "mod.rs")
    for name in re.findall(r'(?:include\w{0,6}!\(|path\s*=)\s*"([^"\n\0]+)"', text):
        yield path.parent / name


def _go(sources: Sources) -> Recipe:
    program = str(sources.out / "bot")
    package = os.path.dirname(sources.entry)
    beside = [
        name
        for name in sources.others(".go")
        if os.path.dirname(name) == package
        and go_files.is_built_here(os.path.basename(name), source_text(sources.files[name]))
    ]
    parts = [name for name in beside if not has_main(sources.files[name])]
    # Files named one by one need no go.mod, and may lie beside other programs.
    is_package = "go.mod" in sources.files and parts == beside and not sources.alone
    what = _named([package] if is_package else [sources.entry, *parts])
    return Recipe([["go", "build", "-buildvcs=false", "-o", program, *what]], [program])


def _go_mentions(path: Path) -> Iterator[Path]:
    text = source_text(path)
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
    main = _java_main_class(sources.files[sources.entry])
    tree, is_maven, _ = f"./{sources.entry}".partition("/main/java/")
    resources = [f"{tree}/main/resources"] if is_maven else ["resources"]
    return Recipe([build], ["java", "-cp", os.pathsep.join([classes, ".", *resources]), main])


def _java_classes(text: str) -> list[re.Match[str]]:
    """The top-level classes, which are those with no indent."""
    declaration = r"^(public )?(?:final |abstract )?(?:class|record|enum|interface) +(\w+)"
    return list(re.finditer(declaration, text, re.MULTILINE))


def _java_main_class(path: Path) -> str:
    """The name of the class that has `main`, with its package."""
    text = source_text(path)
    package = re.search(r"^[ \t]*package\s+([\w.]+)\s*;", text, re.MULTILINE)
    main = re.search(r"\bvoid\s+main\s*\(", text)
    before = _java_classes(text[: main.start()] if main else text)
    return (f"{package[1]}." if package else "") + (before[-1][2] if before else path.stem)


def java_file_name(path: Path) -> str:
    """The file name that javac needs for this public class, in place of `Bot (1).java` or `v2.java`."""
    public = [found[2] for found in _java_classes(source_text(path)) if found[1]]
    return f"{public[0]}.java" if public and len(public[0].encode()) < 200 else path.name


def _java_mentions(path: Path) -> Iterator[Path]:
    text = source_text(path)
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
SUFFIXES = tuple(_BY_SUFFIX)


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


def manifest_example(name: str, path: Path) -> str:
    """The indented lines of a bot.toml that starts the bot from this file."""
    language, file = language_of(path), shlex.quote(printable(name, 200))
    build, run = "", f"./{file}"
    if language and language.recipe is None:
        run = f"{' '.join(language.run)} {file}"
    elif language and ".java" in language.suffixes:
        main = _java_main_class(path)
        root = "/".join(name.split("/")[: -main.count(".") - 1]) or "."
        build = f"javac -d out -sourcepath {shlex.quote(printable(root, 200))} {file}"
        run = f"java -cp out {shlex.quote(printable(main, 200))}"
    elif language:
        compilers = {".c": "cc -O2", ".cpp": "c++ -O2", ".rs": "rustc -O --edition=2021", ".go": "go build"}
        others = " OTHER_FILES" if ".go" in language.suffixes else ""
        build, run = f"{compilers[language.suffixes[0]]} -o player {file}{others}", "./player"
    lines = {"build": build, "run": run}
    return "\n".join(
        f"  {key} = {json.dumps(line, ensure_ascii=False)}" for key, line in lines.items() if line
    )
