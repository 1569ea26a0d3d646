"""Reading `bot.toml`. It may come from a stranger, so here it is only ever data."""

import shlex
from dataclasses import dataclass
from pathlib import Path

from referee.errors import BadInput, suggest
from referee.safe_toml import load_toml
from referee.text import decode, printable

MANIFEST = "bot.toml"
MAX_NAME = 64
MAX_MANIFEST_BYTES = 64 * 1024
_KEYS = ("run", "build", "name", "exclude")

Command = str | tuple[str, ...]  # a line for the shell, or a program and its arguments


@dataclass(frozen=True, slots=True)
class Manifest:
    run: Command | None = None
    build: Command | None = None
    name: str | None = None
    exclude: tuple[str, ...] = ()


def is_manifest(name: str) -> bool:
    # Windows and macOS do not tell Bot.toml from bot.toml, and Notepad adds .txt unseen.
    return name.rpartition("/")[2].lower() in (MANIFEST, MANIFEST + ".txt")


def find_manifest(folder: Path) -> Path | None:
    return min((path for path in folder.iterdir() if is_manifest(path.name) and path.is_file()), default=None)


def read_manifest(folder: Path) -> Manifest:
    """The folder's manifest, or an empty one if it has none."""
    path = find_manifest(folder)
    if path is None:
        return Manifest()
    with path.open("rb") as file:
        return parse_manifest(file.read(MAX_MANIFEST_BYTES + 1))


def parse_manifest(data: bytes) -> Manifest:
    if len(data) > MAX_MANIFEST_BYTES:
        raise BadInput(
            f"{MANIFEST} is over {MAX_MANIFEST_BYTES // 1024} KiB. Move long commands into a script."
        )
    table = _parse(data)
    for key, value in table.items():
        if key not in _KEYS:
            shown = printable(key, 40)
            if isinstance(value, dict):
                raise BadInput(f"{MANIFEST} has no sections. Remove the line [{shown}].")
            raise BadInput(f"{MANIFEST} has an unknown key, {shown}. {suggest(key, _KEYS)}")
    if "build" in table and "run" not in table:
        raise BadInput(f'{MANIFEST} has build but no run. Say what starts the bot, such as run = "./bot".')
    return Manifest(
        _command("run", table.get("run")),
        _command("build", table.get("build")),
        _name(table.get("name")),
        _patterns(table.get("exclude", [])),
    )


def _parse(data: bytes) -> dict[str, object]:
    text = decode(data)
    try:
        return load_toml(text.replace("\r\n", "\n").replace("\r", "\n"))
    except ValueError as error:
        cure = 'Each line is key = "text", such as run = "python bot.py".'
        if any(quote in text for quote in "“”‘’"):
            cure = 'Use straight quotes ("), not curly ones.'
        elif "\xa0" in text:
            cure = "It holds a no-break space, as text from a web page may. Type the spaces again."
        elif "```" in text:
            cure = "Remove the lines of ``` that were pasted with it."
        elif "\\" in text:
            cure = "Write paths with /, or put text that holds a backslash in 'single quotes'."
        raise BadInput(f"{MANIFEST} is not valid TOML: {printable(str(error), 200)}. {cure}") from None


def _command(key: str, value: object) -> Command | None:
    if value is None or (key == "build" and value in ("", [])):
        return None
    if isinstance(value, str) and value.strip() and "\0" not in value:
        if key == "run" and "\n" not in value.strip():
            try:
                shlex.split(value)
            except ValueError as error:
                raise BadInput(f"{MANIFEST}: cannot read run: {str(error).lower()}.") from None
        return value.strip()
    is_words = isinstance(value, list) and all(isinstance(word, str) and "\0" not in word for word in value)
    if isinstance(value, list) and is_words and value and value[0]:
        return tuple(value)
    raise BadInput(f'{MANIFEST}: {key} must be a command, such as "node bot.js" or ["node", "bot.js"].')


def _name(value: object) -> str | None:
    if value is None:
        return None
    if isinstance(value, str):
        # Pasted text brings no-break spaces, and emoji bring joiners.
        name = " ".join(value.replace("\u200d", "").split())
        if not name or is_name(name):
            return name or None
    raise BadInput(f"{MANIFEST}: name must be text of up to {MAX_NAME} printable characters, with no slash.")


def is_name(text: str) -> bool:
    return 0 < len(text) <= MAX_NAME and text.isprintable() and "/" not in text


def _patterns(value: object) -> tuple[str, ...]:
    patterns = [value] if isinstance(value, str) else value
    if isinstance(patterns, list) and len(patterns) <= 100 and all(isinstance(one, str) for one in patterns):
        return tuple(pattern.replace("\\", "/") for pattern in patterns)
    raise BadInput(f'{MANIFEST}: exclude must be a list of up to 100 patterns, such as ["data", "*.log"].')
