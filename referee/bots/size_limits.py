"""The most that a bot may hold, and the words for one that holds more."""

import heapq
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from referee.errors import BadInput
from referee.text import count, printable

MAX_DEPTH = 40
LEAVE_OUT = "Leave out what the bot does not need (see exclude in bot.toml)."

Sizes = Mapping[str, int]  # bytes, by relative name; an empty folder's ends in a slash


class TooLarge(BadInput):
    """A bot has too many files or bytes."""


@dataclass(frozen=True, slots=True)
class SizeLimits:
    """The most bytes and files that a bot may hold. The defaults stop a slip such as `--bots ~`."""

    unpacked_bytes: int = 8 << 30
    files: int = 100_000

    def check(self, sizes: Sizes) -> None:
        if count_files(sizes) > self.files:
            raise self.too_many(sizes)
        if sum(sizes.values()) > self.unpacked_bytes:
            raise self.too_large(sizes)

    def too_many(self, sizes: Sizes) -> TooLarge:
        what = f"it holds more than {self.files:,} files, which is the limit."
        return TooLarge(f"{what} {fullest_folders(sizes)}{LEAVE_OUT}")

    def too_large(self, sizes: Sizes) -> TooLarge:
        what = f"it is more than {self.unpacked_bytes / (1 << 20):,.4g} MiB unpacked, which is the limit."
        return TooLarge(f"{what} {largest_files(sizes)}{LEAVE_OUT}")


def count_files(sizes: Sizes) -> int:
    """Files or folders, whichever there are more of."""
    folders: set[str] = set()
    for name in sizes:
        while (name := name.rpartition("/")[0]) and name not in folders:
            folders.add(name)
    return max(len(folders), sum(not name.endswith("/") for name in sizes))


def largest_files(sizes: Sizes) -> str:
    """A sentence that names the largest files, followed by a space."""
    largest = heapq.nlargest(3, sizes, key=sizes.__getitem__)
    shown = ", ".join(f"{printable(name, 80)} ({_in_units(sizes[name])})" for name in largest)
    return f"Largest: {shown}. " if shown else ""


def fullest_folders(sizes: Sizes) -> str:
    """A sentence that names the folders with the most files, and a space. Empty if there are none."""
    counts = Counter(name.partition("/")[0] for name in sizes if "/" in name.rstrip("/"))
    shown = ", ".join(f"{printable(name, 80)}/ ({count(n, 'file')})" for name, n in counts.most_common(3))
    return f"Fullest: {shown}. " if shown else ""


def _in_units(size: int) -> str:
    return f"{size / (1 << 20):,.1f} MiB" if size >= 1 << 20 else f"{-(-size // 1024):,} KiB"
