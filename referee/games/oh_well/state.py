"""One match of Oh Well, and the rules of thumb for its play-outs."""

from random import Random
from typing import Any, ClassVar

from referee.games.interface import View
from referee.games.tricks import DECK, RANK, SUIT_NAMES, SUITS, TrickState, of_suit
from referee.games.tricks.cards import ORDER, STRENGTH
from referee.games.wording import quoted

BIDS = [str(tricks) for tricks in range(18)]
EXACT_BONUS = 10
_RANK = RANK.__getitem__
# By trump suit, then card: how precious it is, and its usual share of a trick.
_VALUE = {trump: {card: RANK[card] + 13 * (card[1] == trump) for card in DECK}.__getitem__ for trump in SUITS}
_SHARE = {
    trump: {
        card: 0.35 + 0.9 * (rank / 12) ** 2 if card[1] == trump else 0.85 * (rank / 12) ** 7
        for card, rank in RANK.items()
    }
    for trump in SUITS
}
_MEAN_SHARE = sum(_SHARE["S"].values()) / len(DECK)


class OhWellState(TrickState):
    labels: ClassVar = {"bids": "bid"}
    replaced = frozenset({"bids"})
    trump: str

    def hand_size(self) -> int:
        sizes: list[int] | None = self.rules["hand_sizes"]
        return sizes[self.deal - 1] if sizes else super().hand_size()

    def turn_up(self, dealt: list[str], rest: list[str]) -> str:
        return dealt[-1] if len(rest) < self.players else rest[0]

    def begin(self) -> None:
        self.bids: list[int | None] = [None] * self.players
        self.ask("bid", self.left_of(self.dealer), BIDS[: self.size + 1])

    def answer(self, seat: int, move: str) -> None:
        self.bids = self.bids.copy()
        self.bids[seat] = int(move)
        moves = BIDS[: self.size + 1]
        if self.rules["hook"] and self.left_of(seat) == self.dealer:
            barred = str(self.size - sum(bid or 0 for bid in self.bids))
            moves = [move for move in moves if move != barred]
        if seat == self.dealer:
            self.lead(self.left_of(seat))
        else:
            self.ask("bid", self.left_of(seat), moves)

    def playable(self, hand: list[str]) -> list[str]:
        return (self.trick and self.rules["must_trump"] and of_suit(hand, self.trump)) or hand

    def points(self) -> list[int]:
        return [
            taken + EXACT_BONUS * (taken == bid) for taken, bid in zip(self.tricks, self.bids, strict=True)
        ]

    def is_over(self) -> bool:
        sizes = self.rules["hand_sizes"]
        return self.deal == len(sizes) if sizes else super().is_over()

    def tally(self) -> dict[str, list[Any]]:
        return {"bids": self.bids, "tricks": self.tricks}

    def view(self, seat: int) -> View:
        # The usual view, spelt out: it is made for every decision.
        return {
            "seat": seat,
            "phase": self.phase,
            "deal": self.deal,
            "dealer": self.dealer,
            "hand": self.hands[seat],
            "trump_card": self.trump_card,
            "trump": self.trump,
            "bids": self.bids,
            "tricks": self.tricks,
            "scores": self.scores,
            "leader": self.leader,
            "trick": self.trick,
        }

    def quick_move(self, random: Random) -> str:
        """Bid this hand's part of the strength that the table is likely to hold."""
        if self.phase != "bid":
            return super().quick_move(random)
        legal, hand = self.legal(), self.hands[self.to_move or 0]
        own = sum(map(_SHARE[self.trump].__getitem__, hand))
        tricks = len(hand) * own / (own + _MEAN_SHARE * len(hand) * (self.players - 1))
        nearest = str(round(tricks))
        return nearest if nearest in legal else min(legal, key=lambda move: abs(int(move) - tricks))

    def quick_card(self, legal: list[str], best: str | None, random: Random) -> str:
        """Win the trick if it is wanted, or else get rid of the highest card that loses it."""
        seat, trump = self.to_move or 0, self.trump
        wants_trick = self.tricks[seat] != self.bids[seat]  # once over its bid, a trick is still a point
        if best is None:
            return (
                sorted(legal, key=_RANK, reverse=True)[0]
                if wants_trick
                else sorted(legal, key=_VALUE[trump])[0]
            )
        suit, led = legal[0][1], self.trick[0][1]
        if suit != legal[-1][1]:
            # No card of the suit led, and free to play any. Otherwise `legal` is one suit, rising.
            legal = sorted(legal, key=_VALUE[trump])
        strength = STRENGTH[trump][led]
        to_beat = strength[best]
        if strength[legal[-1]] < to_beat:
            return legal[0] if wants_trick else legal[-1]
        is_last = len(self.trick) == self.players - 1
        if wants_trick and suit == led and not is_last:
            return legal[-1]
        losers = 0
        while strength[legal[losers]] < to_beat:
            losers += 1
        if wants_trick:
            return legal[losers]
        return legal[losers - 1] if losers or is_last else legal[0]

    def why_not(self, card: str) -> str:
        return f"has no {SUIT_NAMES[self.trick[0][1]]}, so must play a trump"

    def explain(self, move: str) -> str:
        if self.phase != "bid":
            return super().explain(move)
        if move in self.legal():
            return f"bid {move}, which is legal"
        if move in BIDS[: self.size + 1]:
            return f"bid {move} but the dealer may not make the bids add up to {self.size} (the hook rule)"
        if move in ORDER:
            return f"played {move} but must bid first, from 0 to {self.size}"
        return f"bid {move if move in BIDS else quoted(move)} but a bid is a number from 0 to {self.size}"

    def statistics(self) -> list[dict[str, int]]:
        counts = [{"exact bids": 0, "overbids": 0, "underbids": 0} for _ in range(self.players)]
        for score in (event for event in self.events if event["type"] == "score"):
            for tally, taken, bid in zip(counts, score["tricks"], score["bids"], strict=True):
                tally["underbids" if taken > bid else "overbids" if taken < bid else "exact bids"] += 1
        return counts

    def caption(self) -> str:
        sizes = self.rules["hand_sizes"]
        caption = super().caption().replace(", bid:", ", bidding:")
        return caption.replace(",", f" of {len(sizes)},") if sizes else caption
