"""One game of SmartMatch.

A list that has gone into a view, an event or `legal()` is never changed: a new one takes its place.
So those cost no copying, stay true when kept, and can be shared between copies of the state.
"""

from bisect import insort
from random import Random
from typing import ClassVar, Self

from referee.games.drawing import Pile, Scene, SeatScene, hides_only_hands
from referee.games.interface import Event, IllegalMove, Result, State, View, places_by
from referee.games.luck import Luck
from referee.games.smartmatch import advice
from referee.games.smartmatch.cards import HAND_SIZE, Deck
from referee.games.wording import quoted

MOST_DECISIONS = 2000
MOST_DRAWS = 2
PENALTY = 2


class SmartMatchState(State):
    second_person: ClassVar = {**State.second_person, "has drawn": "you have drawn"}

    def __init__(self, players: int, luck: Luck, deck: Deck, stop_at_first: bool) -> None:
        super().__init__(players)
        self._luck = luck
        self._deck = deck
        self._finishers = 1 if stop_at_first else players - 1
        self._dealer = luck.below(players, "dealer")
        cards = luck.shuffled(deck.cards, "deal")
        dealt = HAND_SIZE * players
        self._hands = [
            sorted(cards[(seat - self._dealer - 1) % players : dealt : players], key=deck.order.__getitem__)
            for seat in range(players)
        ]
        self._stock = cards[dealt:][::-1]  # its top is last
        while (top := self._stock.pop()) in deck.wild:
            self._stock.insert(0, top)
        self._counts = [HAND_SIZE] * players
        self._out: list[int] = []
        self._direction = 1
        self._phase = "play"
        self._target: int | None = None
        self._drawn = self._decisions = self._reshuffles = 0
        self._draws = [0] * players
        self._missed_calls = [0] * players
        self._legal: list[str] = []
        self._turn_up(top)

    def _turn_up(self, top: str) -> None:
        self._pile = [top]
        self._color = top.split("-")[0]
        self._answers = self._deck.answers(top, self._color)
        self.tell_privately(*deal_events(self._dealer, top, self._hands.copy()))
        self._offer((self._dealer + 1) % self.players)

    def legal(self) -> list[str]:
        return self._legal

    def view(self, seat: int) -> View:
        return {
            "seat": seat,
            "phase": self._phase,
            "target": self._target,
            "hand": self._hands[seat],
            "top": self._pile[-1],
            "color": self._color,
            "direction": self._direction,
            "counts": self._counts,
            "stock": len(self._stock),
            "drawn": self._drawn,
            "out": self._out,
        }

    def apply(self, move: str) -> None:
        seat = self.to_move
        if seat is None or move not in self._legal:
            raise IllegalMove(f"It {self.explain(str(move))}.")
        if self._target is not None:
            self._answer_catch(seat, self._target, move == "catch")
        elif move == "draw":
            self._draws[seat] += 1
            self._draw(seat, 1, "turn")
            self._offer(seat, "play", self._drawn + 1)
        elif move == "pass":
            self.events.append({"type": "pass", "seat": seat})
            self._offer(self._after(seat))
        else:
            self._play(seat, move)
        self._decisions += 1
        if self._decisions == MOST_DECISIONS:
            self._finish()

    def result(self) -> Result:
        out = self._out
        places = places_by(
            [
                self.players - out.index(seat) if seat in out else -held
                for seat, held in enumerate(self._counts)
            ]
        )
        return Result([sum(other > place for other in places) for place in places], places)

    def copy(self) -> Self:
        twin = self._shallow_copy()
        twin._hands = self._hands.copy()
        twin._stock = self._stock.copy()
        twin._pile = self._pile.copy()
        twin._draws = self._draws.copy()
        twin._missed_calls = self._missed_calls.copy()
        return twin

    def _after(self, seat: int) -> int:
        """The next seat that is still in."""
        seat = (seat + self._direction) % self.players
        while not self._counts[seat]:
            seat = (seat + self._direction) % self.players
        return seat

    def _offer(self, seat: int, phase: str = "play", drawn: int = 0) -> None:
        """Ask `seat` for a card: by default, at the start of its turn."""
        hand, answers = self._hands[seat], self._answers
        moves = self._deck.moves_to_last_card if len(hand) == 2 else self._deck.moves
        legal: list[str] = []
        for card in hand:
            if card in answers:
                legal += moves[card]
        may_draw = phase == "play" and drawn < MOST_DRAWS and (self._stock or len(self._pile) > 1)
        legal.append("draw" if may_draw else "pass")
        self.to_move = seat
        self._phase = phase
        self._drawn = drawn
        self._legal = legal

    def _hold(self, seat: int, hand: list[str]) -> None:
        self._hands[seat] = hand
        self._counts = self._counts.copy()
        self._counts[seat] = len(hand)

    def _play(self, seat: int, move: str) -> None:
        card, color, called, self._answers = self._deck.meanings[move]
        self.events.append({"type": "play", "seat": seat, "card": card, "color": color, "called": called})
        hand = self._hands[seat].copy()
        hand.remove(card)
        self._hold(seat, hand)
        self._pile.append(card)
        self._color = color
        if not hand:
            self._out = [*self._out, seat]
            self.events.append({"type": "out", "seat": seat})
        if card == "dragon-reverse":
            self._direction = -self._direction
        elif card == "dragon-draw":
            for step in range(1, self.players):
                opponent = (seat + step * self._direction) % self.players
                if self._counts[opponent]:
                    self._draw(opponent, PENALTY, "dragon")
        if len(self._out) == self._finishers:
            self._finish()
        elif len(hand) == 1 and not called:
            self._missed_calls[seat] += 1
            self._phase = "catch"
            self._target = seat
            self.to_move = self._after(seat)
            self._legal = ["catch", "ignore"]
        else:
            self._carry_on(seat)

    def _answer_catch(self, seat: int, target: int, caught: bool) -> None:
        if caught:
            self.events.append({"type": "catch", "seat": target, "by": seat})
            self._draw(target, PENALTY, "caught")
        elif self._after(seat) != target:
            self.to_move = self._after(seat)
            return
        self._target = None
        self._carry_on(target)

    def _carry_on(self, seat: int) -> None:
        """Go on from the card that `seat` played."""
        card = self._pile[-1]
        if card == "dragon-extra" and self._counts[seat]:
            self._offer(seat, "extra", self._drawn)
        elif card == "dragon-skip":
            self._offer(self._after(self._after(seat)))
        else:
            self._offer(self._after(seat))

    def _draw(self, seat: int, wanted: int, reason: str) -> None:
        """A draw that a reshuffle interrupts is told as two, so that the events stay in true order."""
        stock = self._stock
        if not stock:
            self._reshuffle()
        while wanted and stock:
            cards = stock[: -wanted - 1 : -1]
            del stock[-wanted:]
            wanted -= len(cards)
            hand = self._hands[seat].copy()
            for card in cards:
                insort(hand, card, key=self._deck.order.__getitem__)
            self._hold(seat, hand)
            self.tell_privately(*draw_events(self.players, seat, cards, reason))
            if not stock:
                self._reshuffle()

    def _reshuffle(self) -> None:
        if len(self._pile) > 1:
            self._reshuffles += 1
            self._stock += self._luck.shuffled(self._pile[:-1], f"reshuffle {self._reshuffles}")
            del self._pile[:-1]
            self.events.append({"type": "reshuffle", "stock": len(self._stock)})

    def _finish(self) -> None:
        self.to_move = None
        self._legal = []

    def quick_move(self, random: Random) -> str:
        """Call, catch, play whenever possible, stay in the longest colour, and save wild cards."""
        legal, deck = self._legal, self._deck
        if len(legal) <= 2:
            return legal[0]
        colors = [deck.plain_color.get(card) for card in self._hands[self.to_move or 0]]
        best, highest = legal[0], -len(colors) - 1
        for move in legal[:-1]:
            card, color, _, _ = deck.meanings[move]
            merit = colors.count(color) - (len(colors) if card in deck.wild else 0)
            if merit > highest:
                best, highest = move, merit
        return best

    def explain(self, move: str) -> str:
        if self.to_move is None:
            return f"played {quoted(move)} after the end of the match"
        if move in self._legal:
            return f"played {move}, which is legal"
        return advice.explain(move, self.view(self.to_move), self._deck)

    def list_moves(self) -> list[str]:
        return advice.list_moves(self._legal)

    def move_hint(self) -> str | None:
        may_call = any(move.endswith("!") for move in self._legal)
        return "End a move with ! to make the call." if may_call else None

    def move_label(self, move: str) -> str:
        return advice.move_label(move, self._legal)

    def read_move(self, typed: str) -> str:
        return advice.read_move(typed, self._legal, self._deck)

    def statistics(self) -> list[dict[str, int]]:
        seats = zip(self._draws, self._missed_calls, strict=True)
        return [{"draws": draws, "missed calls": missed} for draws, missed in seats]

    @hides_only_hands
    def scene(self, seat: int | None = None) -> Scene:
        seats = []
        for other, hand in enumerate(self._hands):
            tags = ["dealer"] if other == self._dealer else []
            if other in self._out:
                tags.append(f"out {advice.ORDINALS[self._out.index(other)]}")
            elif len(hand) == 1:
                tags.append("last card" if self._has_called(other) else "did not call")
            faces = [self._deck.faces[card] if seat in (None, other) else None for card in hand]
            seats.append(SeatScene(faces, {"cards": str(len(hand))}, tags))
        top = self._pile[-1]
        named = self._color if top in self._deck.wild else None
        pile = Pile(
            "pile", self._deck.faces[top], len(self._pile), named, self._deck.paints.get(named or "", "")
        )
        return Scene(self._caption(), seats, [Pile("stock", None, len(self._stock)), pile])

    def _has_called(self, seat: int) -> bool:
        plays = (event for event in reversed(self.events) if event["type"] == "play")
        return next((play["called"] for play in plays if play["seat"] == seat), False)

    def _caption(self) -> str:
        if len(self._out) == self._finishers:
            return "The game is over"
        if self.to_move is None:
            return f"The game is cut off after {MOST_DECISIONS:,} decisions"
        if self._phase == "catch":
            return "A last card was not called: catch or ignore"
        task = "An extra card" if self._phase == "extra" else "To play"
        way = "clockwise" if self._direction == 1 else "anticlockwise"
        drawn = f"; {self._drawn} drawn" if self._drawn else ""
        return f"{task}: {advice.wanted(self._pile[-1], self._color)}{drawn}; play goes {way}"


def deal_events(dealer: int, top: str, hands: list[list[str]]) -> tuple[Event, list[Event]]:
    """The open event, and what each seat sees of it."""
    shown = {"type": "deal", "dealer": dealer, "top": top}
    return {**shown, "hands": hands}, [{**shown, "hand": hand} for hand in hands]


def draw_events(players: int, seat: int, cards: list[str], reason: str) -> tuple[Event, list[Event]]:
    seen_as: list[Event] = [{"type": "draw", "seat": seat, "count": len(cards), "reason": reason}] * players
    seen_as[seat] = {"type": "draw", "seat": seat, "count": len(cards), "reason": reason, "cards": cards}
    return seen_as[seat], seen_as
