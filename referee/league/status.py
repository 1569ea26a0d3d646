"""Where each team stands, and what has happened to it, for the organiser."""

import datetime
from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any

from referee.league.entries import Entry, Event, Team, in_words, iso
from referee.league.register import Register
from referee.output.gradebook import Row
from referee.records.match import FORFEIT_KINDS
from referee.store.reader import Store
from referee.text import count, printable
from referee.tools.check import Step

# Those who need attention come first.
STATUSES = ("no entry", "failed check", "late", "not checked", "waiting", "in play", "removed")
GIST_CHARACTERS = 160


@dataclass(frozen=True)
class TeamStatus:
    team: Team
    entries: list[Entry]  # the earliest first
    playing: Entry | None
    matches: int  # of the entry in play
    forfeits: Counter[str]  # of the entry in play, by kind
    events: list[Event]  # its own, the earliest first

    @property
    def status(self) -> str:
        if self.team.removed:
            return "removed"
        if self.playing:
            return "in play"
        in_time = [entry for entry in self.entries if entry.in_time]
        if not in_time:
            return "late" if self.entries else "no entry"
        if undecided := [entry for entry in in_time if not entry.is_decided]:
            return "not checked" if any(entry.delayed for entry in undecided) else "waiting"
        return "failed check"

    @property
    def refusals(self) -> list[Event]:
        return [event for event in self.events if event.kind == "refused"]

    @property
    def problems(self) -> list[str]:
        """What the organiser should look at. An upload that was later replaced is no problem any more."""
        found = []
        latest = self.entries[-1] if self.entries else None
        if latest and not latest.in_time:
            found.append(f"v{latest.version} came late, at {in_words(latest.received)}")
        if latest and latest.status == "failed" and latest.failure:
            found.append(f"v{latest.version} failed: {gist(latest.failure)}")
        elif latest and latest.delayed:
            found.append(f"v{latest.version} could not be checked on this machine")
        elif latest and not latest.is_decided and self.playing:
            found.append(f"v{latest.version} is waiting for its check")
        if refused := [event for event in self.refusals if not latest or event.time > latest.received]:
            found.append(f"{count(len(refused), 'upload')} refused: {refused[-1].text}")
        if self.forfeits:
            kinds = ", ".join(f"{times:,} {kind}" for kind, times in self.forfeits.most_common())
            found.append(f"forfeited {self.forfeits.total():,} of {count(self.matches, 'match')} ({kinds})")
        return [] if self.team.removed else found

    @property
    def remarks(self) -> list[str]:
        extension = self.team.extended_to
        return [
            *([f"extension to {in_words(extension)}"] if extension else []),
            *(["marked late"] if self.playing and self.playing.marked_late else []),
        ]

    def to_json(self) -> dict[str, Any]:
        team, latest = self.team, self.entries[-1] if self.entries else None
        return {
            "team": team.name,
            "status": self.status,
            "version": self.playing and self.playing.version,
            "entries": len(self.entries),
            "matches": self.matches,
            "forfeits": self.forfeits.total(),
            "refused": len(self.refusals),
            "deadline": team.deadline and iso(team.deadline),
            "marked_late": bool((shown := self.playing or latest) and shown.marked_late),
            "alias": team.alias,
            "problems": self.problems,
            "error": latest.failure.detail if latest and latest.failure else None,
            "details": team.details,
        }


def team_statuses(register: Register) -> list[TeamStatus]:
    """Each team's status, in the order that they were invited."""
    entries, events = defaultdict(list), defaultdict(list)
    for entry in register.entries():
        entries[entry.team].append(entry)
    for event in register.events():
        events[event.team].append(event)
    in_play = {entry.team: entry for entry in register.in_play()}
    statuses = []
    with Store(register.folder) as store:
        for team in register.teams():
            playing = in_play.get(team.name)
            results = store.results_of(playing.id) if playing else []
            forfeits = Counter[str](FORFEIT_KINDS[result.forfeit - 1] for result in results if result.forfeit)
            statuses.append(
                TeamStatus(team, entries[team.name], playing, len(results), forfeits, events[team.name])
            )
    return statuses


def team_rows(register: Register) -> tuple[list[Row], list[Entry]]:
    """A gradebook's row for each team, as JSON, so that a run can store it. And the entries in play."""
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


def by_need_of_attention(statuses: list[TeamStatus]) -> list[TeamStatus]:
    return sorted(statuses, key=lambda one: (STATUSES.index(one.status), not one.problems))


def history(register: Register, one: TeamStatus) -> list[tuple[datetime.datetime, str]]:
    """Its uploads, and the log's lines about it or about the whole league, the earliest first."""
    events = [*one.events, *(e for e in register.events() if e.team is None and e.kind != "backup")]
    lines = [(e.time, f"Upload refused: {e.text}" if e.kind == "refused" else e.text) for e in events]
    for entry in one.entries:
        facts = [
            f"Version {entry.version} {'imported' if entry.imported else 'received'}: {entry.filename}",
            *(["marked late"] if entry.marked_late else []),
            *([] if entry.in_time else ["late"]),
            "in play" if one.playing and one.playing.id == entry.id else entry.status,
        ]
        failure = f" at: {entry.failure.name}.\n{entry.failure.detail}" if entry.failure else "."
        lines.append((entry.received, ", ".join(facts) + failure))
    return sorted(lines, key=lambda line: line[0])


def gist(step: Step) -> str:
    """A failed step in one line: the error among the lines that it quotes, or else its first line."""
    lines = [line.strip() for line in step.detail.splitlines() if line.strip()]
    errors = [line for line in lines[1:] if "error" in line.casefold() and ":" in line.rstrip(":")]
    return printable(": ".join([step.name, *(errors or lines)[:1]]), GIST_CHARACTERS)
