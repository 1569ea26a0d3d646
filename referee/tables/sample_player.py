"""One of our own quick samples, seated in the table process: the same moves, with no process or pipe."""

from time import perf_counter
from typing import Any

from referee.bot import Start, Turn
from referee.bots.snapshots import has_hash
from referee.bots.stored import sample_path
from referee.games import Event, View
from referee.records import messages
from referee.records.entrant import Entrant
from referee.records.messages import Message
from referee.records.settings import Settings
from referee.selfplay import sample_bot

# They are plain functions that change nothing that they are given, and never near a limit.
QUICK_SAMPLES = ("random", "heuristic")


def is_quick_sample(entrant: Entrant) -> bool:
    """A run that an earlier release began may have an older file, which then plays as any bot does."""
    is_named = entrant.kind == "sample" and entrant.path in QUICK_SAMPLES
    return is_named and has_hash(sample_path(entrant.path), entrant.sha256)


class InstantPlayer:
    """An occupant with no process. It needs `begin` and `ask`."""

    is_running = True
    next_id = 1
    micros = 0
    note: str | None = None

    async def wait_for_move(self) -> str:
        raise AssertionError("it always answers at once")

    def tell(self, message: Message) -> None:
        pass

    def take_log(self) -> str:
        return ""

    def stop(self) -> tuple[int | None, str]:
        return None, ""


class SamplePlayer(InstantPlayer):
    def __init__(self, name: str, settings: Settings) -> None:
        self._choose: Any = sample_bot(name)
        self._hello = messages.hello(settings)

    async def begin(self, start: Message) -> None:
        self._turn = Turn(Start(self._hello, start), messages.turn(0, None, [], {}, []))

    def ask(self, events: list[Event], view: View, legal: list[str]) -> str:
        turn, began = self._turn, perf_counter()
        turn.events, turn.view, turn.legal = events, view, legal
        move: str = self._choose(turn)
        self.micros = int((perf_counter() - began) * 1e6)
        return move
