"""A match told in text, for people."""

import bisect
import itertools
import textwrap
from collections.abc import Callable, Sequence
from typing import NamedTuple

from referee.errors import BadInput
from referee.games import Event, Game, Result, ScoreSheet
from referee.records.match import Forfeit, MatchRecord
from referee.records.replay import Replay
from referee.records.settings import Settings
from referee.text import count, printable, printable_lines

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


def sheet_lines(sheet: ScoreSheet | None, names: Sequence[str], result: Result | None) -> list[str]:
    """`result` is None in mid-match."""
    from tabulate import tabulate

    rows = [[row.label, *row.cells] for row in sheet.rows] if sheet else []
    if result:
        rows += [["score", *map(str, result.scores)], ["place", *map(str, result.places)]]
    if not rows:
        return ["There is nothing on the score sheet yet."]
    headers = [sheet.heading if sheet else "", *(printable(name, 90 // len(names) - 4) for name in names)]
    table = tabulate(rows, headers, disable_numparse=True, stralign="right")
    return [f"Score sheet ({sheet.legend})" if sheet else "Result", *table.splitlines()]


def score_sheet(settings: Settings, record: MatchRecord, names: Sequence[str]) -> list[str]:
    """`names` are by seat, here and below."""
    replay = Replay(settings, record)
    sheet = replay.game.score_sheet(replay.finish().events, settings.players)
    return sheet_lines(sheet, names, Result(record.scores, record.places))


class Span(NamedTuple):
    """Some of a match, as indices into its moves and into its events."""

    moves: range
    events: range


class _Timeline:
    """A match played to its end, and where its moves and sections lie among its events."""

    def __init__(self, settings: Settings, record: MatchRecord) -> None:
        replay = Replay(settings, record)
        self.game, self.state, self._record = replay.game, replay.state, record
        self.events_before = [len(self.state.events) for _ in replay.steps()] + [len(self.state.events)]
        names = [""] * settings.players
        self.section_starts = [0] + [
            index
            for index, event in enumerate(self.state.events)
            if index and any(line.startswith("# ") for line in self.game.describe(event, names))
        ]

    def span(self, deal: int | None) -> Span:
        """Of one deal, or of the whole match. A game that is not scored in parts has one deal."""
        moves = [0, *(part.first_move for part in self.state.parts()[1:]), len(self._record.moves)]
        events = [0, *map(self._opening_of, moves[1:-1], moves), len(self.state.events)]
        if deal is None:
            return Span(range(moves[-1]), range(events[-1]))
        if not 0 < deal < len(moves):
            held = count(len(moves) - 1, "deal")
            raise BadInput(f"Match {self._record.number} has no deal {deal}. It had {held}.")
        return Span(range(*moves[deal - 1 : deal + 1]), range(*events[deal - 1 : deal + 1]))

    def _opening_of(self, move: int, earlier_move: int) -> int:
        """The event that opens this move's section, unless the earlier move is in that section too."""
        at = self.events_before[move]
        opening = self.section_starts[bisect.bisect_right(self.section_starts, at) - 1]
        return opening if opening > self.events_before[earlier_move] else at


def deal_span(settings: Settings, record: MatchRecord, deal: int) -> Span:
    return _Timeline(settings, record).span(deal)


def story(
    settings: Settings, record: MatchRecord, names: Sequence[str], seat: int | None, deal: int | None = None
) -> list[str]:
    """The whole match or one deal, with all hands open or as one seat saw it."""
    short_names = [printable(name, MAX_NAME_WIDTH) for name in names]
    timeline = _Timeline(settings, record)
    game, state, events_before = timeline.game, timeline.state, timeline.events_before
    events = state.events if seat is None else state.seen_by(seat)
    span = timeline.span(deal)

    asides = [
        (
            events_before[forfeit.at],
            forfeit_sentence(short_names[forfeit.seat], forfeit, f" at move {forfeit.at}"),
        )
        for forfeit in record.forfeits
        if seat in (None, forfeit.seat)
    ]
    forfeited_at = {(forfeit.seat, forfeit.at) for forfeit in record.forfeits}
    for index, note in record.notes.items():
        if seat in (None, record.movers[index]):
            name, before = short_names[record.movers[index]], events_before[index]
            if (record.movers[index], index) in forfeited_at:  # the stored move is the stand-in's
                asides.append((before, f"{name} on its illegal move: {note}"))
            else:
                after = min(before + 1, events_before[index + 1])
                asides.append((after, f"{name} on {record.moves[index]}: {note}"))
    asides.sort(key=lambda aside: aside[0])
    # By its first event. A move that leaves none, such as letting a missed call pass, has no line.
    moves = {
        events_before[move]: move for move in span.moves if events_before[move] < events_before[move + 1]
    }

    seating = ", ".join(f"{number} {name}" for number, name in enumerate(short_names))
    lines = [f"{game.title}, match {record.number}, board {record.board}. Seats: {seating}"]
    lines.append("A line begins with the number of its first move, counted from 0.")
    openings = [index for index in timeline.section_starts if index in span.events[1:]]
    for first, end in itertools.pairwise([span.events.start, *openings, span.events.stop]):
        lines += _section_lines(
            game,
            events[first:end],
            short_names,
            {at - first: moves[at] for at in range(first, end) if at in moves},
            [(at - first, text) for at, text in asides if first < max(1, at) <= end],
        )
    if deal is not None:
        return lines
    lines += [
        "",
        *sheet_lines(game.score_sheet(events, settings.players), names, Result(record.scores, record.places)),
    ]
    for number, log in enumerate(record.logs):
        if log.strip() and seat in (None, number):
            lines += ["", f"stderr of {short_names[number]}:", printable_lines(log, "  ")]
    return lines


def _section_lines(
    game: Game, events: list[Event], names: list[str], moves: dict[int, int], asides: list[tuple[int, str]]
) -> list[str]:
    """`moves` gives a move's number by its first event. An aside has the count of events before it."""
    told = list(map(printable, game.narrate(events, names)))
    lines_for = _line_counter(game, events, names, len(told))
    numbers: dict[int, int] = {}
    for event, move in moves.items():
        numbers.setdefault(min(lines_for(event), lines_for(event + 1) - 1), move)
    blocks = [
        ["", line[2:]] if line.startswith("# ") else [f"{numbers.get(index, ''):>4} {line}"]
        for index, line in enumerate(told)
    ] or [[]]
    for events_told, text in asides:
        blocks[max(0, min(lines_for(events_told), len(blocks)) - 1)] += textwrap.wrap(
            printable(text), 98, initial_indent="         > ", subsequent_indent="           "
        )
    return list(itertools.chain(*blocks))


def _line_counter(game: Game, events: list[Event], names: list[str], lines: int) -> Callable[[int], int]:
    """A function that gives the number of lines that the first so many events take."""
    # A game may put several events on a line, so each is told with those before it on that line.
    totals, start, lines_before = [0], 0, 0
    for end in range(1, len(events) + 1):
        totals.append(lines_before + len(game.narrate(events[start:end], names)))
        if totals[-1] > totals[-2]:
            start, lines_before = end - 1, totals[-2]
    if totals[-1] == lines:
        return totals.__getitem__
    return lambda told: len(game.narrate(events[:told], names))  # its lines depend on earlier ones
