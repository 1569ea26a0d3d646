"""SmartMatch's events in words, and its sheet of cards held."""

from collections.abc import Sequence

from referee.games.drawing import ScoreSheet, SheetRow
from referee.games.interface import Event
from referee.games.smartmatch.cards import HAND_SIZE, is_wild
from referee.games.wording import flow, heads
from referee.text import count

EFFECTS = {
    "dragon-draw": "every opponent draws two",
    "dragon-reverse": "the direction turns",
    "dragon-extra": "one more card may follow",
    "dragon-skip": "the next player is skipped",
}
REASONS = {"turn": "", "dragon": " for the dragon", "caught": " for the missed call"}
MOST_ROWS = 20


def describe(event: Event, names: Sequence[str]) -> list[str]:
    """One event's lines; none for an event that is not SmartMatch's own."""
    match event["type"]:
        case "deal":
            return _deal(event, names)
        case "play":
            return _play(event, names)
        case "draw":
            cards = " and ".join(event["cards"]) if "cards" in event else count(event["count"], "card")
            return flow(f"{names[event['seat']]} draws ", f"{cards}{REASONS[event['reason']]}".split(), " ")
        case "pass":
            return [f"{names[event['seat']]} passes"]
        case "catch":
            return flow(f"{names[event['by']]} catches ", [names[event["seat"]], "who did not call"])
        case "reshuffle":
            return [f"The pile is shuffled into a new stock of {count(event['stock'], 'card')}"]
        case "out":
            return [f"{names[event['seat']]} is out"]
    return []


class RunningSheet:
    """The cards that each seat holds, at up to MOST_ROWS evenly spaced turns and now.

    Call it with one match's events as they grow.
    """

    def __init__(self, players: int) -> None:
        self._held = [HAND_SIZE] * players
        self._turns = [self._row(0)]
        self._read = 0

    def __call__(self, events: Sequence[Event]) -> ScoreSheet:
        for event in events[self._read :]:
            if event["type"] == "play":
                self._held[event["seat"]] -= 1
            elif event["type"] == "draw":
                self._held[event["seat"]] += event["count"]
            if event["type"] in ("play", "pass"):
                self._turns.append(self._row(len(self._turns)))
        self._read = len(events)
        last, players = len(self._turns) - 1, len(self._held)
        earlier = self._turns[: last : players * (1 + last // (players * MOST_ROWS))]
        return ScoreSheet("turn", "cards in hand", [*earlier, self._row(last)], measure="cards", target=0)

    def _row(self, turn: int) -> SheetRow:
        return SheetRow(str(turn), [str(cards or "out") for cards in self._held], self._held.copy())


def _deal(event: Event, names: Sequence[str]) -> list[str]:
    holders, hands = (names, event["hands"]) if "hands" in event else (["Hand"], [event["hand"]])
    lines = ["# The deal", f"{names[event['dealer']]} deals and turns up {event['top']}"]
    for head, hand in zip(heads(holders), hands, strict=True):
        lines += flow(head, hand, "  ")
    return lines


def _play(event: Event, names: Sequence[str]) -> list[str]:
    card = event["card"]
    parts = [card]
    if is_wild(card):
        parts.append(f"names {event['color']}" + (f" ({EFFECTS[card]})" if card in EFFECTS else ""))
    if event["called"]:
        parts.append('calls "last card"')
    return flow(f"{names[event['seat']]} plays ", parts)
