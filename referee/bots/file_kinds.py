"""Reading a command line, a shebang, and what kind of program a file is."""

import codecs
import os
import re
import shlex
from pathlib import Path
from typing import Any

from referee.errors import BadInput
from referee.safe_toml import load_toml
from referee.text import printable

Listing = dict[str, Path]  # by relative name; an empty folder's ends in a slash

# ELF, then Mach-O: 64-bit and universal.
_NATIVE = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")
_QUOTED = re.compile(r"""\\.|'[^']*'|"[^"$`]*\"""")
_SHELL_SYNTAX = re.compile(r"""[|&;<>()$`*?\n]|(^|\s)[~#]|^\w+=|^(exec|cd)\s""")
_SPEAKS_PROTOCOL = re.compile(r"\breferee\b|msgpack|stdin", re.IGNORECASE)
_CALLS_RUN = re.compile(r"^(?![ \t]*(?:def|function|#|//)).{0,60}\brun\(", re.MULTILINE)


def needs_shell(line: str) -> bool:
    """Whether it has pipes, variables or the like. A plain command is started with no shell between."""
    return bool(_SHELL_SYNTAX.search(_QUOTED.sub("x", line)))


def head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(512)


def source_text(path: Path) -> str:
    """The first 4 MiB of a file, as text."""
    with path.open("rb") as file:
        return file.read(4 << 20).decode(errors="replace").removeprefix("\ufeff")


def read_toml(path: Path, text: str | None = None) -> dict[str, Any]:
    """A project's file, or the given part of its text."""
    try:
        return load_toml(source_text(path) if text is None else text)
    except ValueError as error:
        raise BadInput(f"{printable(path.name)} is not valid TOML: {printable(str(error), 200)}.") from None


def speaks_protocol(path: Path) -> bool:
    return bool(_SPEAKS_PROTOCOL.search(source_text(path)))


def calls_a_kit(path: Path) -> bool:
    return speaks_protocol(path) and bool(_CALLS_RUN.search(source_text(path)))


def is_native(path: Path) -> bool:
    return path.suffix != ".class" and head(path).startswith(_NATIVE)


def programs_in(folder: Path) -> list[Path]:
    """The compiled programs below a folder. No link is followed, as a build may leave any."""
    paths = (Path(parent, name) for parent, _, names in os.walk(folder) for name in names)
    plain = (path for path in paths if not path.is_symlink() and path.is_file())
    return sorted(path for path in plain if not re.search(r"\.(o|so|dylib)\b", path.name) and is_native(path))


def leads_inside(path: Path, folder: Path) -> bool:
    return Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder))


def shebang(path: Path) -> list[str]:
    """A `#!` line's interpreter and arguments, without `env`. The kernel cannot read one with CRLF."""
    line = head(path).removeprefix(codecs.BOM_UTF8).split(b"\n")[0]
    if not line.startswith(b"#!") or b"\0" in line:
        return []
    text = line[2:].decode(errors="replace")
    try:
        words = shlex.split(text)
    except ValueError:
        words = text.split()
    if words and Path(words[0]).name == "env":
        rest = words[2:] if words[1:2] == ["-S"] else words[1:]
        if rest and not rest[0].startswith("-") and "=" not in rest[0]:
            return rest
    return words


def is_shell_script(path: Path) -> bool:
    line = shebang(path)
    return Path(line[0]).name in ("sh", "bash", "dash", "zsh", "ksh") if line else path.suffix == ".sh"


def unix_text(data: bytes) -> bytes:
    return data.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n")


def startable_bytes(path: Path) -> bytes:
    """A file with what Windows does to scripts undone: a shell cannot read CRLF, nor the kernel a BOM."""
    data = path.read_bytes()
    if is_shell_script(path) and b"\0" not in data:  # a script may carry an archive on its tail
        return unix_text(data)
    line, newline, rest = data.partition(b"\n") if shebang(path) else (b"", b"", data)
    return unix_text(line + newline) + rest
