"""What the actions of `referee league` share."""

import argparse
import datetime
from collections.abc import Callable
from pathlib import Path

from referee.league.entries import in_words, now
from referee.league.host import say_on_stderr
from referee.league.service import League
from referee.league.status import gist
from referee.runs import progress
from referee.store.folders import network_warning
from referee.text import command_for, printable

# Takes an action's name, its function and its summary, and returns its parser, which has DIR already.
AddAction = Callable[[str, Callable[[argparse.Namespace], int], str], argparse.ArgumentParser]


def command(action: str, folder: Path, *rest: object) -> str:
    return command_for("league", Path(action), folder, *rest)


def teller(args: argparse.Namespace) -> Callable[[str], None]:
    return (lambda text: None) if args.quiet else say_on_stderr


def warn_of_network_folder(folder: Path) -> None:
    if warning := network_warning(folder):
        progress.say(printable(warning))


def time_in_words(moment: datetime.datetime) -> str:
    local = moment.astimezone()
    return in_words(moment) + (f" ({local:%Y-%m-%d %H:%M:%S} here)" if local.utcoffset() else "")


def closing_in_words(moment: datetime.datetime | None) -> str:
    if moment is None:
        return "Uploads are open, with no closing time."
    return f"Uploads {'closed' if moment <= now() else 'close'} at {time_in_words(moment)}."


def versions_in_play(league: League) -> dict[str, int]:
    return {entry.team: entry.version for entry in league.in_play()}


def print_changes_in_play(league: League, before: dict[str, int]) -> bool:
    """Name each team whose entry in play is not the one in `before`. Returns whether there is any."""
    after = versions_in_play(league)
    changed = [team for team in before | after if before.get(team) != after.get(team)]
    for team in changed:
        old = next((entry for entry in league.entries_of(team) if entry.version == before.get(team)), None)
        now = f"now plays version {after[team]}" if team in after else "is out of play"
        why = f" Version {old.version} failed at {gist(old.failure)}" if old and old.failure else ""
        print(printable(f"{team} {now}.{why}"))
    return bool(changed)
