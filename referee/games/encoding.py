"""A seat's knowledge as numbers, for a bot that learns."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

Entry = tuple[str, int, float]  # a block's name, an index in that block, and a value from 0 to 1


class Encoder(ABC):
    """One seat's encoder for one match. It is told only what that seat is sent.

    `moves` lists every move of the game, so that an index can stand for one. `blocks` says where each
    named part of the `size` numbers lies.
    """

    def __init__(self, moves: Sequence[str], sizes: Mapping[str, int]) -> None:
        self.moves = moves
        self.blocks: dict[str, slice] = {}
        self.size = 0
        for name, size in sizes.items():
            self.blocks[name] = slice(self.size, self.size + size)
            self.size += size

    @abstractmethod
    def observe(self, events: Iterable[dict[str, Any]]) -> None:
        """Take the events that are new to this seat."""

    @abstractmethod
    def entries(self, view: dict[str, Any]) -> Iterable[Entry]:
        """The numbers that may differ from 0."""

    def encode(self, view: dict[str, Any]) -> list[float]:
        """The view, and what is remembered of the events, as `size` numbers from 0 to 1."""
        numbers = [0.0] * self.size
        for block, index, value in self.entries(view):
            numbers[self.blocks[block].start + index] = float(value)
        return numbers
