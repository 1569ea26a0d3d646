"""Oh Well's events in words, and its score sheet."""

from collections.abc import Callable, Sequence
from itertools import groupby

from referee.games.drawing import ScoreSheet, SheetRow
from referee.games.interface import Event
from referee.games.oh_well.cards import SUIT_NAMES
from referee.games.wording import flow, heads
from referee.text import count

Describe = Callable[[Event, Sequence[str]], list[str]]


def describe(event: Event, names: Sequence[str]) -> list[str]:
    """One event's lines; none for an event that is not Oh Well's own."""
    match event["type"]:
        case "deal":
            return _deal(event, names)
        case "bid":
            return [f"{names[event['seat']]} bids {event['bid']}"]
        case "play":
            return [f"{names[event['seat']]} plays {event['card']}"]
        case "trick":
            return [f"{names[event['seat']]} takes the trick"]
        case "score":
            return _score(event, names)
    return []


def narrate(events: Sequence[Event], names: Sequence[str], describe: Describe) -> list[str]:
    """The bids on one line, and each trick on one. Any other event, such as a forfeit, breaks the line."""
    lines: list[str] = []
    trick: int | None = None  # unknown if the events begin in mid-deal
    parts: list[str] = []

    def end_line() -> None:
        if parts:
            lines.extend(flow(f"Trick {trick or '':<4}", parts, "  "))
            parts.clear()

    for kind, run in groupby(events, key=lambda event: event["type"]):
        if kind == "bid":
            lines += flow("Bids      ", [f"{names[bid['seat']]} {bid['bid']}" for bid in run], "  ")
        elif kind == "play":
            parts += [f"{names[play['seat']]} {play['card']}" for play in run]
        elif kind == "trick":
            parts += [f"-> {names[taken['seat']]}" for taken in run]
            end_line()
            trick = trick and trick + 1
        else:
            end_line()
            lines += [line for event in run for line in describe(event, names)]
            if kind == "deal":
                trick = 1
    end_line()
    return lines


def score_sheet(events: Sequence[Event], target: int | None) -> ScoreSheet:
    rows = []
    for number, event in enumerate((event for event in events if event["type"] == "score"), 1):
        seats = zip(event["tricks"], event["bids"], event["scores"], strict=True)
        cells = [f"{tricks}/{bid} {total:>3}" for tricks, bid, total in seats]
        rows.append(SheetRow(str(number), cells, list(event["scores"])))
    return ScoreSheet("deal", "tricks/bid, then the total", rows, target=target)


def _deal(event: Event, names: Sequence[str]) -> list[str]:
    holders, hands = (names, event["hands"]) if "hands" in event else (["Hand"], [event["hand"]])
    card, size = event["trump_card"], len(hands[0])
    lines = [f"# Deal {event['deal']}: {count(size, 'card')} each, {SUIT_NAMES[card[1]]} are trumps"]
    lines.append(f"{names[event['dealer']]} deals and turns up {card}")
    for head, hand in zip(heads(holders), hands, strict=True):
        suits = [" ".join(cards) for _, cards in groupby(hand, key=lambda card: card[1])]
        lines += flow(head, suits, "   ")
    return lines


def _score(event: Event, names: Sequence[str]) -> list[str]:
    lines = []
    for seat, head in enumerate(heads(names)):
        bid, tricks, points, total = (event[key][seat] for key in ("bids", "tricks", "points", "scores"))
        exact = "  exact" if bid == tricks else ""
        lines += flow(head, [f"bid {bid:>2}, took {tricks:>2}: {points:>+3} = {total:>3}{exact}"])
    return lines
