"""Parsing TOML that a stranger wrote, in time and memory that are linear in its size."""

import re
from typing import Any

# tomllib is quadratic in the parts of a dotted key: 40 KB of `a.a.a` takes gigabytes.
_LONG_KEY = re.compile(r"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){20}""")


def load_toml(text: str) -> dict[str, Any]:
    """The table, or a ValueError. The caller bounds the size of `text`."""
    import tomllib

    if found := _LONG_KEY.search(text):
        line = text.count("\n", 0, found.start()) + 1
        raise ValueError(f"a key has too many dots (at line {line})")
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise ValueError("its brackets are nested too deeply") from None
