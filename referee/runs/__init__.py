"""One loop and one driver for every kind of run, and a package for each kind."""

from typing import NamedTuple


class Listed(NamedTuple):
    kind: str  # where its `Kind` is, by name, so that a command imports only the one that it needs
    summary: str | None = None  # of its own command, if it has one: `command.py`, beside the `Kind`


# By the name that a store has for it, which never changes.
KINDS = {
    "run": Listed("referee.runs.plain.kind:Plain", "play a league of bots and print the table"),
    "compare": Listed(
        "referee.runs.compare.kind:Compare", "find out whether a new version of a bot is better"
    ),
    "tune": Listed("referee.runs.tune.kind:Tune", "search for the best values of a bot's variables"),
    "gauntlet": Listed("referee.runs.gauntlet.kind:Gauntlet"),
    "grade": Listed("referee.league.grading:LeagueGrade"),
    "league": Listed("referee.league.practice:Practice"),
    "final": Listed("referee.league.final:Final"),
}
