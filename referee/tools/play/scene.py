"""Drawing a game's table in a terminal."""

import itertools
import os
import re
import shutil
import sys
import textwrap
from collections.abc import Iterable, Sequence

from referee.games import Face, Scene
from referee.text import display_width, printable

WIDEST = 100
# Black ink is left as the terminal's own, which shows on a dark background and on a light one.
_INKS = {"red": "1;31", "yellow": "1;33", "green": "1;32", "blue": "1;34"}
_FILLS = {"red": "97;41", "yellow": "30;43", "green": "30;42", "blue": "97;44"}
_COLOR_CODE = re.compile(r"\x1b\[[0-9;]*m")


def _width(text: str) -> int:
    return display_width(_COLOR_CODE.sub("", text))


def _padded(text: str, width: int) -> str:
    return text + " " * (width - _width(text))


def is_a_terminal() -> bool:
    return sys.stdout.isatty() and os.environ.get("TERM") != "dumb"


class Painter:
    def __init__(self) -> None:
        self._in_color = is_a_terminal() and not os.environ.get("NO_COLOR")

    @property
    def columns(self) -> int:
        return min(WIDEST, shutil.get_terminal_size((WIDEST, 24)).columns) - 1

    def styled(self, text: str, code: str) -> str:
        return f"\x1b[{code}m{text}\x1b[0m" if self._in_color else text

    def card(self, face: Face) -> str:
        """A filled card goes by its name, as its label is no use to one who cannot see the colour."""
        if face.filled:
            name = printable(face.card)
            return self.styled(f" {name} " if self._in_color else name, _FILLS.get(face.color, "7"))
        text = printable(face.label + face.symbol)
        try:
            text.encode(sys.stdout.encoding)
        except UnicodeEncodeError:
            text = printable(face.card)
        return self.styled(text, _INKS.get(face.color, "1"))

    def flow(self, head: str, parts: Iterable[str]) -> list[str]:
        """Broken between parts, to fit the terminal."""
        lines = [head]
        for part in parts:
            if _width(f"{lines[-1]} {part}") > self.columns and _width(lines[-1]) > _width(head):
                lines.append(" " * _width(head))
            lines[-1] += f" {part}"
        return [line.rstrip() for line in lines]

    def table(self, scene: Scene, names: Sequence[str], own_seat: int) -> list[str]:
        rows = [
            [
                "  " + (self.styled(name, "1") if number == own_seat else name),
                *(printable(f"{label} {value}") for label, value in seat.figures.items()),
                self.card(seat.played) if seat.played else "",
                printable(", ".join(seat.tags)),
            ]
            for number, (name, seat) in enumerate(zip(names, scene.seats, strict=True))
        ]
        widths = [max(map(_width, column)) for column in itertools.zip_longest(*rows, fillvalue="")]
        lines = [self.styled(printable(scene.caption), "1")]
        for row in rows:
            cells = (_padded(cell, width) for cell, width in zip(row, widths, strict=False) if width)
            lines.append("   ".join(cells).rstrip())
        piles = [
            printable(pile.label)
            + (f" {self.card(pile.top)}" if pile.top else "")
            + ("" if pile.count is None else f" ({pile.count})")
            for pile in scene.piles
        ]
        lines += ["  " + "   ".join(piles)] if piles else []
        hand = scene.seats[own_seat].hand
        return lines + (self.flow("  Your hand ", self._spaced(hand)) if hand else [])

    def moves(self, moves: Sequence[str], hand: Sequence[Face | None]) -> list[str]:
        inked = {face.card: self.card(face) for face in hand if face and not face.filled}
        parts = [inked.get(move) or printable(move) for move in moves]
        return self.flow("  Your moves", (part + " " * (_width(part) > 3) for part in parts))

    def fitted(self, line: str) -> str:
        """Plain text, broken between words."""
        indent = "    " if line.startswith(" ") else ""
        return textwrap.fill(line, max(20, self.columns), subsequent_indent=indent, break_on_hyphens=False)

    def _spaced(self, hand: Sequence[Face | None]) -> list[str]:
        """In the game's own order, with a gap between suits."""
        parts: list[str] = []
        faces = [face for face in hand if face]
        if any(face.filled for face in faces):
            return [self.card(face) + ("" if self._in_color else " ") for face in faces]
        for _, suit in itertools.groupby(faces, lambda face: face.symbol):
            parts += map(self.card, suit)
            parts[-1] += "  "
        return parts
