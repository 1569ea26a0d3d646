"""A bot that is ready to start on this machine."""

from dataclasses import dataclass, field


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
