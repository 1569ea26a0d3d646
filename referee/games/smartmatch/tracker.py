"""What one seat knows of a SmartMatch game. `referee.games.tracking` explains the shadow.

The pile is shuffled only when the stock is empty, so every card that is unseen at that moment is in a
hand, and the new stock holds known cards. A batch is the cards of one shuffle. The tracker knows each
unseen card's batch, and how many of each batch a seat holds.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from random import Random

from referee.games import tracking
from referee.games.interface import Event, Tracker
from referee.games.smartmatch.state import SmartMatchState, deal_events, draw_events

EVENT_TYPES = frozenset({"deal", "play", "draw", "pass", "catch", "reshuffle", "out", "forfeit"})


@dataclass(slots=True, eq=False)
class _Hidden:
    """One card in an opponent's hand."""

    seat: int
    event: int  # the index of the deal or the draw that brought it
    barred: frozenset[str] = frozenset()  # what it cannot be, as a stand-in would have played that


@dataclass(slots=True)
class _Batch:
    unseen: list[str]
    held: list[_Hidden]  # the oldest first; the other unseen cards are in the stock


class SmartMatchTracker(Tracker):
    def __init__(self, shadow: SmartMatchState, seat: int) -> None:
        tracking.check_seat(shadow, seat)
        self._shadow = shadow
        self._seat = seat
        self._stand_ins: set[int] = set()
        self._batches: list[_Batch] = []
        self._hand: list[str] = []
        self._pile: list[str] = []
        self._received: dict[tuple[int, int], list[str]] = {}  # by event and seat: the cards now known
        self._told = 0  # events observed

    def observe(self, events: Iterable[Event]) -> None:
        shadow, told = self._shadow, self._told
        for event in events:
            if event["type"] in EVENT_TYPES:  # a later release may add others
                self._see(event)
                self._told += 1
        if shadow._target is None:
            return
        # `ignore` makes no event. A second turn with nothing new means that all have ignored the call.
        if self._told == told and shadow.to_move == self._seat:
            ahead = shadow.copy()
            _ignore_until(ahead, None)
            if ahead.to_move == self._seat:
                self._shadow = ahead
        else:
            _ignore_until(shadow, self._seat)

    def _see(self, event: Event) -> None:
        shadow, kind = self._shadow, event["type"]
        if (kind == "deal") != (self._told == 0):
            raise ValueError(tracking.NO_FIT)
        if kind == "deal":
            self._see_deal(event)
        elif kind == "play":
            self._see_play(event)
        elif kind == "draw":
            self._see_draw(event)
        elif kind == "pass":
            self._begin_move(event["seat"], None)
            shadow._legal = ["pass"]
            shadow.apply("pass")
        elif kind == "catch":
            _ignore_until(shadow, event["by"])
            shadow.apply("catch")
        elif kind == "reshuffle":
            self._batches = [batch for batch in self._batches if batch.unseen]
            self._batches.append(_Batch(self._pile[:-1], []))
            del self._pile[:-1]
        elif kind == "forfeit":
            self._stand_ins.add(event["seat"])
            shadow.events.append(dict(event))

    def _see_deal(self, event: Event) -> None:
        shadow, top = self._shadow, event["top"]
        self._hand, self._pile = tracking.own_hand(event), [top]
        shadow.events.clear()
        shadow._dealer = event["dealer"]
        shadow._turn_up(top)
        self._received = {(0, seat): [] for seat in range(shadow.players)}
        self._received[0, self._seat] = self._hand.copy()
        unseen = [card for card in shadow._deck.cards if card != top and card not in self._hand]
        held = [_Hidden(seat, 0) for seat in range(shadow.players) if seat != self._seat for _ in self._hand]
        self._batches = [_Batch(unseen, held)]
        self._tell_known(shadow, {0}, self._received)

    def _see_play(self, event: Event) -> None:
        shadow, seat, card = self._shadow, event["seat"], event["card"]
        self._begin_move(seat, card)
        if seat != self._seat:
            self._reveal(seat, card)
        elif card in self._hand:
            self._hand.remove(card)
        else:
            raise ValueError(tracking.NO_FIT)
        self._pile.append(card)
        move = card + (f":{event['color']}" if card in shadow._deck.wild else "") + "!" * event["called"]
        shadow._hands[seat] = [card, *shadow._hands[seat][1:]]
        shadow._legal = [move]
        shadow.apply(move)

    def _see_draw(self, event: Event) -> None:
        shadow, seat, batch = self._shadow, event["seat"], self._batches[-1]
        if event["reason"] == "turn":
            self._begin_move(seat, None)
            shadow.apply("draw")
        if seat != self._seat:
            self._received[self._told, seat] = []
            batch.held += [_Hidden(seat, self._told) for _ in range(event["count"])]
            return
        cards = list(event["cards"])
        self._hand += cards
        batch.unseen = [card for card in batch.unseen if card not in cards]
        shadow._retell(self._told, *draw_events(shadow.players, seat, cards, event["reason"]))

    def _begin_move(self, seat: int, card: str | None) -> None:
        """`card` is None for a draw or a pass."""
        shadow = self._shadow
        _ignore_until(shadow, None)
        tracking.check_mover(shadow, seat)
        if seat in self._stand_ins:
            # It plays the first card that fits, so it holds no earlier one.
            deck = shadow._deck
            earlier = shadow._answers.intersection(deck.cards[: deck.order[card]] if card else deck.cards)
            for batch in self._batches:
                for hidden in batch.held:
                    if hidden.seat == seat:
                        hidden.barred |= earlier

    def _reveal(self, seat: int, card: str) -> None:
        # Older cards have more barred. Taking the oldest that fits rules out no hand that is possible.
        for batch in self._batches:
            for hidden in batch.held if card in batch.unseen else ():
                if hidden.seat == seat and card not in hidden.barred:
                    batch.unseen.remove(card)
                    batch.held.remove(hidden)
                    self._received[hidden.event, seat].append(card)
                    self._tell_known(self._shadow, {hidden.event}, self._received)
                    return
        raise ValueError(tracking.NO_FIT)

    def sample(self, random: Random) -> SmartMatchState:
        if not self._told:
            raise ValueError(tracking.NOTHING_OBSERVED)
        state = self._shadow.copy()
        state._luck = tracking.fresh_luck(random)
        hands: list[list[str]] = [[] for _ in range(state.players)]
        hands[self._seat] += self._hand
        received, changed = self._received.copy(), set()
        for batch in self._batches:
            cards = tracking.shuffled(batch.unseen, random)
            if self._stand_ins:
                tracking.rearrange_to_fit(cards, [hidden.barred for hidden in batch.held], random)
            for hidden, card in zip(batch.held, cards, strict=False):
                hands[hidden.seat].append(card)
                received[hidden.event, hidden.seat] = [*received[hidden.event, hidden.seat], card]
                changed.add(hidden.event)
            state._stock = cards[len(batch.held) :]  # only the last batch has any
        for hand in hands:
            hand.sort(key=state._deck.order.__getitem__)
        state._hands, state._pile = hands, self._pile.copy()
        self._tell_known(state, changed, received)
        if state.to_move is not None and state._target is None:
            state._offer(state.to_move, state._phase, state._drawn)
        return state

    @staticmethod
    def _tell_known(
        state: SmartMatchState, indexes: set[int], received: dict[tuple[int, int], list[str]]
    ) -> None:
        """Write the received cards into these deal and draw events."""
        for index in indexes:
            event = state.events[index]
            if index == 0:
                order = state._deck.order.__getitem__
                hands = [sorted(received[0, seat], key=order) for seat in range(state.players)]
                state._retell(0, *deal_events(event["dealer"], event["top"], hands))
            else:
                cards = received[index, event["seat"]].copy()
                state._retell(index, *draw_events(state.players, event["seat"], cards, event["reason"]))


def _ignore_until(shadow: SmartMatchState, seat: int | None) -> None:
    """Let each opponent ignore a missed call, until `seat` is asked or all have been."""
    while shadow._target is not None and shadow.to_move not in (seat, None):
        shadow.apply("ignore")
