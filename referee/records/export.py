"""A match in the JSON shapes of `export` and `replay`."""

from collections.abc import Iterator, Mapping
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
    settings: Settings, record: MatchRecord, names: Mapping[int, str]
) -> Iterator[dict[str, Any]]:
    """The bots' own decisions, not a stand-in's. Use each before taking the next."""
    replay = Replay(settings, record)
    for index in replay.steps():
        seat = record.movers[index]
        if record.micros[index] is not None:
            yield {
                "schema": SCHEMA,
                "match": record.number,
                "at": index,
                "bot": names[record.seats[seat]],
                "seat": seat,
                "view": replay.state.view(seat),
                "legal": replay.state.legal(),
                "move": record.moves[index],
                "note": record.notes.get(index),
                "score": record.scores[seat],
                "place": record.places[seat],
            }
