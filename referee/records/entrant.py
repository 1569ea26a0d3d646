"""A bot as a run knows it."""

from dataclasses import dataclass, replace
from typing import Literal

Kind = Literal["file", "folder", "command", "sample"]


@dataclass(frozen=True, slots=True)
class Entrant:
    id: int  # what match records call it; unique in its run
    name: str
    kind: Kind
    spec: str  # as the user gave it, without NAME=
    # A file: its absolute path. A command: the absolute folder that it runs in. A folder or zip:
    # its copy, relative to the run's folder, so that the run can be moved. A sample: its name.
    path: str
    sha256: str
    version: int | None = None  # in a league, which of its team's entries this is
    variables: tuple[tuple[str, str], ...] = ()  # set in its environment, by name and value
    commit: str | None = None  # of a bot that was taken from git
    alias: str | None = None  # what the public sees in place of its name

    @property
    def identity(self) -> tuple[str, str, tuple[tuple[str, str], ...]]:
        """Equal for entrants that are the same program, whatever they are called."""
        return self.sha256, self.path, self.variables

    def in_public(self) -> "Entrant":
        return self if self.alias is None else replace(self, name=self.alias, spec=self.alias, alias=None)
