"""Text from people's files, and text for a terminal, where what a stranger wrote must stay harmless."""

import shlex
from os import PathLike


def encoding_of(data: bytes, among: list[str] | None = None) -> str:
    import chardet

    return chardet.detect(data, max_bytes=len(data) + 1, include_encodings=among)["encoding"] or "utf-8"


def decode(data: bytes, among: list[str] | None = None) -> str:
    """A file's text, in whichever encoding it was saved. What is not text gives replacement characters."""
    return data.decode(encoding_of(data, among), "replace")


def printable(text: str, limit: int | None = None) -> str:
    """One line, with control characters (escape codes, newlines, bidi overrides) spelt out."""
    if limit is not None and len(text) > limit:
        text = text[: limit - 3] + "..."
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def printable_lines(text: str, indent: str = "") -> str:
    """Like `printable`, for a log or a compiler's output, whose line breaks matter."""
    lines = text.replace("\r\n", "\n").rstrip("\n").split("\n")
    return "\n".join(indent + printable(line.expandtabs(4)) for line in lines)


def display_width(text: str) -> int:
    """How many columns of a terminal this printable text takes."""
    if text.isascii():
        return len(text)
    try:
        from wcwidth import wcswidth
    except ImportError:  # a bot's own Python, which is lent `referee.games` and not our dependencies
        return len(text)
    return int(wcswidth(text))


def count(number: int, noun: str) -> str:
    """`1 match`, `1,200 matches`."""
    ending = "" if number == 1 else "es" if noun.endswith(("ch", "s")) else "s"
    return f"{number:,} {noun}{ending}"


def command_for(verb: str, folder: PathLike[str], *rest: object) -> str:
    """A `referee` command that a user can paste into a shell."""
    return printable(shlex.join(["referee", verb, str(folder), *map(str, rest)]))
