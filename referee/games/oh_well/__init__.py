"""Oh Well (Russian «Ну ладно»): bid how many tricks you will take, then take exactly that many.

Three to seven players share 52 cards equally, and the rest lie unseen. The dealer's last card is
shown to all and names trumps. Everyone bids once, from the dealer's left, and any total is allowed.
A player must follow suit, and failing that must trump. A trick scores 1 and an exact bid 10 more.
The match ends after the first deal that leaves one player alone in front with 100 or more.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar

from referee.games.interface import Attempt, Entry, Event, ReadFile, Rule, RuleError, Rules, Situation, View
from referee.games.oh_well.state import BIDS, EXACT_BONUS, OhWellState
from referee.games.tricks import DECK, SUITS, TrickEncoder, TrickGame, of_suit
from referee.games.tricks.cards import ORDER
from referee.games.wording import whole_number, yes_or_no
from referee.text import count

USUAL_TARGET = 100
MOST_DEALS = 1000
LARGEST_HAND = 17
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh")


def read_hand_sizes(text: str) -> list[int] | None:
    if text.strip().lower() in ("", "none"):
        return None
    words = text.strip().strip("[]").replace(",", " ").split()
    if not 1 <= len(words) <= MOST_DEALS:
        raise ValueError(f"list 1 to {MOST_DEALS} deals")
    try:
        return list(map(whole_number(1, LARGEST_HAND), words))
    except ValueError:
        raise ValueError(f"list hand sizes from 1 to {LARGEST_HAND}, such as 7,6,5,4,3,2,1") from None


class OhWellEncoder(TrickEncoder):
    def entries(self, view: View) -> Iterator[Entry]:
        yield from super().entries(view)
        yield "trump_card", ORDER[view["trump_card"]], 1
        yield "bidding", 0, view["phase"] == "bid"
        yield "dealer", self.places[view["dealer"]], 1
        for place, bid in zip(self.places, view["bids"], strict=True):
            if bid is not None:
                yield "bids", place * self.counts + bid, 1


class OhWell(TrickGame):
    name = "oh-well"
    title = "Oh Well"
    summary = "Bid how many tricks you will take, then take exactly that many."
    min_players = 3
    max_players = 7
    state = OhWellState
    sheet_legend = "tricks/bid, then the total"
    outcomes: ClassVar = {
        "exact": "makes its bid",
        "over": "goes over its bid",
        "under": "falls under its bid",
    }
    house_rules = (
        Rule("target", str(USUAL_TARGET), "points that end the match", whole_number(1, 10_000)),
        Rule("must_trump", "true", "false: a player who cannot follow suit may play any card", yes_or_no),
        Rule("hook", "false", "true: the dealer may not make the bids add up to the hand size", yes_or_no),
        Rule(
            "hand_sizes",
            "none",
            "such as 7,6,5,4,3,2,1: play exactly these deals, with no target",
            read_hand_sizes,
        ),
    )

    @classmethod
    def read_rules(cls, given: Mapping[str, str], read_file: ReadFile) -> Rules:
        rules = super().read_rules(given, read_file)
        if rules["hand_sizes"] and rules["target"] != USUAL_TARGET:
            raise RuleError(
                "hand_sizes fixes the deals, so target would have no effect. Give one of the two."
            )
        return rules

    def check_players(self, players: int) -> None:
        super().check_players(players)
        full_hand = len(DECK) // players
        largest = max(self.rules["hand_sizes"] or [0])
        if largest > full_hand:
            raise RuleError(
                f"hand_sizes asks for {largest} cards each, but {players} players can hold at most "
                f"{full_hand}. Use smaller hands or a smaller table."
            )

    @property
    def target(self) -> int | None:
        return None if self.rules["hand_sizes"] else super().target

    def match_phrase(self) -> str:
        return super().match_phrase() or f"played over {count(len(self.rules['hand_sizes']), 'deal')}"

    def how_to_play(self) -> list[str]:
        hook = " The dealer may not make the bids add up to the hand size." if self.rules["hook"] else ""
        void = "you must play a trump if you hold one" if self.rules["must_trump"] else "play any card"
        return [
            f"The turned card's suit is trumps. Each player bids once, from the dealer's left.{hook}",
            f"Follow suit. If you cannot, {void}.",
            "The highest trump takes the trick, or else the highest card of the suit led.",
            f"A trick scores 1, and taking exactly your bid {EXACT_BONUS} more.",
            f"A match is {self.match_phrase()}.",
        ]

    def score_range(self, players: int) -> tuple[int, int]:
        if sizes := self.rules["hand_sizes"]:
            return 0, sum(sizes) + EXACT_BONUS * len(sizes)
        # A perfect deal from one point short. Only deals that break a tie at the top go beyond it.
        return 0, self.rules["target"] - 1 + len(DECK) // players + EXACT_BONUS

    def margin(self, players: int) -> float:
        return min(1.0, super().margin(players))

    def part_lead_range(self, players: int) -> tuple[float, float]:
        size = max(self.rules["hand_sizes"] or [len(DECK) // players])
        # The others share every trick and all bid exactly; or this seat takes them all, as only it bid.
        return -(size / (players - 1) + EXACT_BONUS), size + EXACT_BONUS

    def encoder(self, players: int, seat: int) -> OhWellEncoder:
        counts = len(DECK) // players + 1
        blocks = {"trump": len(SUITS), "trump_card": len(DECK), "bidding": 1, "dealer": players}
        blocks |= {"leader": players, "bids": players * counts, "tricks": players * counts}
        return OhWellEncoder(players, seat, self.score_range(players), blocks, BIDS[:counts])

    def attempts(self, events: Sequence[Event]) -> Iterator[Attempt]:
        for deal, score, seat in self.finished_deals(events):
            bid, tricks = score["bids"][seat], score["tricks"][seat]
            trumps = len(of_suit(deal["hands"][seat], deal["trump_card"][1]))
            earlier = (seat - deal["dealer"] - 1) % len(deal["hands"])
            situations = [
                Situation("bid", bid, f"After a bid of {bid}"),
                Situation("trumps held", trumps, f"With {count(trumps, 'trump')}"),
                Situation("bidding position", earlier + 1, f"When it bids {_ORDINALS[earlier]}"),
            ]
            yield Attempt(seat, "over" if tricks > bid else "under" if tricks < bid else "exact", situations)

    def score_line(self, score: Event, seat: int) -> str:
        bid, tricks, points, total = (score[key][seat] for key in ("bids", "tricks", "points", "scores"))
        return (
            f"bid {bid:>2}, took {tricks:>2}: {points:>+3} = {total:>3}{'  exact' if bid == tricks else ''}"
        )

    def sheet_cell(self, score: Event, seat: int) -> str:
        return f"{score['tricks'][seat]}/{score['bids'][seat]} {score['scores'][seat]:>3}"
