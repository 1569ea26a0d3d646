"""A match told in text, for people."""

import itertools
import textwrap
from collections.abc import Sequence

from referee.games import Event, Game, ScoreSheet
from referee.records.match import Forfeit, MatchRecord
from referee.records.replay import Replay
from referee.records.settings import Settings
from referee.text import printable, printable_lines

FORFEIT_WORDS = {
    "timeout": "out of time",
    "illegal": "illegal move",
    "protocol": "broken protocol",
    "crash": "crash",
    "resources": "over a limit",
}
MAX_NAME_WIDTH = 20


def forfeit_sentence(name: str, forfeit: Forfeit, what: str = "") -> str:
    return printable(f"{name} forfeits{what}: {FORFEIT_WORDS[forfeit.kind]}. It {forfeit.detail}.")


def narration(lines: Sequence[str]) -> list[str]:
    """A game's own lines, laid out: a blank line before each section, and its contents indented."""
    laid_out = []
    for line in map(printable, lines):
        laid_out += ["", line[2:]] if line.startswith("# ") else [f"  {line}"]
    return laid_out


def sheet_lines(
    sheet: ScoreSheet | None, names: Sequence[str], scores: Sequence[int], places: Sequence[int]
) -> list[str]:
    from tabulate import tabulate

    rows = [[row.label, *row.cells] for row in sheet.rows] if sheet else []
    rows += [["score", *map(str, scores)], ["place", *map(str, places)]]
    headers = [sheet.heading if sheet else "", *(printable(name, 90 // len(names) - 4) for name in names)]
    table = tabulate(rows, headers, disable_numparse=True, stralign="right")
    return [f"Score sheet ({sheet.legend})" if sheet else "Result", *table.splitlines()]


def score_sheet(settings: Settings, record: MatchRecord, names: Sequence[str]) -> list[str]:
    """`names` are by seat, here and below."""
    replay = Replay(settings, record)
    sheet = replay.game.score_sheet(replay.finish().events, settings.players)
    return sheet_lines(sheet, names, record.scores, record.places)


def story(settings: Settings, record: MatchRecord, names: Sequence[str], seat: int | None) -> list[str]:
    """The whole match, with all hands open or as one seat saw it."""
    short_names = [printable(name, MAX_NAME_WIDTH) for name in names]
    replay = Replay(settings, record)
    game, state = replay.game, replay.state
    events_before = [len(state.events) for _ in replay.steps()] + [len(state.events)]
    events = state.events if seat is None else state.seen_by(seat)

    asides = [
        (
            events_before[forfeit.at],
            forfeit_sentence(short_names[forfeit.seat], forfeit, f" at move {forfeit.at}"),
        )
        for forfeit in record.forfeits
        if seat in (None, forfeit.seat)
    ]
    for index, note in record.notes.items():
        if seat in (None, record.movers[index]):
            text = f"{short_names[record.movers[index]]} on {record.moves[index]}: {note}"
            asides.append((min(events_before[index] + 1, events_before[index + 1]), text))

    seating = ", ".join(f"{number} {name}" for number, name in enumerate(short_names))
    lines = [f"{game.title}, match {record.number}, board {record.board}. Seats: {seating}"]
    lines += narration(_told_with_asides(game, events, short_names, asides))
    lines += [
        "",
        *sheet_lines(game.score_sheet(events, settings.players), names, record.scores, record.places),
    ]
    for number, log in enumerate(record.logs):
        if log.strip() and seat in (None, number):
            lines += ["", f"stderr of {short_names[number]}:", printable_lines(log, "  ")]
    return lines


def _told_with_asides(
    game: Game, events: list[Event], names: list[str], asides: list[tuple[int, str]]
) -> list[str]:
    """Each aside comes with the number of events before it, and goes under the last one's line."""
    openings = [
        index
        for index, event in enumerate(events)
        if index and any(line.startswith("# ") for line in game.describe(event, names))
    ]
    lines: list[str] = []
    for first, end in itertools.pairwise([0, *openings, len(events)]):
        told = [[line] for line in game.narrate(events[first:end], names)] or [[]]
        for count, text in sorted(
            (aside for aside in asides if first < max(1, aside[0]) <= end), key=lambda aside: aside[0]
        ):
            # A game may put several events on a line, so only telling them shows which line it is.
            line = min(len(game.narrate(events[first:count], names)), len(told)) - 1
            told[max(0, line)] += textwrap.wrap(
                printable(text), 96, initial_indent="    > ", subsequent_indent="      "
            )
        lines += itertools.chain(*told)
    return lines
