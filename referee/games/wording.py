"""Reading a house rule's text, and laying out a replay's lines: what the built-in games share."""

from collections.abc import Callable, Iterable, Sequence

from referee.text import display_width, printable

LINE_WIDTH = 96  # leaves a caller room to indent within 100 columns


def yes_or_no(text: str) -> bool:
    word = text.strip().lower()
    if word in ("true", "yes", "on", "1"):
        return True
    if word in ("false", "no", "off", "0"):
        return False
    raise ValueError("use true or false")


def whole_number(lowest: int, highest: int) -> Callable[[str], int]:
    def read(text: str) -> int:
        digits = text.strip()
        if not (digits.isdecimal() and len(digits) < 10 and lowest <= int(digits) <= highest):
            raise ValueError(f"use a whole number from {lowest} to {highest}")
        return int(digits)

    return read


def quoted(move: str) -> str:
    """Untrusted text that is no move of this game: short, harmless, and with its spaces visible."""
    return f'"{printable(printable(move, 40), 60)}"'


def heads(names: Sequence[str]) -> list[str]:
    """The names, padded so that what follows them lines up."""
    columns = max(8, *map(display_width, names)) + 2
    return [name + " " * (columns - display_width(name)) for name in names]


def flow(head: str, parts: Iterable[str], separator: str = ", ") -> list[str]:
    """`head` and then the parts, broken between parts into lines that fit."""
    indent = " " * min(display_width(head), 16)
    lines = [head]
    for index, part in enumerate(parts):
        joint = separator if index else ""
        if display_width(lines[-1] + joint + part) < LINE_WIDTH:
            lines[-1] += joint + part
        else:
            lines[-1] = (lines[-1] + joint).rstrip()
            lines.append(indent + part)
    return [line.rstrip() for line in lines]
