"""A match in the JSON shapes of `export` and `replay`."""

from bisect import bisect
from collections.abc import Container, Iterator, Mapping
from typing import Any

from referee.records.match import MatchRecord
from referee.records.replay import Replay
from referee.records.settings import Settings

SCHEMA = 1


def match_json(record: MatchRecord, names: Mapping[int, str]) -> dict[str, Any]:
    moves = [
        {"seat": seat, "move": move, "ms": None if micros is None else micros / 1000}
        for seat, move, micros in zip(record.movers, record.moves, record.micros, strict=True)
    ]
    for index, note in record.notes.items():
        moves[index]["note"] = note
    return {
        "schema": SCHEMA,
        "match": record.number,
        "board": record.board,
        "seats": [names[bot] for bot in record.seats],
        "scores": record.scores,
        "places": record.places,
        "forfeits": [
            {key: value for key, value in forfeit._asdict().items() if value is not None}
            for forfeit in record.forfeits
        ],
        "moves": moves,
    }


def decisions_json(
    settings: Settings,
    record: MatchRecord,
    names: Mapping[int, str],
    seats: Container[int] | None = None,
    *,
    forced: bool = True,
) -> Iterator[dict[str, Any]]:
    """The bots' own decisions, not a stand-in's. Use each before taking the next."""
    replay = Replay(settings, record)
    state, told = replay.state, [0] * settings.players
    parts = Replay(settings, record).finish().parts() if replay.game.part_lead_range(state.players) else ()
    first_moves = [part.first_move for part in parts]
    for index in replay.steps():
        seat = record.movers[index]
        is_wanted = (seats is None or seat in seats) and (forced or len(state.legal()) > 1)
        if is_wanted and record.micros[index] is not None:
            events, told[seat] = state.seen_by(seat, told[seat]), len(state.events)
            points = parts[bisect(first_moves, index) - 1].points if parts else record.scores
            yield {
                "schema": SCHEMA,
                "match": record.number,
                "at": index,
                "bot": names[record.seats[seat]],
                "seat": seat,
                "events": events,
                "view": state.view(seat),
                "legal": state.legal(),
                "move": record.moves[index],
                "note": record.notes.get(index),
                "points": points[seat],
                "score": record.scores[seat],
                "place": record.places[seat],
            }
