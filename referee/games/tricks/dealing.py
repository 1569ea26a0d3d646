"""Dealing the unseen cards so that no seat gets a suit it is void in, with every such deal equally likely.

Dealing card by card among the seats with room is biased, and shuffling until a deal fits can take
thousands of tries. So this counts the deals that follow from each way to split a hand among the suits,
and draws the splits by those counts.
"""

from bisect import bisect
from collections.abc import Iterator, Sequence, Set
from math import comb
from random import Random

from referee.games.tracking import NO_FIT, shuffled
from referee.games.tricks.cards import SUITS, by_suit

Counts = tuple[int, ...]  # cards, by suit


class Dealer:
    """`needs` and `voids` are by seat. Cards that no seat needs are set aside."""

    def __init__(self, cards: Sequence[str], needs: Sequence[int], voids: Sequence[Set[str]]) -> None:
        self._suits = list(by_suit(cards).values())
        self._cards, self._needs = cards, needs
        # Seats with the same voids are dealt as one hand, which is then cut.
        by_voids: dict[tuple[bool, ...], list[int]] = {}
        for seat, void in enumerate(voids):
            if needs[seat]:
                barred = (suit in void and bool(held) for suit, held in zip(SUITS, self._suits, strict=True))
                by_voids.setdefault(tuple(barred), []).append(seat)
        self._free_seats = by_voids.pop((False,) * len(SUITS), [])
        self._groups = sorted(by_voids.items(), key=lambda group: -sum(group[0]))
        self._tables: dict[tuple[int, Counts], tuple[list[int], list[Counts]]] = {}
        self._all = tuple(map(len, self._suits))
        if sum(needs) > len(cards) or not self._count(0, self._all):
            raise ValueError(NO_FIT)

    def deal(self, random: Random) -> list[list[str]]:
        """By seat, and last the cards set aside."""
        hands: list[list[str]] = [[] for _ in self._needs]
        rest = self._cards
        if self._groups:
            suits, left = [shuffled(suit, random) for suit in self._suits], self._all
            for index, (_, seats) in enumerate(self._groups):
                totals, outcomes = self._tables[index, left]
                after = outcomes[bisect(totals, random.randrange(totals[-1]))]
                cards = [card for suit in range(4) for card in suits[suit][after[suit] : left[suit]]]
                self._cut(shuffled(cards, random) if len(seats) > 1 else cards, seats, hands)
                left = after
            rest = [card for suit in range(4) for card in suits[suit][: left[suit]]]
        hands.append(self._cut(shuffled(rest, random), self._free_seats, hands))
        return hands

    def _cut(self, cards: list[str], seats: list[int], hands: list[list[str]]) -> list[str]:
        for seat in seats:
            hands[seat], cards = cards[: self._needs[seat]], cards[self._needs[seat] :]
        return cards

    def _count(self, index: int, left: Counts) -> int:
        """The ways to deal to the groups from `index` on. It keeps their running totals, for `deal`."""
        if index == len(self._groups):
            return 1
        if (index, left) not in self._tables:
            barred, seats = self._groups[index]
            totals, outcomes, total = [], [], 0
            for after, ways in _takings(left, barred, sum(self._needs[seat] for seat in seats)):
                if later := self._count(index + 1, after):
                    total += ways * later
                    totals.append(total)
                    outcomes.append(after)
            self._tables[index, left] = totals, outcomes
        totals = self._tables[index, left][0]
        return totals[-1] if totals else 0


def _takings(left: Counts, barred: Sequence[bool], need: int) -> Iterator[tuple[Counts, int]]:
    """For each split of `need` cards among the suits: what is left after it, and the ways to choose them."""
    clubs, diamonds, hearts, spades = (0 if bar else cards for cards, bar in zip(left, barred, strict=True))
    for c in range(max(0, need - diamonds - hearts - spades), min(clubs, need) + 1):
        for d in range(max(0, need - c - hearts - spades), min(diamonds, need - c) + 1):
            ways = comb(clubs, c) * comb(diamonds, d)
            for h in range(max(0, need - c - d - spades), min(hearts, need - c - d) + 1):
                s = need - c - d - h
                after = (left[0] - c, left[1] - d, left[2] - h, left[3] - s)
                yield after, ways * comb(hearts, h) * comb(spades, s)
