"""All of a board's chance, as a keyed hash of the seed, the board and a label.

`random` is avoided on purpose. Its shuffles may change between Python versions, which would
break stored replays, and its state can be worked out from the deals that a bot has seen.
"""

import hashlib
import hmac
import struct
from collections.abc import Sequence
from typing import TypeVar

T = TypeVar("T")


class Luck:
    """Stateless: the same label always gives the same answer, and says nothing of any other."""

    __slots__ = ("_key",)

    def __init__(self, seed: str, board: int = 1) -> None:
        self._key = hmac.digest(seed.encode(), f"board {board}".encode(), "sha256")

    def _stream(self, label: str, size: int) -> bytes:
        return hashlib.shake_256(self._key + label.encode()).digest(size)

    def below(self, bound: int, label: str) -> int:
        """A whole number from 0 to `bound - 1`."""
        return int.from_bytes(self._stream(label, 16), "big") % bound

    def shuffled(self, items: Sequence[T], label: str) -> list[T]:
        """The items sorted by a 64-bit draw each."""
        size = len(items)
        draws = struct.unpack(f">{size}Q", self._stream(label, 8 * size))
        return [items[index] for index in sorted(range(size), key=draws.__getitem__)]
