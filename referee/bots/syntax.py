"""Splitting `[NAME=]BOT[,KEY=VALUE...]` into its parts.

Paths, names and commands may all hold commas and equals signs. Where the text can be read in two ways,
the reading with no variables wins if it names a bot.
"""

import os
import re
import shlex
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from referee.bots.archives import is_archive
from referee.bots.file_kinds import is_native, shebang
from referee.bots.languages import is_interpreter, language_of
from referee.bots.manifest import MANIFEST, MAX_NAME, find_manifest, is_name
from referee.errors import BadInput
from referee.text import printable

Variables = tuple[tuple[str, str], ...]

_KEY = re.compile(r",([A-Za-z_][A-Za-z0-9_]*)=")
# The shell that starts a sandboxed bot cannot set these.
_RESERVED = re.compile(r"E?UID|PPID|SHELLOPTS|BASHOPTS|BASH_\w+|REFEREE_BOT|_")


@dataclass(frozen=True, slots=True)
class Spec:
    bot: str
    variables: Variables = ()  # sorted by key
    name: str | None = None


def parse_spec(text: str) -> Spec:
    named = re.fullmatch(r"([^\s/=]+)=(.*)", text, re.DOTALL)
    name, rest = (None, text) if named is None or _has_no_name(text, *named.groups()) else named.groups()
    if name is not None and not is_name(name):
        raise BadInput(f"{printable(name, 80)} cannot be a name: use up to {MAX_NAME} printable characters.")
    end = _end_of_bot(rest)
    bot = rest[:end] if _exists(rest[:end]) or end == len(rest) else rest[:end].rstrip()
    return Spec(bot, _read_variables(rest[end:]), name)


def with_variables(bot: str, variables: Mapping[str, object]) -> str:
    """The text that names this bot with these variables. `bot` is an `Entrant.spec`."""
    tail = "".join(f",{key}={value}" for key, value in variables.items())
    return f"{bot} {tail}" if tail and _end_of_bot(bot + tail) != len(bot) else bot + tail


def can_start(word: str) -> bool:
    """Whether a command may begin with this word."""
    is_shell_syntax = re.match(r"(cd|exec|ulimit|export|\.)$|\w+=|[($]", word)
    path = os.path.expanduser(word)
    is_ours = is_interpreter(word) and "/" not in word
    return bool(is_shell_syntax or is_ours or shutil.which(path) or os.path.isfile(path))


def _has_no_name(text: str, name: str, rest: str) -> bool:
    """Whether the first equals sign is part of a path or a variable."""
    if os.path.exists(text):
        return True
    bot, named_bot = text[: _end_of_bot(text)], rest[: _end_of_bot(rest)]
    if bot == text or (_is_bot(named_bot) and not os.path.isfile(bot)):
        return False
    # In `mybot,FAST=true`, true is a value, though there is a program of that name.
    return _is_bot(bot) or (len(bot) < len(name) and (can_start(bot) or not shutil.which(named_bot)))


def _end_of_bot(text: str) -> int:
    commas = [found.start() for found in _KEY.finditer(text)]
    for end in (len(text), *reversed(commas)):
        if _exists(text[:end]):
            return end
    if commas and (text.startswith("git:") or len(text[: commas[0]].split()) <= 1):
        return commas[0]
    # A command's own arguments may look like variables, as in `./bot --set a=1,b=2`.
    for end in commas:
        word = text[:end].split()[-1].strip("'\"")
        if text[end - 1].isspace() or (language_of(Path(word)) and _exists(word)):
            return end
    return len(text)


def _exists(path: str) -> bool:
    return "\0" not in path and (os.path.exists(path) or os.path.exists(os.path.expanduser(path)))


def _is_bot(text: str) -> bool:
    """Whether it looks like a bot, as opposed to a number, a word or a data file."""
    if not _exists(text):
        try:
            words = shlex.split(text)
        except ValueError:
            return False
        return text.startswith(("sample:", "git:")) or (len(words) > 1 and can_start(words[0]))
    path = Path(text if os.path.exists(text) else os.path.expanduser(text))
    try:
        if path.is_dir():
            return bool(find_manifest(path)) or any(map(_is_program, path.rglob("[!.]*")))
        return path.name.lower() == MANIFEST or is_archive(path.name) or _is_program(path)
    except OSError:
        return False


def _is_program(path: Path) -> bool:
    return path.is_file() and bool(language_of(path) or shebang(path) or is_native(path))


def _read_variables(text: str) -> Variables:
    pieces = _KEY.split(text)[1:]
    variables: dict[str, str] = {}
    for key, value in zip(pieces[::2], pieces[1::2], strict=True):
        if key in variables:
            raise BadInput(f"{printable(text[1:], 80)} sets {key} twice. Give it once.")
        if _RESERVED.fullmatch(key):
            raise BadInput(f"A bot's variable cannot be called {key}. Choose another name.")
        if not value.isprintable():
            raise BadInput(f"The value of {key}, {printable(value, 60)}, must be printable text.")
        variables[key] = value
    return tuple(sorted(variables.items()))
