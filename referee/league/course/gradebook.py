"""What a league tells a gradebook about each invited team."""

from referee.league.entries import Entry, iso
from referee.league.register import Register
from referee.league.status import team_statuses
from referee.output.gradebook import Row


def team_rows(register: Register) -> tuple[list[Row], list[Entry]]:
    """A row for each team, and the entries in play. The rows are JSON, so that a run can store them."""
    statuses = team_statuses(register)
    words = {"in play": "played", "waiting": "not checked"}
    rows = [
        {
            "team": one.team.name,
            "status": words.get(one.status, one.status),
            "version": one.playing and one.playing.version,
            # Only the course system knows when imported work was handed in.
            "received": iso(one.playing.received) if one.playing and not one.playing.imported else None,
            "deadline": one.team.deadline and iso(one.team.deadline),
            "marked_late": "yes" if one.playing and one.playing.marked_late else None,
            "alias": one.team.alias,
            "details": one.team.details,
        }
        for one in statuses
    ]
    return rows, sorted((one.playing for one in statuses if one.playing), key=lambda entry: entry.id)
