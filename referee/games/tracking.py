"""What the built-in trackers share.

Each keeps a shadow: a real state that is taken through the moves that the seat saw. So the rules are
written once, and all that is public in the shadow is right. Its hidden cards mean nothing. A sample is
a copy of it with those cards replaced, in the hands and in the events.
"""

from collections.abc import Sequence, Set
from random import Random
from typing import TypeVar

from referee.games.interface import Event, State
from referee.games.luck import Luck

T = TypeVar("T")
MIXING_ROUNDS = 3
MOST_REPAIRS = 100_000
NOTHING_OBSERVED = "The tracker has seen no deal yet. Pass turn.events to observe() before sample()."
NO_FIT = "No position fits these events. Give a tracker one seat's events of one match, each once, in order."


def check_seat(shadow: State, seat: int) -> None:
    if not 0 <= seat < shadow.players:
        raise ValueError(f"There is no seat {seat}. This table's seats are 0 to {shadow.players - 1}.")


def check_mover(shadow: State, seat: int) -> None:
    if shadow.to_move != seat:
        raise ValueError(NO_FIT)


def own_hand(deal: Event) -> list[str]:
    if "hand" not in deal:
        raise ValueError("A tracker takes one seat's events, not the open ones. Use state.seen_by(seat).")
    return list(deal["hand"])


def fresh_luck(random: Random) -> Luck:
    return Luck(str(random.getrandbits(64)))


def shuffled(items: Sequence[T], random: Random) -> list[T]:
    """About twice as fast as `random.shuffle`."""
    draw = random.random
    return sorted(items, key=lambda _: draw())


def rearrange_to_fit(cards: list[str], barred: Sequence[Set[str]], random: Random) -> None:
    """Move the cards until none lies in a place that bars it. Places past the end of `barred` take any.

    Only a stand-in's moves bar single cards. Counting the deals that fit those would be too slow, so
    this repairs a random deal and then mixes it, which is close to uniform.
    """
    size, draw = len(cards), random.random
    limited = [place for place, bars in enumerate(barred) if bars]
    barred = [*barred, *[frozenset[str]()] * (size - len(barred))]
    tries = 0
    for place in limited:
        while cards[place] in barred[place]:
            other = int(draw() * size)
            if cards[place] not in barred[other]:
                cards[place], cards[other] = cards[other], cards[place]
            tries += 1
            if tries > MOST_REPAIRS:
                raise ValueError(NO_FIT)
    if not tries:
        return  # a random deal that fits is already uniform
    for place in limited * MIXING_ROUNDS:
        other = int(draw() * size)
        if cards[place] not in barred[other] and cards[other] not in barred[place]:
            cards[place], cards[other] = cards[other], cards[place]
