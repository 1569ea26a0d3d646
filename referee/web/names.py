"""Short names for tight places, which keep the part where similar names differ."""

import functools
import itertools
import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping

from referee.text import printable

WIDTH = 18
SHORT_END = 10
ALIKE = 6  # names that begin with this many equal characters are shortened together


@functools.lru_cache(maxsize=8)
def short_names(names: frozenset[str]) -> Mapping[str, str]:
    """By full name, and all different. A name that would look like another is left whole."""
    whole = {name: printable(name) for name in names}
    short = _shortened(whole.values())
    uses = Counter(short.values())
    return {
        name: short[text] if len(text) > WIDTH and uses[short[text]] == 1 else text
        for name, text in whole.items()
    }


def _shortened(names: Iterable[str], is_tail: bool = False) -> dict[str, str]:
    short: dict[str, str] = {}
    for _, alike in itertools.groupby(sorted(set(names)), lambda name: name[:ALIKE]):
        group = list(alike)
        if len(group) == 1 or all(len(name) <= WIDTH for name in group):
            cut = {name: name if len(name) <= WIDTH else name[: WIDTH - 1] + "…" for name in group}
            short |= {name: "…" * is_tail + text for name, text in cut.items()}
            continue
        shared = os.path.commonprefix(group)[: min(map(len, group)) - 1]  # noqa: RUF071 (not paths)
        # From the start of a word: the first that leaves a short end, or else the last before they differ.
        words = [found.end() for found in re.finditer(r"(?!\.\d)[\W_]", shared)]
        fitting = [at for at in words if max(map(len, group)) - at <= SHORT_END]
        start = min(fitting) if fitting else max([*words, len(shared) - 4, 1])
        tails = _shortened((name[start:] for name in group), is_tail=True)
        short |= {name: tails[name[start:]] for name in group}
    return short
