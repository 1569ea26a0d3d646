"""A bot, or a step of its build, that is ready to start on this machine."""

import contextlib
import os
import re
import shutil
import tempfile
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

Advice = list[tuple[str, str]]  # a pattern to look for in a failure's output, and what to say then


@dataclass(frozen=True, slots=True)
class Program:
    argv: list[str]  # argv[0] is an absolute path
    cwd: str
    env: dict[str, str] = field(default_factory=dict)  # a bot's goes on top of the host's; a build's is whole
    # Files that run in place, with the SHA-256 that each must still have when a process starts.
    pinned: dict[str, str] = field(default_factory=dict)
    # What it must read beyond the system's folders: its snapshot, its build, its packages and its toolchain.
    readable: list[str] = field(default_factory=list)
    writable: list[str] = field(default_factory=list)  # the folder that a build or a download fills
    network: bool = False  # only a download has it
    # What a sandbox covers up, should it lie inside a folder that the bot may read.
    hidden: list[str] = field(default_factory=list)
    # The folder that each process gets a copy of to run in, and its bytes. None if the bot runs in place.
    template: tuple[str, int] | None = None
    advice: Advice = field(default_factory=list)


def moved(program: Program, old: str, new: str) -> Program:
    """The program with its files at another path."""
    return replace(
        program,
        argv=[word.replace(old, new) for word in program.argv],
        cwd=program.cwd.replace(old, new),
        env={name: value.replace(old, new) for name, value in program.env.items()},
    )


@contextlib.contextmanager
def in_working_copy(program: Program) -> Iterator[Program]:
    """The program as one process runs it outside the sandbox, which makes such a copy by itself.

    The copy lies outside the author's project, so that no search of the folders above finds other code.
    """
    if program.template is None:
        yield program
        return
    with tempfile.TemporaryDirectory(prefix="referee-", ignore_cleanup_errors=True) as parent:
        template, copy = program.template[0], os.path.join(parent, "_bot")
        if os.path.islink(template):  # it is too crowded to copy
            os.symlink(template, copy)
        else:
            shutil.copytree(template, copy, symlinks=True)
        yield moved(program, template, copy)


def with_advice(output: str, advice: Advice) -> str:
    """A failed build's or a crashed bot's output, followed by the advice that fits it."""
    ends = "\n".join(line[:500] for line in output.splitlines())
    fitting = dict.fromkeys(words for pattern, words in advice if re.search(pattern, ends))
    lines = [line for words in fitting for line in textwrap.wrap(f"Hint: {words}", 280)]
    return "\n".join([output.rstrip("\n"), *lines]) if lines else output
