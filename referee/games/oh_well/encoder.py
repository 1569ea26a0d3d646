"""Oh Well as numbers. Blocks that go by seat begin with the encoder's own, and go to its left."""

from collections.abc import Iterable, Iterator

from referee.games.encoding import Encoder, Entry
from referee.games.interface import Event, View
from referee.games.oh_well.cards import DECK, ORDER, SUITS
from referee.games.oh_well.state import BIDS


class OhWellEncoder(Encoder):
    def __init__(self, players: int, seat: int, top_score: int) -> None:
        cards, counts = len(DECK), len(DECK) // players + 1
        sizes = {
            "hand": cards,
            "trump": len(SUITS),
            "trump_card": cards,
            "bidding": 1,
            "dealer": players,
            "leader": players,
            "bids": players * counts,
            "tricks": players * counts,
            "scores": players,
            "trick": players * cards,
            "played": players * cards,
            "failed_to_follow": players * len(SUITS),
        }
        super().__init__([*DECK, *BIDS[:counts]], sizes)
        self._places = [(other - seat) % players for other in range(players)]
        self._counts, self._top_score = counts, top_score
        self._remembered: list[Entry] = []
        self._led = ""

    def observe(self, events: Iterable[Event]) -> None:
        for event in events:
            if event["type"] == "deal":
                self._remembered = []
            elif event["type"] == "trick":
                self._led = ""
            elif event["type"] == "play":
                place, card = self._places[event["seat"]], event["card"]
                self._remembered.append(("played", place * len(DECK) + ORDER[card], 1))
                self._led = self._led or card[1]
                if card[1] != self._led:
                    index = place * len(SUITS) + SUITS.index(self._led)
                    self._remembered.append(("failed_to_follow", index, 1))

    def entries(self, view: View) -> Iterator[Entry]:
        places = self._places
        yield from self._remembered
        yield from (("hand", ORDER[card], 1) for card in view["hand"])
        yield "trump", SUITS.index(view["trump"]), 1
        yield "trump_card", ORDER[view["trump_card"]], 1
        yield "bidding", 0, view["phase"] == "bid"
        yield "dealer", places[view["dealer"]], 1
        yield "leader", places[view["leader"]], 1
        for seat, place in enumerate(places):
            if view["bids"][seat] is not None:
                yield "bids", place * self._counts + view["bids"][seat], 1
            yield "tricks", place * self._counts + view["tricks"][seat], 1
            yield "scores", place, min(1, view["scores"][seat] / self._top_score)
        for seat, card in enumerate(view["trick"], view["leader"]):
            yield "trick", places[seat % len(places)] * len(DECK) + ORDER[card], 1
