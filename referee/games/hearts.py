"""Hearts, by the common American rules: take no hearts and not the queen of spades, or take them all.

Four players pass three cards each, and whoever then holds the two of clubs leads it. There are no
trumps. The match ends after a deal that leaves someone with 100 points or more, and the lowest wins.
"""

from collections.abc import Iterator, Sequence
from itertools import chain, groupby
from random import Random
from typing import Any, ClassVar

from referee.games import tracking
from referee.games.interface import Attempt, Entry, Event, Rule, Situation, View
from referee.games.luck import Luck
from referee.games.tricks import (
    DECK,
    RANK,
    TrickEncoder,
    TrickGame,
    TrickState,
    TrickTracker,
    in_order,
    of_suit,
)
from referee.games.tricks.cards import ORDER
from referee.games.wording import flow, whole_number
from referee.text import count

PLAYERS, PASSED, MOON = 4, 3, 26
PENALTIES = dict.fromkeys(of_suit(DECK, "H"), 1) | {"QS": 13}
PASSES = {"left": 1, "right": 3, "across": 2, "none": 0}  # in turn, each with its steps to the left
# How glad a player is to be rid of a card. Low spades guard against the queen.
_RISK = {card: RANK[card] + {"H": 1.5, "S": -4}.get(card[1], 0) for card in DECK} | {
    "KS": 20,
    "AS": 21,
    "QS": 22,
}


def riskiest(hand: list[str], number: int) -> list[str]:
    return sorted(hand, key=_RISK.__getitem__, reverse=True)[:number]


class HeartsState(TrickState):
    replaced = frozenset({"passing", "passed", "received"})

    def begin(self) -> None:
        self.passing = list(PASSES)[(self.deal - 1) % len(PASSES)]
        self.passed: list[list[str]] = [[]] * PLAYERS
        self.received: list[list[str]] = [[]] * PLAYERS
        self.leader = None
        if PASSES[self.passing]:
            self.ask("pass", 0, self.hands[0])
        else:
            self.lead_the_two()

    def receiver(self, seat: int) -> int:
        return (seat + PASSES[self.passing]) % PLAYERS

    def tell_answer(self, seat: int, move: str) -> None:
        self.tell_privately(*pass_events(seat, move))

    def answer(self, seat: int, move: str) -> None:
        self.hands[seat] = [card for card in self.hands[seat] if card != move]
        self.passed = self.passed.copy()
        self.passed[seat] = [*self.passed[seat], move]
        seat += len(self.passed[seat]) == PASSED
        if seat < PLAYERS:
            self.ask("pass", seat, self.hands[seat])
            return
        self.tell_privately(*self.exchange())
        self.hands = [in_order(hand + new) for hand, new in zip(self.hands, self.received, strict=True)]
        self.lead_the_two()

    def exchange(self) -> tuple[Event, list[Event]]:
        """Fill `received`. Gives the open event, and what each seat sees of it."""
        self.received = [in_order(self.passed[seat - PASSES[self.passing]]) for seat in range(PLAYERS)]
        seen_as = [{"type": "receive", "cards": cards} for cards in self.received]
        return {"type": "receive", "received": self.received}, seen_as

    def lead_the_two(self) -> None:
        self.lead(next((seat for seat, hand in enumerate(self.hands) if "2C" in hand), 0))

    def playable(self, hand: list[str]) -> list[str]:
        if not any(self.tricks):
            return ([card for card in hand if card not in PENALTIES] or hand) if self.trick else hand[:1]
        if self.trick or self.hearts_broken():
            return hand
        return [card for card in hand if card[1] != "H"] or hand

    def hearts_broken(self) -> bool:
        return not PENALTIES.keys().isdisjoint(chain(self.trick, *self.won))

    def why_not(self, card: str) -> str:
        if any(self.tricks):
            return "may not lead a heart until a heart or QS has been played"
        return "may not play a heart or QS on the first trick" if self.trick else "must lead the lowest club"

    def taken(self) -> list[int]:
        return [sum([PENALTIES[card] for card in cards if card in PENALTIES]) for cards in self.won]

    def points(self) -> list[int]:
        taken = self.taken()
        return [MOON - points for points in taken] if MOON in taken else taken

    def tally(self) -> dict[str, list[Any]]:
        return {"taken": self.taken()}

    def shown(self) -> dict[str, Any]:
        return {"passing": self.passing}

    def view(self, seat: int) -> View:
        view = super().view(seat)
        del view["trump"]
        own = {"passed": self.passed[seat], "received": self.received[seat]}
        return view | own | {"hearts_broken": self.hearts_broken()}

    def caption(self) -> str:
        if self.phase == "pass":
            return f"Deal {self.deal}: pass three cards {self.passing}"
        return super().caption() + (": hearts are broken" if self.hearts_broken() else "")

    def move_hint(self) -> str | None:
        to_go = PASSED - len(self.passed[self.to_move or 0])
        return f"Pass one card at a time: {to_go} to go." if self.phase == "pass" else None

    def quick_move(self, random: Random) -> str:
        return riskiest(self.legal(), 1)[0] if self.phase == "pass" else super().quick_move(random)

    def quick_card(self, legal: list[str], best: str | None, random: Random) -> str:
        """Lead low, duck as high as possible, and throw away the riskiest card."""
        trick = self.trick
        if best is None:
            return min(legal, key=_RISK.__getitem__)
        if legal[0][1] != trick[0][1]:
            return max(legal, key=_RISK.__getitem__)
        if losers := [card for card in legal if RANK[card] < RANK[best]]:
            return "QS" if "QS" in losers else losers[-1]
        others = [card for card in legal if card != "QS"]
        return others[-1] if len(trick) == PLAYERS - 1 or not any(self.tricks) else others[0]

    def statistics(self) -> list[dict[str, int]]:
        deals = [event["taken"] for event in self.events if event["type"] == "score"]
        return [{"clean deals": taken.count(0), "moons": taken.count(MOON)} for taken in by_seat(deals)]


def by_seat(deals: list[list[int]]) -> list[list[int]]:
    return [[deal[seat] for deal in deals] for seat in range(PLAYERS)]


def pass_events(seat: int, card: str) -> tuple[Event, list[Event]]:
    seen_as: list[Event] = [{"type": "pass", "seat": seat}] * PLAYERS
    seen_as[seat] = {"type": "pass", "seat": seat, "card": card}
    return seen_as[seat], seen_as


class HeartsTracker(TrickTracker):
    """It also knows where the cards that it passed are. It makes up the passes that it did not see."""

    shadow: HeartsState

    def see(self, event: Event) -> None:
        shadow = self.shadow
        if event["type"] == "deal":
            self._passes: list[int] = []  # indices into the events
        if event["type"] == "pass":
            tracking.check_mover(shadow, event["seat"])
            self._passes.append(len(shadow.events))
            shadow.apply(event.get("card") or shadow.legal()[0])
        elif event["type"] == "receive":
            for card in shadow.passed[self.seat]:
                self.place(card, shadow.receiver(self.seat))
            for card in event["cards"]:
                self.place(card, self.seat)
            shadow.passed = shadow.passed.copy()
            shadow.passed[self.seat - PASSES[shadow.passing]] = list(event["cards"])
            shadow.hands = self.any_hands()
            shadow.lead_the_two()
        else:
            super().see(event)

    def retell(self, state: TrickState, hands: list[list[str]]) -> None:
        assert isinstance(state, HeartsState)
        is_passing = state.phase == "pass"
        state.passed = state.passed.copy()
        for seat, cards in enumerate(state.passed):
            holder = seat if is_passing else state.receiver(seat)
            if self.seat not in (seat, holder):
                state.passed[seat] = riskiest(hands[holder], len(cards))
        for number, index in enumerate(self._passes):
            seat = number // PASSED
            state._retell(index, *pass_events(seat, state.passed[seat][number % PASSED]))
        if is_passing:
            state.hands = [
                in_order({*hand} - {*gone}) for hand, gone in zip(hands, state.passed, strict=True)
            ]
            state.ask("pass", state.to_move or 0, state.hands[state.to_move or 0])
        elif self._passes:
            state._retell(self._passes[-1] + 1, *state.exchange())
            seats = zip(hands, state.received, state.passed, strict=True)
            hands = [in_order({*hand, *passed} - {*received}) for hand, received, passed in seats]
        super().retell(state, hands)


class HeartsEncoder(TrickEncoder):
    def entries(self, view: View) -> Iterator[Entry]:
        yield from super().entries(view)
        yield "phase", 0, view["phase"] == "pass"
        yield "passing", list(PASSES).index(view["passing"]), 1
        yield "hearts_broken", 0, view["hearts_broken"]
        yield from ((block, ORDER[card], 1) for block in ("passed", "received") for card in view[block])
        yield from (("taken", place, view["taken"][seat] / MOON) for seat, place in enumerate(self.places))


class Hearts(TrickGame):
    name = "hearts"
    title = "Hearts"
    summary = "Take no hearts and not the queen of spades, or take them all. The lowest score wins."
    min_players = max_players = PLAYERS
    lowest_wins = True
    state = HeartsState
    house_rules = (Rule("target", "100", "points that end the match", whole_number(1, 10_000)),)
    outcomes: ClassVar = {"clean": "scores nothing", "few": "scores 1 to 12", "many": "scores 13 or more"}

    def how_to_play(self) -> list[str]:
        return [
            "Pass three cards: left, right, across, and none in every fourth deal. Then 2C is led.",
            "Follow suit if you can. The highest card of the suit led takes the trick.",
            "Play no heart or QS on the first trick. Lead no heart until a heart or QS has been played.",
            "Each heart costs 1 point, and QS 13. Take all 26, and the others get 26 each instead.",
            f"The match is {self.match_phrase()}, and the lowest total wins.",
        ]

    def deal_range(self, players: int) -> tuple[int, int]:
        return 0, MOON

    def margin(self, players: int) -> float:
        return min(2.0, super().margin(players))

    def tracker(self, players: int, seat: int) -> HeartsTracker:
        self.check_players(players)
        return HeartsTracker(self.start(players, Luck("")), seat)

    def encoder(self, players: int, seat: int) -> HeartsEncoder:
        blocks = {"phase": 1, "passing": len(PASSES), "passed": len(DECK), "received": len(DECK)}
        blocks |= {"hearts_broken": 1, "leader": players, "taken": players}
        return HeartsEncoder(players, seat, self.score_range(players) or (0, 1), blocks)

    def attempts(self, events: Sequence[Event]) -> Iterator[Attempt]:
        for deal, score, seat in self.finished_deals(events):
            points, hand = score["points"][seat], deal["hands"][seat]
            spades, hearts = (len(of_suit(hand, suit)) for suit in "SH")
            situations = [
                Situation("spades dealt", spades, f"When it is dealt {count(spades, 'spade')}"),
                Situation("hearts dealt", hearts, f"When it is dealt {count(hearts, 'heart')}"),
            ]
            yield Attempt(seat, "many" if points > 12 else "few" if points else "clean", situations)

    def describe(self, event: Event, names: Sequence[str]) -> list[str]:
        match event:
            case {"type": "pass", "seat": seat}:
                return [f"{names[seat]} passes {event.get('card', 'a card')}"]
            case {"type": "receive"}:
                return [
                    f"Received  {' '.join(event['cards'])}" if "cards" in event else "The cards change hands"
                ]
            case {"type": "deal", "passing": way}:
                heading, *hands = super().describe(event, names)
                return [f"{heading}, {f'passing {way}' if PASSES[way] else 'no passing'}", *hands]
        return super().describe(event, names)

    def narrate_run(self, run: list[Event], names: Sequence[str]) -> list[str]:
        if run[0]["type"] != "pass":
            return super().narrate_run(run, names)
        seats = groupby(run, key=lambda event: event["seat"])
        parts = [" ".join([names[seat], *(one.get("card", "?") for one in own)]) for seat, own in seats]
        return flow("Passes    ", parts, "  ")

    def score_line(self, score: Event, seat: int) -> str:
        return super().score_line(score, seat) + ("  shoots the moon" if score["taken"][seat] == MOON else "")
