"""Each bid of a match and how it went, for a review's patterns."""

from collections.abc import Iterator, Sequence

from referee.games.interface import Attempt, Event, Situation
from referee.text import count

OUTCOMES = {"exact": "makes its bid", "over": "goes over its bid", "under": "falls under its bid"}
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh")


def attempts(events: Sequence[Event]) -> Iterator[Attempt]:
    stand_ins = set()
    for event in events:
        if event["type"] == "forfeit":
            stand_ins.add(event["seat"])
        elif event["type"] == "deal":
            deal = event
        elif event["type"] == "score":
            for seat, (bid, tricks) in enumerate(zip(event["bids"], event["tricks"], strict=True)):
                if seat not in stand_ins:
                    outcome = "over" if tricks > bid else "under" if tricks < bid else "exact"
                    yield Attempt(seat, outcome, _situations(deal, seat, bid))


def _situations(deal: Event, seat: int, bid: int) -> list[Situation]:
    trumps = sum(card[1] == deal["trump_card"][1] for card in deal["hands"][seat])
    earlier = (seat - deal["dealer"] - 1) % len(deal["hands"])
    return [
        Situation("bid", bid, f"After a bid of {bid}"),
        Situation("trumps held", trumps, f"With {count(trumps, 'trump')}"),
        Situation("bidding position", earlier + 1, f"When it bids {_ORDINALS[earlier]}"),
    ]
