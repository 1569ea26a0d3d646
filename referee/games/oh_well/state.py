"""One match of Oh Well.

A list that has gone into a view, an event or `legal()` is never changed: a new one takes its place.
So those cost no copying, stay true when kept, and can be shared between copies of the state.
"""

import functools
from random import Random
from typing import Self

from referee.games.drawing import Face, Pile, Scene, SeatScene, hides_only_hands
from referee.games.interface import Event, IllegalMove, Part, Result, Rules, State, View, places_by
from referee.games.luck import Luck
from referee.games.oh_well import quick_play
from referee.games.oh_well.cards import (
    DECK,
    EXACT_BONUS,
    ORDER,
    STRENGTH,
    SUIT_NAMES,
    face,
    read_card,
)
from referee.games.wording import quoted
from referee.text import count

BIDS = [str(tricks) for tricks in range(18)]
ShownHand = tuple[str | None, ...]  # None is a card's back
_FACES: dict[str | None, Face] = {card: face(card) for card in DECK}


class OhWellState(State):
    _legal: list[str]
    _trick: list[str]
    _leader: int
    _last_deal: tuple[str, list[int | None], list[int]]  # its trump card, bids and tricks

    def __init__(self, players: int, luck: Luck, rules: Rules) -> None:
        super().__init__(players)
        self._luck = luck
        self._target: int = rules["target"]
        self._must_trump: bool = rules["must_trump"]
        self._hook: bool = rules["hook"]
        self._hand_sizes: list[int] | None = rules["hand_sizes"]
        self._scores = [0] * players
        self._misses: list[list[int]] = []  # by deal, then seat: tricks less the bid
        self._parts: list[Part] = []
        self._first_move = 0  # of this deal
        self._last_trick: list[str] = []
        self._last_leader = self._last_winner = 0
        self._deal = 0
        self._start_deal(luck.below(players, "dealer"))

    def legal(self) -> list[str]:
        return self._legal

    def view(self, seat: int) -> View:
        return {
            "seat": seat,
            "phase": self._phase,
            "deal": self._deal,
            "dealer": self._dealer,
            "hand": self._hands[seat],
            "trump_card": self._trump_card,
            "trump": self._trump,
            "bids": self._bids,
            "tricks": self._tricks,
            "scores": self._scores,
            "leader": self._leader,
            "trick": self._trick,
        }

    def apply(self, move: str) -> None:
        seat = self.to_move
        if seat is None or move not in self._legal:
            raise IllegalMove(f"It {self.explain(str(move))}.")
        if self._phase == "bid":
            self._bid(seat, int(move))
            return
        self.events.append({"type": "play", "seat": seat, "card": move})
        hand = self._hands[seat] = self._hands[seat].copy()
        hand.remove(move)
        suits = self._suits[seat]
        suit = suits[move[1]] = suits[move[1]].copy()
        suit.remove(move)
        trick = self._trick = [*self._trick, move]
        seat = (seat + 1) % self.players
        if seat == self._leader:
            self._finish_trick()
            return
        self.to_move = seat
        self._legal = self._suits[seat][trick[0][1]] or self._playable(seat)

    def result(self) -> Result:
        return Result(self._scores.copy(), places_by(self._scores))

    def copy(self) -> Self:
        twin = self._shallow_copy()
        twin._hands = self._hands.copy()
        twin._suits = [suits.copy() for suits in self._suits]
        return twin

    def _start_deal(self, dealer: int) -> None:
        players = self.players
        self._deal += 1
        full_hand = len(DECK) // players
        self._size = self._hand_sizes[self._deal - 1] if self._hand_sizes else full_hand
        dealt = self._size * players
        deck = self._luck.shuffled(DECK, f"deal {self._deal}")
        # One card at a time from the dealer's left, so the last falls to the dealer.
        hands = [
            sorted(deck[(seat - dealer - 1) % players : dealt : players], key=ORDER.__getitem__)
            for seat in range(players)
        ]
        self._open_bidding(dealer, deck[dealt - 1 if self._size == full_hand else dealt], hands)

    def _open_bidding(self, dealer: int, trump_card: str, hands: list[list[str]]) -> None:
        players = self.players
        self._dealer = dealer
        self._trump_card = trump_card
        self._trump = trump_card[1]
        self._hold(hands.copy())
        self._phase = "bid"
        self._bids: list[int | None] = [None] * players
        self._tricks = [0] * players
        self._trick = []
        self.to_move = self._leader = (dealer + 1) % players
        self._legal = BIDS[: self._size + 1]
        self.tell_privately(*self._deal_events(hands))

    def _hold(self, hands: list[list[str]]) -> None:
        self._hands = hands
        self._suits = [_by_suit(hand) for hand in hands]

    def _deal_events(self, hands: list[list[str]]) -> tuple[Event, list[Event]]:
        shown = {"type": "deal", "deal": self._deal, "dealer": self._dealer, "trump_card": self._trump_card}
        return {**shown, "hands": hands}, [{**shown, "hand": hand} for hand in hands]

    def _playable(self, seat: int) -> list[str]:
        suits, hand = self._suits[seat], self._hands[seat]
        if not self._trick:
            return hand
        return suits[self._trick[0][1]] or (self._must_trump and suits[self._trump]) or hand

    def _bid(self, seat: int, bid: int) -> None:
        self.events.append({"type": "bid", "seat": seat, "bid": bid})
        self._bids = self._bids.copy()
        self._bids[seat] = bid
        self._last_trick = []
        self.to_move = (seat + 1) % self.players
        if seat == self._dealer:
            self._phase = "play"
            self._legal = self._hands[self._leader]
        elif self._hook and self.to_move == self._dealer:
            barred = str(self._size - sum(bid or 0 for bid in self._bids))
            self._legal = [move for move in self._legal if move != barred]

    def _finish_trick(self) -> None:
        trick = self._last_trick = self._trick
        best = max(trick, key=STRENGTH[self._trump][trick[0][1]].__getitem__)
        self._last_leader = self._leader
        winner = (self._leader + trick.index(best)) % self.players
        self.to_move = self._leader = self._last_winner = winner
        self.events.append({"type": "trick", "seat": winner})
        self._tricks = self._tricks.copy()
        self._tricks[winner] += 1
        self._trick = []
        self._legal = self._hands[winner]
        if not self._legal:
            self._finish_deal()

    def _finish_deal(self) -> None:
        bids, tricks = self._bids, self._tricks
        self._last_deal = self._trump_card, bids, tricks
        misses = [taken - (bid or 0) for taken, bid in zip(tricks, bids, strict=True)]
        self._misses = [*self._misses, misses]
        points = [taken + (0 if miss else EXACT_BONUS) for taken, miss in zip(tricks, misses, strict=True)]
        self._parts = [*self._parts, Part(self._first_move, points)]
        self._first_move += self.players * (1 + self._size)
        scores = self._scores = [total + gain for total, gain in zip(self._scores, points, strict=True)]
        self.events.append(
            {"type": "score", "bids": bids, "tricks": tricks, "points": points, "scores": scores}
        )
        if self._hand_sizes:
            over = self._deal == len(self._hand_sizes)
        else:
            over = max(scores) >= self._target and scores.count(max(scores)) == 1
        if over:
            self.to_move = None
        else:
            self._start_deal((self._dealer + 1) % self.players)

    def quick_move(self, random: Random) -> str:
        legal, seat = self._legal, self.to_move or 0
        if len(legal) == 1:
            return legal[0]
        if self._phase == "bid":
            return quick_play.bid(legal, self._hands[seat], self._trump, self.players)
        # Once over its bid, a seat still gets a point for each trick.
        wants_trick = self._tricks[seat] != self._bids[seat]
        return quick_play.card(legal, self._trick, self._trump, self.players, wants_trick)

    def explain(self, move: str) -> str:
        if self.to_move is None:
            return f"played {quoted(move)} after the end of the match"
        if self._phase == "bid":
            return self._explain_bid(move)
        hand = self._hands[self.to_move]
        if move not in ORDER:
            card = read_card(move[:40])
            cure = f"write {card}" if card else "a card is a rank and a suit, such as TD"
            return f"played {quoted(move)}, which is not a card ({cure})"
        if move not in hand:
            return f"played {move}, which it does not hold (holds {' '.join(hand)})"
        if move in self._legal:
            return f"played {move}, which is legal"
        led, holding = self._trick[0][1], " ".join(self._legal)
        if self._legal[0][1] == led:
            return f"played {move} but must follow {SUIT_NAMES[led]} (holds {holding})"
        return f"played {move} but has no {SUIT_NAMES[led]}, so must play a trump (holds {holding})"

    def _explain_bid(self, move: str) -> str:
        if move in self._legal:
            return f"bid {move}, which is legal"
        if move in BIDS[: self._size + 1]:
            return f"bid {move} but the dealer may not make the bids add up to {self._size} (the hook rule)"
        if move in ORDER:
            return f"played {move} but must bid first, from 0 to {self._size}"
        return f"bid {move if move in BIDS else quoted(move)} but a bid is a number from 0 to {self._size}"

    def read_move(self, typed: str) -> str:
        typed = typed.strip()
        number = typed.lower().removeprefix("bid").strip()
        if self._phase == "bid" and number.isdecimal():
            return number.lstrip("0") or "0"
        return read_card(typed) or typed

    def statistics(self) -> list[dict[str, int]]:
        counts = [{"exact bids": 0, "overbids": 0, "underbids": 0} for _ in range(self.players)]
        for misses in self._misses:
            for seat, miss in enumerate(misses):
                counts[seat]["underbids" if miss > 0 else "overbids" if miss else "exact bids"] += 1
        return counts

    def parts(self) -> list[Part]:
        return self._parts

    @hides_only_hands
    def scene(self, seat: int | None = None) -> Scene:
        # A finished trick stays on the table until the next move, or its last card would never be seen.
        shows_last_trick = self._phase == "play" and not self._trick
        hands: list[ShownHand] = list(map(tuple, self._hands))
        if seat is not None:
            hands = [hand if other == seat else (None,) * len(hand) for other, hand in enumerate(hands)]
        seats = self._seats(hands, self._dealer, self._bids, self._tricks, shows_last_trick)
        return Scene(self._caption(), seats, [_trump_pile(self._trump_card)])

    def closing_scene(self) -> Scene | None:
        if self._phase != "bid" or not self._last_trick:
            return None
        trump_card, bids, tricks = self._last_deal
        dealer = (self._dealer - 1) % self.players
        seats = self._seats([()] * self.players, dealer, bids, tricks, shows_last_trick=True)
        caption = f"Deal {self._deal - 1} is over: {SUIT_NAMES[trump_card[1]]} were trumps"
        return Scene(caption, seats, [_trump_pile(trump_card)])

    def _seats(
        self,
        hands: list[ShownHand],
        dealer: int,
        bids: list[int | None],
        tricks: list[int],
        shows_last_trick: bool,
    ) -> list[SeatScene]:
        trick, leader = (
            (self._last_trick, self._last_leader) if shows_last_trick else (self._trick, self._leader)
        )
        in_turn = trick + [None] * (self.players - len(trick))
        played = in_turn[-leader:] + in_turn[:-leader]
        tags: list[tuple[str, ...]] = [()] * self.players
        tags[dealer] = ("dealer",)
        if trick and shows_last_trick:
            tags[self._last_winner] += ("took the last trick",)
        return list(map(_seat_scene, hands, played, bids, tricks, self._scores, tags))

    def _caption(self) -> str:
        if self.to_move is None:
            return f"The match is over after {count(self._deal, 'deal')}"
        deal = f"Deal {self._deal}" + (f" of {len(self._hand_sizes)}" if self._hand_sizes else "")
        stage = "bidding" if self._phase == "bid" else f"trick {sum(self._tricks) + 1} of {self._size}"
        return f"{deal}, {stage}: {SUIT_NAMES[self._trump]} are trumps"


@functools.cache
def _trump_pile(card: str) -> Pile:
    return Pile("trumps", face(card))


@functools.lru_cache(maxsize=64)  # a move leaves most seats as they were
def _seat_scene(
    hand: ShownHand, played: str | None, bid: int | None, tricks: int, score: int, tags: tuple[str, ...]
) -> SeatScene:
    figures = {"bid": "-" if bid is None else BIDS[bid], "tricks": BIDS[tricks], "score": f"{score}"}
    return SeatScene([*map(_FACES.get, hand)], figures, [*tags], _FACES.get(played))


def _by_suit(hand: list[str]) -> dict[str, list[str]]:
    suits: dict[str, list[str]] = {"C": [], "D": [], "H": [], "S": []}
    for card in hand:
        suits[card[1]].append(card)
    return suits
