"""What one seat knows of a trick-taking match. `referee.games.tracking` explains the shadow."""

from collections.abc import Iterable
from random import Random

from referee.games import tracking
from referee.games.interface import Event, Tracker
from referee.games.tricks.cards import by_suit, in_order
from referee.games.tricks.dealing import Dealer
from referee.games.tricks.state import TrickState


class TrickTracker(Tracker):
    """It learns from the game's own `playable` which cards a seat cannot hold."""

    def __init__(self, shadow: TrickState, seat: int) -> None:
        tracking.check_seat(shadow, seat)
        self.shadow = shadow
        self.seat = seat
        self._stand_ins: set[int] = set()
        self._deal = 0
        self._deck = in_order(shadow.deck)
        self._suits = by_suit(self._deck)
        self._dealer: Dealer | None = None  # kept until the next card is seen

    def observe(self, events: Iterable[Event]) -> None:
        for event in events:
            self.see(event)

    def see(self, event: Event) -> None:
        """Take one event. Override it for an event that shows or moves hidden cards."""
        shadow, kind = self.shadow, event["type"]
        if kind == "play":
            self._see_play(event["seat"], event["card"])
        elif kind == "deal":
            self._see_deal(event)
        elif kind == "forfeit":
            self._stand_ins.add(event["seat"])
            shadow.events.append(dict(event))
        elif kind == shadow.phase:
            tracking.check_mover(shadow, event["seat"])
            shadow._legal = [str(event[kind])]
            shadow.apply(shadow._legal[0])

    def place(self, card: str, seat: int) -> None:
        """Note that `seat` holds this card now."""
        for cards in (self._unseen, *self._held):
            if card in cards:
                cards.remove(card)
        self._held[seat].append(card)
        self._dealer = None

    def retell(self, state: TrickState, hands: list[list[str]]) -> None:
        """Make this deal's events fit `hands`, which are by seat and include the cards played."""
        state._tell_deal(hands)

    def _see_deal(self, event: Event) -> None:
        shadow, seats = self.shadow, range(self.shadow.players)
        hand, turned = tracking.own_hand(event), event.get("trump_card")
        if not self._deal < event["deal"] == shadow.deal:
            raise ValueError(tracking.NO_FIT)
        self._deal, dealer = event["deal"], event.get("dealer", shadow.dealer)
        dealer_keeps_it = shadow.trump_card in shadow.hands[shadow.dealer]
        # By seat: the cards known to be in its hand, and those that it has played.
        self._held: list[list[str]] = [hand if seat == self.seat else [] for seat in seats]
        self._played: list[list[str]] = [[] for _ in seats]
        self._unseen = [card for card in self._deck if card != turned and card not in hand]
        if turned and dealer_keeps_it:
            self.place(turned, dealer)
        self._ruled_out: list[set[str]] = [set() for _ in seats]  # cards that it would have had to play
        self._passed_over: list[set[str]] = [set() for _ in seats]  # cards that a stand-in would have chosen
        self._dealer = None
        del shadow.events[shadow._told[0] :]  # the shadow's own deal
        shadow._open_deal(dealer, turned, self.any_hands())

    def any_hands(self) -> list[list[str]]:
        """Hands for the shadow before the first trick: the known cards, and any others."""
        unseen, size = iter(self._unseen), self.shadow.size
        return [in_order(held + [next(unseen) for _ in range(size - len(held))]) for held in self._held]

    def _see_play(self, seat: int, card: str) -> None:
        shadow = self.shadow
        if shadow.phase == "play" and not any(self._played):
            shadow.to_move = shadow.leader = seat  # a hidden card may have chosen the first leader
        tracking.check_mover(shadow, seat)
        source = self._held[seat] if card in self._held[seat] else self._unseen
        if card not in source:
            raise ValueError(tracking.NO_FIT)
        source.remove(card)
        self._played[seat].append(card)
        self._dealer = None
        if seat != self.seat:
            self._infer(seat, card)
        if sum(map(len, self._played)) == shadow.size * shadow.players:
            self.retell(shadow, [*map(in_order, self._played)])
        shadow.hands[seat] = [card, *shadow.hands[seat][1:]]
        shadow._suits[seat][card[1]] = shadow._legal = [card]
        shadow.apply(card)

    def _infer(self, seat: int, card: str) -> None:
        """Offer `seat` the whole deck. Whatever the rules would make it play before this card, it lacks."""
        shadow, hand, ruled_out = self.shadow, self._deck, set[str]()
        legal = shadow._cards(hand, self._suits)
        for _ in self._deck:
            if card in legal:
                break
            ruled_out.update(legal)
            hand = [other for other in hand if other not in ruled_out]
            legal = shadow._cards(hand, by_suit(()))
        self._ruled_out[seat] |= ruled_out
        if seat in self._stand_ins:
            self._passed_over[seat].update(legal[: legal.index(card)])

    def sample(self, random: Random) -> TrickState:
        if not self._deal:
            raise ValueError(tracking.NOTHING_OBSERVED)
        state = self.shadow._with_own_values(self.shadow._shallow_copy())
        state.luck = tracking.fresh_luck(random)
        unseen = self._deal_unseen(random)
        state.hands = [in_order(held + dealt) for held, dealt in zip(self._held, unseen, strict=False)]
        self.retell(
            state, [in_order(hand + gone) for hand, gone in zip(state.hands, self._played, strict=True)]
        )
        if state.to_move is not None and state.phase == "play":
            state._offer()
        return state

    def _deal_unseen(self, random: Random) -> list[list[str]]:
        """By seat, and last the cards set aside."""
        if self._dealer is None:
            size = self.shadow.size
            needs = [
                size - len(held) - len(gone) for held, gone in zip(self._held, self._played, strict=True)
            ]
            voids = [
                {suit for suit, cards in self._suits.items() if ruled_out.issuperset(cards)}
                for ruled_out in self._ruled_out
            ]
            self._dealer = Dealer(self._unseen, needs, voids)
            barred = [*map(set.union, self._ruled_out, self._passed_over)]
            self._barred_by_place: list[set[str]] = []
            in_voids = sum(len(self._suits[suit]) for void in voids for suit in void)
            if sum(map(len, barred)) > in_voids:
                for need, cards in zip(needs, barred, strict=True):
                    self._barred_by_place += [cards] * need
        hands = self._dealer.deal(random)
        if not self._barred_by_place:
            return hands
        dealt = [card for hand in hands for card in hand]
        tracking.rearrange_to_fit(dealt, self._barred_by_place, random)
        in_turn = iter(dealt)
        return [[next(in_turn) for _ in hand] for hand in hands]
