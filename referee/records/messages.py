"""What the referee says to a bot. Play and replay both build their messages here."""

from dataclasses import asdict
from typing import Any

from referee.games import Event, Luck, View
from referee.records.settings import Limits, Settings

PROTOCOL = 1
Message = dict[str, Any]


def hello(settings: Settings) -> Message:
    return {
        "type": "hello",
        "protocol": PROTOCOL,
        "game": settings.game,
        "players": settings.players,
        "rules": settings.rules,
        "limits": asdict(settings.limits),
    }


def start(luck: Luck, seat: int) -> Message:
    return {"type": "start", "seat": seat, "seed": luck.below(2**31, f"bot {seat}")}


def turn(turn_id: int, time_ms: int | None, events: list[Event], view: View, legal: list[str]) -> Message:
    return {"type": "turn", "id": turn_id, "time_ms": time_ms, "events": events, "view": view, "legal": legal}


def end(events: list[Event], scores: list[int], places: list[int]) -> Message:
    return {"type": "end", "events": events, "scores": scores, "places": places}


def forfeit_event(seat: int) -> Event:
    return {"type": "forfeit", "seat": seat}


class TimeBank:
    """One seat's clock through one match. `time_ms` is what its next turn may take."""

    __slots__ = ("_left_micros", "_move_ms", "time_ms")

    def __init__(self, limits: Limits) -> None:
        self._move_ms = limits.move_ms
        self._left_micros = limits.bank_ms * 1000
        self.time_ms = None if limits.move_ms is None else limits.move_ms + limits.bank_ms

    def spend(self, micros: int) -> None:
        if self._move_ms is not None and micros > self._move_ms * 1000:
            self._left_micros -= micros - self._move_ms * 1000
            self.time_ms = self._move_ms + self._left_micros // 1000
