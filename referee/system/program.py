"""A bot that is ready to start on this machine."""

import re
import textwrap
from dataclasses import dataclass, field

Advice = list[tuple[str, str]]  # a pattern to look for in a failure's output, and what to say then


@dataclass(frozen=True, slots=True)
class Program:
    argv: list[str]  # argv[0] is an absolute path
    cwd: str
    env: dict[str, str] = field(default_factory=dict)  # set on top of the environment that it gets
    # Files that run in place, with the SHA-256 that each must still have when a process starts.
    pinned: dict[str, str] = field(default_factory=dict)
    # All that a sandbox lets it read beyond the system's folders: its files and its toolchain.
    readable: list[str] = field(default_factory=list)
    # What a sandbox covers up, should it lie inside a folder that the bot may read.
    hidden: list[str] = field(default_factory=list)
    # A folder that a sandbox copies into its scratch space to run the bot in, and the bytes that it takes.
    template: tuple[str, int] | None = None
    advice: Advice = field(default_factory=list)


def with_advice(output: str, advice: Advice) -> str:
    """A failed build's or a crashed bot's output, followed by the advice that fits it."""
    ends = "\n".join(line[:500] for line in output.splitlines())
    fitting = dict.fromkeys(words for pattern, words in advice if re.search(pattern, ends))
    lines = [line for words in fitting for line in textwrap.wrap(f"Hint: {words}", 280)]
    return "\n".join([output.rstrip("\n"), *lines]) if lines else output
