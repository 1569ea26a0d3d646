"""Giving each bot of a run a name of its own."""

from dataclasses import dataclass
from pathlib import Path

from referee.bots.git import Revision
from referee.bots.manifest import MAX_NAME
from referee.bots.syntax import Spec
from referee.errors import BadInput
from referee.records.entrant import Kind
from referee.text import printable


@dataclass(frozen=True, slots=True)
class FoundBot:
    """What a spec leads to. The first three fields are as in `Entrant`."""

    kind: Kind
    path: str
    sha256: str
    name: str
    place: Path | None = None  # where it lies, to tell it from another of the same name
    revision: Revision | None = None


def unique_names(bots: list[tuple[Spec, FoundBot]]) -> list[str]:
    owners: dict[str, object] = {}
    for spec, bot in bots:
        identity = (bot.sha256, spec.variables)
        if spec.name is not None and owners.setdefault(spec.name, identity) != identity:
            raise BadInput(f"two different bots are both called {spec.name}. Give each its own NAME=.")
    unnamed = [(spec, bot) for spec, bot in bots if spec.name is None]
    wanted = [spec.name or _default_name(spec, bot, unnamed) for spec, bot in bots]
    names = [""] * len(bots)
    # A name that the user chose goes before a default that happens to be the same.
    for index in sorted(range(len(bots)), key=lambda index: bots[index][0].name is None):
        name, copy = wanted[index], 1
        while name in names or (copy > 1 and name in wanted):
            copy += 1
            name = f"{wanted[index]}#{copy}"
        names[index] = name
    return names


def _default_name(spec: Spec, bot: FoundBot, bots: list[tuple[Spec, FoundBot]]) -> str:
    """Such as `mybot@HEAD~1,DEPTH=4`. A long one leaves out the variables that all variants share."""
    name = _short_name(bot, [other for _, other in bots])
    if bot.revision:
        name += "@" + bot.revision.label.replace(bot.revision.commit, bot.revision.commit[:7])
    variables = [f"{key}={value}" for key, value in spec.variables]
    if len(",".join([name, *variables])) > MAX_NAME:
        variants = [other.variables for other, found in bots if found == bot]
        shared = set(spec.variables).intersection(*variants)
        variables = [f"{key}={value}" for key, value in spec.variables if (key, value) not in shared]
    return printable(",".join([name, *variables]).replace("/", "_"), MAX_NAME)


def _short_name(bot: FoundBot, bots: list[FoundBot]) -> str:
    """Its own name, or else the nearest part of its path that others of that name do not share."""
    rivals = {other.place for other in bots if other.name == bot.name and other.place} - {bot.place}
    if bot.place is None or not rivals:
        return bot.name or "bot"
    folders = range(2, len(bot.place.parts))
    for depth in (*folders, 1) if bot.place.stem == bot.name else (1, *folders):
        if all(rival.parts[-depth:][0] != bot.place.parts[-depth] for rival in rivals):
            return bot.place.parts[-depth]
    return bot.name
