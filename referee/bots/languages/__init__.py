"""The languages that need no bot.toml. A new one is a file here, and an item in LANGUAGES."""

from pathlib import Path

from referee.bots.file_kinds import head, shebang
from referee.bots.languages import c, go, java, javascript, python, rust, scripts
from referee.bots.languages.base import Language

LANGUAGES: tuple[Language, ...] = (
    *(python.Python(), javascript.JavaScript(), scripts.Ruby(), scripts.Perl(), scripts.Shell()),
    *(java.Java(), java.Jar(), rust.Rust(), go.Go(), c.Cpp(), c.C()),
)
SUFFIXES = {suffix: language for language in LANGUAGES for suffix in language.suffixes}
TOOLS = {tool.name: tool for language in LANGUAGES for tool in language.tools}


def language_of(path: Path | str) -> Language | None:
    return SUFFIXES.get(Path(path).suffix.lower())


def language_of_file(path: Path) -> Language | None:
    """The language of a source file, by its name or else by its #! line. None for a compiled one."""
    if b"\0" in head(path):
        return None
    program = Path((shebang(path) or ["bash"])[0]).name
    named = (one for one in LANGUAGES if one.interpreter and program.startswith(one.interpreter[0]))
    return language_of(path) or next(named, SUFFIXES[".sh"])


def is_interpreter(word: str) -> bool:
    """Whether this is a program such as python3.12 or node, which a command gives the bot's file to."""
    name = Path(word).name.rstrip("0123456789.")
    return name in ("sh", "env", "py", "pypy") or any(name in one.interpreter for one in LANGUAGES)


def is_source(path: Path) -> bool:
    return any(path.suffix.lower() in (*one.suffixes, *one.parts) for one in LANGUAGES)
