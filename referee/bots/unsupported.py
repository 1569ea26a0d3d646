"""Kinds of file that the referee does not run by itself, each with how to send such a bot."""

from collections.abc import Iterable
from pathlib import Path

ENTRY_STEMS = ("bot", "main", "index", "program", "app")


def _with_manifest(language: str, run: str, build: str = "") -> str:
    lines = (f'\n  build = "{build}"' if build else "") + f'\n  run = "{run}"'
    return f"is {language}, which needs its tools on the referee's machine, and a bot.toml beside it:{lines}"


def _built_first(language: str, command: str, result: str) -> str:
    return f"is {language}, which the referee does not build. Build it with\n  {command}\nand send {result}."


_TYPESCRIPT = _built_first(
    "TypeScript",
    "npx esbuild {name} --bundle --platform=node --format=esm --outfile=bot.mjs",
    "the JavaScript, bot.mjs",
)
_DOTNET = "dotnet publish -c Release -r linux-x64 -p:PublishAot=true -o out"
_KOTLIN = _built_first("Kotlin", "kotlinc *.kt -include-runtime -d bot.jar", "bot.jar")
_GRADLE = _built_first("a Gradle project", "gradle shadowJar", "the one jar that holds it and its libraries")
_FOR_LINUX = "the program, built for Linux"
# In the order in which they are blamed, if a folder holds several.
_ADVICE = {
    **dict.fromkeys((".ts", ".mts", ".cts"), _TYPESCRIPT),
    **dict.fromkeys((".cs", ".csproj"), _built_first("C#", _DOTNET, "the program in out")),
    **dict.fromkeys((".fs", ".fsproj"), _built_first("F#", _DOTNET, "the program in out")),
    ".kt": _KOTLIN + " With Gradle, send the one jar that holds it and its libraries (gradle shadowJar).",
    ".scala": _built_first("Scala", "scala-cli --power package . --assembly -o bot.jar", "bot.jar"),
    ".ipynb": "is a Jupyter notebook. Make it a Python script with\n"
    "  jupyter nbconvert --to script {name}\nand send the .py file.",
    ".swift": _built_first("Swift", "swiftc -O -static-stdlib *.swift -o bot", _FOR_LINUX),
    ".hs": _built_first("Haskell", "ghc -O2 {name} -o bot", _FOR_LINUX),
    ".zig": _built_first("Zig", "zig build-exe -O ReleaseFast -target x86_64-linux {name}", _FOR_LINUX),
    ".dart": _built_first("Dart", "dart compile exe {name} -o bot", _FOR_LINUX),
    ".nim": _built_first("Nim", "nim c -d:release -o:bot {name}", _FOR_LINUX),
    ".ml": _built_first("OCaml", "ocamlfind ocamlopt {name} -o bot", _FOR_LINUX),
    ".php": _with_manifest("PHP", "php {name}"),
    ".lua": _with_manifest("Lua", "lua {name}"),
    ".jl": _with_manifest("Julia", "julia {name}"),
    ".r": _with_manifest("R", "Rscript {name}"),
    ".exs": _with_manifest("Elixir", "elixir {name}"),
    ".clj": _with_manifest("Clojure", "clojure -M {name}"),
    **dict.fromkeys((".gradle", ".kts"), _GRADLE),
    ".class": "is compiled Java. Send the .java files, or a jar.",
    ".pyc": "is compiled Python. Send the .py files.",
    **dict.fromkeys(
        (".exe", ".bat", ".ps1"), "is a Windows program. Give its source, or build it for Linux."
    ),
}


def advice_for(name: str) -> str | None:
    """The rest of a sentence that starts with the file's name."""
    path = Path(name)
    shown = name if name.isprintable() and " " not in name and len(name) < 80 else f"bot{path.suffix}"
    advice = _ADVICE.get(path.suffix.lower())
    return advice and advice.replace("{name}", shown)


def find_source(names: Iterable[str]) -> str | None:
    """The file of such a kind that is likeliest to be the bot."""
    order = {suffix: rank for rank, suffix in enumerate(_ADVICE)}
    paths = (Path(name) for name in names if "node_modules/" not in name and not name.endswith(".d.ts"))
    ranked = [
        (order[path.suffix.lower()], path.stem.lower() not in ENTRY_STEMS, str(path))
        for path in paths
        if path.suffix.lower() in order
    ]
    return min(ranked)[2] if ranked else None
