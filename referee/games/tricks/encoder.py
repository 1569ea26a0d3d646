"""A trick-taking game as numbers. Blocks that go by seat begin with the encoder's own, and go to its left."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from referee.games.interface import Encoder, Entry, Event, View
from referee.games.tricks.cards import DECK, ORDER, SUITS


class TrickEncoder(Encoder):
    """The hand, then a game's own `blocks`, then what every such game has. `answers` follow the cards."""

    def __init__(
        self,
        players: int,
        seat: int,
        score_range: tuple[int, int],
        blocks: Mapping[str, int],
        answers: Sequence[str] = (),
    ) -> None:
        cards = players * len(DECK)
        common = {
            "scores": players,
            "trick": cards,
            "played": cards,
            "failed_to_follow": players * len(SUITS),
        }
        super().__init__([*DECK, *answers], {"hand": len(DECK), **blocks, **common})
        self.places = [(other - seat) % players for other in range(players)]
        self.counts = len(DECK) // players + 1  # the numbers of tricks that a seat can have
        self._score_range = score_range
        self._remembered: list[Entry] = []
        self._led = ""

    def observe(self, events: Iterable[Event]) -> None:
        for event in events:
            if event["type"] == "deal":
                self._remembered = []
            elif event["type"] == "trick":
                self._led = ""
            elif event["type"] == "play":
                place, card = self.places[event["seat"]], event["card"]
                self._remembered.append(("played", place * len(DECK) + ORDER[card], 1))
                self._led = self._led or card[1]
                if card[1] != self._led:
                    index = place * len(SUITS) + SUITS.index(self._led)
                    self._remembered.append(("failed_to_follow", index, 1))

    def entries(self, view: View) -> Iterator[Entry]:
        """It also fills the blocks `trump`, `leader` and `tricks`, if the game has them."""
        places, (low, high) = self.places, self._score_range
        yield from self._remembered
        yield from (("hand", ORDER[card], 1) for card in view["hand"])
        if "trump" in self.blocks and view["trump"]:
            yield "trump", SUITS.index(view["trump"]), 1
        if "leader" in self.blocks and view["leader"] is not None:
            yield "leader", places[view["leader"]], 1
        for seat, place in enumerate(places):
            if "tricks" in self.blocks:
                yield "tricks", place * self.counts + view["tricks"][seat], 1
            yield "scores", place, max(0, min(1, (view["scores"][seat] - low) / (high - low)))
        for seat, card in enumerate(view["trick"], view["leader"] or 0):
            yield "trick", places[seat % len(places)] * len(DECK) + ORDER[card], 1
