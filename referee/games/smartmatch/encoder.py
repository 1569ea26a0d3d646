"""SmartMatch as numbers. Blocks that go by seat begin with the encoder's own, and go to its left."""

from collections.abc import Iterable, Iterator

from referee.games.interface import Encoder, Entry, Event, View
from referee.games.smartmatch.advice import ACTIONS
from referee.games.smartmatch.cards import Deck
from referee.games.smartmatch.state import MOST_DRAWS

PHASES = ("play", "extra", "catch")


class SmartMatchEncoder(Encoder):
    def __init__(self, players: int, seat: int, deck: Deck) -> None:
        cards = len(deck.cards)
        sizes = {
            "hand": cards,
            "top": cards,
            "pile": cards,
            "color": len(deck.colors),
            "phase": len(PHASES),
            "drawn": MOST_DRAWS + 1,
            "clockwise": 1,
            "stock": 1,
            "counts": players,
            "out": players,
            "target": players,
        }
        super().__init__([*deck.meanings, *ACTIONS], sizes)
        self._places = [(other - seat) % players for other in range(players)]
        self._deck = deck
        self._pile: list[str] = []

    def observe(self, events: Iterable[Event]) -> None:
        for event in events:
            if event["type"] == "deal":
                self._pile = [event["top"]]
            elif event["type"] == "play":
                self._pile.append(event["card"])
            elif event["type"] == "reshuffle":
                del self._pile[:-1]

    def entries(self, view: View) -> Iterator[Entry]:
        order, places = self._deck.order, self._places
        yield from (("hand", order[card], 1) for card in view["hand"])
        yield "top", order[view["top"]], 1
        yield from (("pile", order[card], 1) for card in self._pile)
        yield "color", self._deck.colors.index(view["color"]), 1
        yield "phase", PHASES.index(view["phase"]), 1
        yield "drawn", view["drawn"], 1
        yield "clockwise", 0, view["direction"] == 1
        yield "stock", 0, view["stock"] / len(order)
        yield from (("counts", places[seat], held / len(order)) for seat, held in enumerate(view["counts"]))
        yield from (("out", places[seat], 1) for seat in view["out"])
        if view["target"] is not None:
            yield "target", places[view["target"]], 1
