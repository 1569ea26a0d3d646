"""What one seat knows of an Oh Well match. `referee.games.tracking` explains the shadow."""

from collections.abc import Iterable
from random import Random

from referee.games import tracking
from referee.games.interface import Event, Tracker
from referee.games.oh_well.cards import DECK, ORDER
from referee.games.oh_well.dealing import Dealer
from referee.games.oh_well.state import OhWellState


class OhWellTracker(Tracker):
    def __init__(self, shadow: OhWellState, seat: int) -> None:
        tracking.check_seat(shadow, seat)
        self._shadow = shadow
        self._seat = seat
        self._stand_ins: set[int] = set()
        self._deal = 0
        self._dealer: Dealer | None = None  # kept until the next card is played

    def observe(self, events: Iterable[Event]) -> None:
        shadow = self._shadow
        for event in events:
            kind = event["type"]
            if kind == "play":
                self._see_play(event["seat"], event["card"])
            elif kind == "bid":
                tracking.check_mover(shadow, event["seat"])
                shadow.apply(str(event["bid"]))
            elif kind == "deal":
                self._see_deal(event)
            elif kind == "forfeit":
                self._stand_ins.add(event["seat"])
                shadow.events.append(dict(event))

    def _see_deal(self, event: Event) -> None:
        shadow, seats = self._shadow, range(self._shadow.players)
        hand, dealer, turned = tracking.own_hand(event), event["dealer"], event["trump_card"]
        if not self._deal < event["deal"] == shadow._deal:
            raise ValueError(tracking.NO_FIT)
        self._deal = event["deal"]
        shadow.events.pop()  # the shadow's own deal
        self._deal_index = len(shadow.events)
        shadow._open_bidding(dealer, turned, shadow._hands)
        # By seat: the cards known to be in its hand, and those that it has played.
        self._held: list[list[str]] = [hand if seat == self._seat else [] for seat in seats]
        self._played: list[list[str]] = [[] for _ in seats]
        if len(hand) == len(DECK) // shadow.players and dealer != self._seat:
            self._held[dealer].append(turned)
        self._unseen = [card for card in DECK if card != turned and card not in hand]
        self._voids: list[set[str]] = [set() for _ in seats]
        self._barred: list[set[str]] = [set() for _ in seats]  # cards that a stand-in passed over
        self._dealer = None

    def _see_play(self, seat: int, card: str) -> None:
        shadow = self._shadow
        tracking.check_mover(shadow, seat)
        source = self._held[seat] if card in self._held[seat] else self._unseen
        if card not in source:
            raise ValueError(tracking.NO_FIT)
        source.remove(card)
        self._played[seat].append(card)
        self._dealer = None
        self._infer(seat, card)
        if sum(map(len, self._played)) == shadow._size * shadow.players:
            hands = [sorted(cards, key=ORDER.__getitem__) for cards in self._played]
            shadow._retell(self._deal_index, *shadow._deal_events(hands))
        shadow._hands[seat] = [card, *shadow._hands[seat][1:]]
        shadow._suits[seat][card[1]] = shadow._legal = [card]
        shadow.apply(card)

    def _infer(self, seat: int, card: str) -> None:
        """Note what `seat` cannot hold, given that it is playing this card."""
        shadow, suit, voids = self._shadow, card[1], self._voids[seat]
        led = shadow._trick[0][1] if shadow._trick else None
        is_forced_suit = suit == led or (led is not None and shadow._must_trump and suit == shadow._trump)
        if led is not None and suit != led:
            voids.add(led)
            if shadow._must_trump and suit != shadow._trump:
                voids.add(shadow._trump)
        if seat in self._stand_ins:
            # It plays the first legal card, so it holds no earlier one that would have been legal.
            self._barred[seat].update(
                lower for lower in DECK[: ORDER[card]] if lower[1] == suit or not is_forced_suit
            )

    def sample(self, random: Random) -> OhWellState:
        if not self._deal:
            raise ValueError(tracking.NOTHING_OBSERVED)
        state = self._shadow._shallow_copy()
        state._luck = tracking.fresh_luck(random)
        order = ORDER.__getitem__
        hands = [
            sorted(held + dealt, key=order)
            for held, dealt in zip(self._held, self._deal_unseen(random), strict=False)
        ]
        state._hold(hands)
        as_dealt = [sorted(hand + gone, key=order) for hand, gone in zip(hands, self._played, strict=True)]
        state._retell(self._deal_index, *state._deal_events(as_dealt))
        if state.to_move is not None and state._phase == "play":
            state._legal = state._playable(state.to_move)
        return state

    def _deal_unseen(self, random: Random) -> list[list[str]]:
        """By seat, and last the cards set aside."""
        if self._dealer is None:
            size = self._shadow._size
            needs = [
                size - len(held) - len(gone) for held, gone in zip(self._held, self._played, strict=True)
            ]
            self._dealer = Dealer(self._unseen, needs, self._voids)
            self._barred_by_place: list[set[str]] = []
            if any(self._barred):
                for need, voids, barred in zip(needs, self._voids, self._barred, strict=True):
                    self._barred_by_place += [barred | {card for card in DECK if card[1] in voids}] * need
        hands = self._dealer.deal(random)
        if not self._barred_by_place:
            return hands
        cards = [card for hand in hands for card in hand]
        tracking.rearrange_to_fit(cards, self._barred_by_place, random)
        in_order = iter(cards)
        return [[next(in_order) for _ in hand] for hand in hands]
