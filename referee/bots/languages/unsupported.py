"""Kinds of file that the referee does not run by itself, each with how to send such a bot."""

from collections.abc import Iterable
from pathlib import Path

ENTRY_STEMS = ("bot", "main", "index", "program", "app")
BY_PRODUCTS = (".ipynb", ".exe", ".class", ".pyc", ".bat", ".ps1")  # which may lie beside any bot

_PROGRAMS = {
    **{".cs": "C#", ".csproj": "C#", ".fs": "F#", ".fsproj": "F#", ".swift": "Swift", ".hs": "Haskell"},
    **{".zig": "Zig", ".dart": "Dart", ".nim": "Nim", ".ml": "OCaml"},
}
_JARS = {".kt": "Kotlin", ".scala": "Scala", ".gradle": "a Gradle project", ".kts": "a Gradle project"}
_SCRIPTS = {".php": "php", ".lua": "lua", ".r": "Rscript"}
_TYPESCRIPT = """is TypeScript. Give its folder, with a package.json that builds it, such as:
  {"main": "dist/bot.js", "type": "module", "devDependencies": {"esbuild": "*"}, "scripts": {"build":
   "esbuild NAME --bundle --platform=node --format=esm --packages=external --outfile=dist/bot.js"}}"""
_NOT_BUILT = "is {}, which the referee does not build. Build it into one {}, and send that."
# In the order in which they are blamed, if a folder holds several.
_ADVICE = {
    **dict.fromkeys((".ts", ".mts", ".cts"), _TYPESCRIPT),
    **{end: _NOT_BUILT.format(name, "self-contained program for Linux") for end, name in _PROGRAMS.items()},
    **{end: _NOT_BUILT.format(name, "jar that holds its libraries too") for end, name in _JARS.items()},
    ".ipynb": "is a Jupyter notebook. Export it as a Python script, and send the .py file.",
    **{
        end: f'needs its interpreter here, and a bot.toml beside it:\n  run = "{run} NAME"'
        for end, run in _SCRIPTS.items()
    },
    **dict.fromkeys((".jl", ".exs", ".clj"), "needs a bot.toml beside it, whose `run` starts it."),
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
    return advice and advice.replace("NAME", shown)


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
