"""Reading a command line, a shebang, and what kind of program a file is."""

import codecs
import re
import shlex
from pathlib import Path

# ELF, then Mach-O: 64-bit and universal.
_NATIVE = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")
_QUOTED = re.compile(r"""\\.|'[^']*'|"[^"$`]*\"""")
_SHELL_SYNTAX = re.compile(r"""[|&;<>()$`*?\n]|(^|\s)[~#]|^\w+=|^(exec|cd)\s""")
_ANOTHER_PATH = re.compile(r"""parent|dirname|with_name|with_suffix|replace\(|new URL\(["']|\+ ?["']\.""")
_WRITES = re.compile(r"""["'](?:a|w|r\+)b?\+?["']|write_text|write_bytes|(?:append|write)File|>>""")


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


def is_native(path: Path) -> bool:
    return path.suffix != ".class" and head(path).startswith(_NATIVE)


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


def writes_to_itself(script: Path) -> bool:
    """Whether a line opens the script's own file for writing, directly or through a variable."""
    itself = r"__file__|__FILE__|__filename|argv\[0\]|import\.meta\.(?:url|filename)|\$0|BASH_SOURCE"
    itself += f"""|["']{re.escape(script.name)}["']"""
    lines = [line[:300] for line in source_text(script).splitlines() if not _ANOTHER_PATH.search(line[:300])]
    names = [found[1] for line in lines if (found := re.search(rf"\b(\w+) ?=.*(?:{itself})", line))]
    itself += "".join(rf"|\b{name}\b" for name in names[:20])
    return any(_WRITES.search(line) and re.search(itself, line) for line in lines)


def is_python(word: str) -> bool:
    return bool(re.fullmatch(r"(python|pypy)[\d.]*|py", Path(word).name))


def is_shell(word: str) -> bool:
    return Path(word).name in ("sh", "bash", "dash", "zsh", "ksh")


def unix_text(data: bytes) -> bytes:
    return data.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n")
