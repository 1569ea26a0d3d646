"""One match of a trick-taking game: deals, questions such as bids, tricks, and points.

A list that has gone into a view, an event or `legal()` is never changed: a new one takes its place.
So those cost no copying, stay true when kept, and can be shared between copies of the state.
"""

import functools
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from copy import deepcopy
from random import Random
from typing import Any, ClassVar, NamedTuple, Self

from referee.games.drawing import Face, Pile, Scene, SeatScene, face, hides_only_hands
from referee.games.interface import Game, IllegalMove, Part, Result, State, View, places_by
from referee.games.luck import Luck
from referee.games.tricks.cards import DECK, ORDER, STRENGTH, SUIT_NAMES, by_suit, in_order, read_card
from referee.games.wording import quoted
from referee.text import count

_FACES: dict[str | None, Face] = {card: face(card) for card in DECK}


class _Table(NamedTuple):
    """All of a scene but the hands."""

    trick: list[str]
    leader: int
    taker: int | None  # of that trick, if it is whole
    dealer: int | None
    trump: str | None
    trump_card: str | None
    tally: dict[str, list[Any]]


class TrickState(State):
    """Only `points` is required. The methods down to `view` are the rules that a game may change."""

    deck: ClassVar[Sequence[str]] = DECK
    follows_suit: ClassVar[bool] = True  # if not, `playable` also decides for a seat that could follow
    labels: ClassVar[Mapping[str, str]] = {}  # a tally's name at the table, where it differs
    # A game's own attributes that it replaces and never changes in place, so that `copy` may share them.
    replaced: ClassVar[frozenset[str]] = frozenset()

    leader: int | None
    trick: list[str]
    tricks: list[int]  # by seat, the number taken in this deal
    won: list[list[str]]  # by seat, their cards
    _last_trick: tuple[list[str], int]  # with its leader
    _suits: list[dict[str, list[str]]]  # the hands again, by suit, once the tricks have begun
    _answers: int  # in this deal

    def __init__(self, game: Game, players: int, luck: Luck) -> None:
        super().__init__(players)
        self.rules, self.sign, self.luck = game.rules, game.sign, luck
        self.scores = [0] * players
        self.deal = self._first_move = 0
        self._parts: list[Part] = []
        self._closed: _Table | None = None  # as the last deal ended
        self._start_deal(luck.below(players, "dealer"))

    def hand_size(self) -> int:
        return len(self.deck) // self.players

    def turn_up(self, dealt: list[str], rest: list[str]) -> str | None:
        """The card that is shown for trumps: the dealer's last, `dealt[-1]`, or one of the rest."""
        return None

    def begin(self) -> None:
        """The hands are dealt. Set `trump`, and then `ask` a question or `lead`."""
        self.lead(self.left_of(self.dealer))

    def answer(self, seat: int, move: str) -> None:
        """Take a legal answer to `ask`, and then `ask` again or `lead`."""
        raise NotImplementedError("a game that calls ask() needs answer()")

    def playable(self, hand: list[str]) -> list[str]:
        """The cards of `hand` that may be played, in order, by a seat that leads or cannot follow suit."""
        return hand

    def strength(self, led: str) -> Mapping[str, int]:
        """By card, when this suit is led. The first of the strongest cards takes the trick."""
        return STRENGTH[self.trump][led]

    @abstractmethod
    def points(self) -> list[int]:
        """By seat, for the deal whose last trick was just taken."""

    def is_over(self) -> bool:
        """After a deal: someone has the rule `target` and one seat leads, or the rule `deals` is reached."""
        target, deals = self.rules.get("target"), self.rules.get("deals")
        if target is None:
            return bool(self.deal >= (deals or 1))
        if deals and self.deal >= deals:
            return True
        return max(self.scores) >= target and self.result().places.count(1) == 1

    def tally(self) -> dict[str, list[Any]]:
        """This deal's public figures by seat, for the view, the table and the `score` event."""
        return {"tricks": self.tricks}

    def shown(self) -> dict[str, Any]:
        """What the `deal` event tells every seat."""
        trumps = {"trump_card": self.trump_card} if self.trump_card else {"trump": self.trump}
        return {"dealer": self.dealer, **trumps}

    def quick_card(self, legal: list[str], best: str | None, random: Random) -> str:
        """A sensible one of two or more cards, from what `to_move` sees. `best` is winning the trick."""
        return random.choice(legal)

    def why_not(self, card: str) -> str:
        """Why `playable` leaves out a card that is held, where following suit is not the reason."""
        return "that card may not be played now"

    def view(self, seat: int) -> View:
        own = {"seat": seat, "phase": self.phase, "deal": self.deal, "hand": self.hands[seat]}
        table = {"trump": self.trump, "scores": self.scores, "leader": self.leader, "trick": self.trick}
        return own | self._told[1] | self.tally() | table

    # What a game's own methods call.

    def left_of(self, seat: int) -> int:
        return (seat + 1) % self.players

    def ask(self, phase: str, seat: int, moves: list[str]) -> None:
        """Before the tricks, have `seat` choose one of `moves`."""
        self.phase, self.to_move, self._legal = phase, seat, moves

    def lead(self, seat: int) -> None:
        """Begin the tricks."""
        self.phase = "play"
        self.to_move = self.leader = seat
        self._offer()

    def tell_answer(self, seat: int, move: str) -> None:
        """Tell every seat, as {"type": "bid", "seat": 0, "bid": 3} in the phase "bid"."""
        is_number = move.isdecimal() and move == str(int(move))
        self.events.append({"type": self.phase, "seat": seat, self.phase: int(move) if is_number else move})

    # The same in every game.

    def legal(self) -> list[str]:
        return self._legal

    def apply(self, move: str) -> None:
        seat = self.to_move
        if seat is None or move not in self._legal:
            raise IllegalMove(f"It {self.explain(str(move))}.")
        if self.phase != "play":
            self._answers += 1
            self.tell_answer(seat, move)
            self.answer(seat, move)
            return
        self.events.append({"type": "play", "seat": seat, "card": move})
        hand = self.hands[seat] = self.hands[seat].copy()
        hand.remove(move)
        suits = self._suits[seat]
        suit = suits[move[1]] = suits[move[1]].copy()
        suit.remove(move)
        self.trick = [*self.trick, move]
        seat = self.to_move = (seat + 1) % self.players
        if seat == self.leader:
            self._finish_trick(seat)
        else:
            self._legal = self._cards(self.hands[seat], self._suits[seat])

    def _offer(self) -> None:
        """Find the legal cards afresh, from `hands`."""
        seat, self._suits = self.to_move or 0, [*map(by_suit, self.hands)]
        self._legal = self._cards(self.hands[seat], self._suits[seat])

    def _cards(self, hand: list[str], suits: dict[str, list[str]]) -> list[str]:
        return (self.trick and self.follows_suit and suits[self.trick[0][1]]) or self.playable(hand)

    def _best(self) -> str | None:
        """The card that is winning the trick."""
        if not self.trick:
            return None
        strength, best = self.strength(self.trick[0][1]), self.trick[0]
        for card in self.trick:
            if strength[card] > strength[best]:
                best = card
        return best

    def _finish_trick(self, leader: int) -> None:
        trick, _ = self._last_trick = self.trick, leader
        seat = self.to_move = self.leader = (leader + trick.index(self._best() or "")) % self.players
        self.events.append({"type": "trick", "seat": seat})
        self.trick, self.tricks, self.won = [], self.tricks.copy(), self.won.copy()
        self.tricks[seat] += 1
        self.won[seat] = self.won[seat] + trick
        if self.hands[seat]:
            self._legal = self.playable(self.hands[seat])
        else:
            self._finish_deal()

    def _start_deal(self, dealer: int) -> None:
        players = self.players
        self.deal += 1
        self.size = self.hand_size()
        deck, dealt = self.luck.shuffled(self.deck, f"deal {self.deal}"), self.size * players
        # One card at a time from the dealer's left, so the last falls to the dealer.
        hands = [in_order(deck[(seat - dealer - 1) % players : dealt : players]) for seat in range(players)]
        self._open_deal(dealer, self.turn_up(deck[:dealt], deck[dealt:]), hands)

    def _open_deal(self, dealer: int, trump_card: str | None, hands: list[list[str]]) -> None:
        self.dealer, self.trump_card, self.hands = dealer, trump_card, hands.copy()
        self.trump = trump_card and trump_card[1]
        self.leader = self.left_of(dealer)
        self.trick, self.tricks, self.won = [], [0] * self.players, [[]] * self.players
        self._last_trick, self._answers, self._suits = ([], 0), 0, []
        index = len(self.events)
        self.tell_privately({}, ())  # holds the deal's place, before any event of `begin`
        self.begin()
        self._told = index, self.shown()
        self._tell_deal(hands)

    def _tell_deal(self, hands: list[list[str]]) -> None:
        shown = {"type": "deal", "deal": self.deal, **self._told[1]}
        self._retell(self._told[0], {**shown, "hands": hands}, [{**shown, "hand": hand} for hand in hands])

    def _finish_deal(self) -> None:
        points = list(self.points())
        self._parts = [*self._parts, Part(self._first_move, points)]
        self._first_move += self._answers + self.players * self.size
        self.scores = [total + gain for total, gain in zip(self.scores, points, strict=True)]
        tally = {name: list(figures) for name, figures in self.tally().items()}
        self.events.append({"type": "score", **tally, "points": points, "scores": self.scores})
        self.to_move, self._legal = None, []
        if not self.is_over():
            self._closed = self._table(tally)
            self._start_deal(self.left_of(self.dealer))

    def result(self) -> Result:
        return Result(self.scores.copy(), places_by([self.sign * score for score in self.scores]))

    def parts(self) -> list[Part]:
        return self._parts

    def copy(self) -> Self:
        twin = self._with_own_values(self._shallow_copy())
        twin.hands, twin._suits = self.hands.copy(), [*map(dict.copy, self._suits)]
        return twin

    def _with_own_values(self, twin: Self) -> Self:
        for name in _own_names(tuple(vars(self)), self.replaced):
            setattr(twin, name, deepcopy(getattr(self, name)))
        return twin

    def quick_move(self, random: Random) -> str:
        legal = self._legal
        if len(legal) == 1:
            return legal[0]
        return self.quick_card(legal, self._best(), random) if self.phase == "play" else random.choice(legal)

    def play_out(self, move: str, random: Random) -> list[int]:
        """As `State.play_out`, but with no events, on lists that are changed in place."""
        if self.phase != "play" or move not in self._legal:
            state = self.copy()
            while state.phase != "play" or move not in state._legal:
                state.apply(move)
                move = state.quick_move(random)
            return state.play_out(move, random)
        state, players, seat = self._with_own_values(self._twin()), self.players, self.to_move or 0
        hands = state.hands = [*map(list.copy, self.hands)]
        suits = [*map(by_suit, hands)]
        trick = state.trick = self.trick.copy()
        tricks, won = state.tricks, state.won = self.tricks.copy(), self.won.copy()
        playable, quick_card, follows_suit = state.playable, state.quick_card, self.follows_suit
        best = self._best() or move
        taker = (seat - len(trick) + [*trick, move].index(best)) % players
        while True:
            led = (trick[0] if trick else move)[1]
            strength = state.strength(led)
            while True:
                hands[seat].remove(move)
                suits[seat][move[1]].remove(move)
                trick.append(move)
                if strength[move] > strength[best]:
                    best, taker = move, seat
                if len(trick) == players:
                    break
                seat = state.to_move = (seat + 1) % players
                legal = (follows_suit and suits[seat][led]) or playable(hands[seat])
                move = legal[0] if len(legal) == 1 else quick_card(legal, best, random)
            seat = state.to_move = state.leader = taker
            tricks[seat] += 1
            won[seat] = won[seat] + trick
            trick = state.trick = []
            if not hands[seat]:
                return state.points()
            legal = playable(hands[seat])
            best = move = legal[0] if len(legal) == 1 else quick_card(legal, None, random)

    def explain(self, move: str) -> str:
        if self.to_move is None:
            return f"played {quoted(move)} after the end of the match"
        hand, legal = self.hands[self.to_move], self._legal
        if move in legal:
            return f"played {move}, which is legal"
        if legal[0] not in ORDER:
            return f"answered {quoted(move)} but the {self.phase} is one of {' '.join(legal)}"
        if move not in ORDER:
            card = read_card(move[:40])
            cure = f"write {card}" if card else "a card is a rank and a suit, such as TD"
            return f"played {quoted(move)}, which is not a card ({cure})"
        if move not in hand:
            return f"played {move}, which it does not hold (holds {' '.join(hand)})"
        if self.trick and move[1] != self.trick[0][1] == legal[0][1]:
            return f"played {move} but must follow {SUIT_NAMES[legal[0][1]]} (holds {' '.join(legal)})"
        return f"played {move} but {self.why_not(move)} (holds {' '.join(legal)})"

    def read_move(self, typed: str) -> str:
        words = typed.strip().lower().removeprefix(self.phase).strip()
        if self.phase != "play" and words.isdecimal():
            return words.lstrip("0") or "0"
        move = super().read_move(typed)
        return move if move in self._legal else read_card(words) or move

    @hides_only_hands
    def scene(self, seat: int | None = None) -> Scene:
        hands: list[tuple[str | None, ...]] = [*map(tuple, self.hands)]
        if seat is not None:
            hands = [hand if other == seat else (None,) * len(hand) for other, hand in enumerate(hands)]
        over = self.to_move is None and f"The match is over after {count(self.deal, 'deal')}"
        return self._scene(over or self.caption(), hands, self._table(self.tally()))

    def caption(self) -> str:
        stage = f"trick {sum(self.tricks) + 1} of {self.size}"
        trumps = f": {SUIT_NAMES[self.trump]} are trumps" if self.trump else ""
        return f"Deal {self.deal}, {stage if self.phase == 'play' else self.phase}{trumps}"

    def closing_scene(self) -> Scene | None:
        closed = self._closed
        if closed is None or self._answers or self.trick or self._last_trick[0]:
            return None
        trumps = f": {SUIT_NAMES[closed.trump]} were trumps" if closed.trump else ""
        return self._scene(f"Deal {self.deal - 1} is over{trumps}", [()] * self.players, closed)

    def _table(self, tally: dict[str, list[Any]]) -> _Table:
        # A finished trick stays on the table until the next move, or its last card would never be seen.
        trick, leader = (self.trick, self.leader or 0) if self.trick else self._last_trick
        taker = self.leader if trick and not self.trick else None
        return _Table(trick, leader, taker, self._told[1].get("dealer"), self.trump, self.trump_card, tally)

    def _scene(self, caption: str, hands: list[tuple[str | None, ...]], table: _Table) -> Scene:
        trick, leader, taker, dealer, _, trump_card, tally = table
        in_turn = trick + [None] * (self.players - len(trick))
        tags: list[tuple[str, ...]] = [()] * self.players
        if dealer is not None:
            tags[dealer] = ("dealer",)
        if taker is not None:
            tags[taker] += ("took the last trick",)
        labels = [(*map(self.labels.get, tally, tally), "score")] * self.players
        figures = zip(*tally.values(), self.scores, strict=True)
        seats = map(_seat_scene, hands, in_turn[-leader:] + in_turn[:-leader], labels, figures, tags)
        return Scene(caption, [*seats], [_trump_pile(trump_card)] if trump_card else [])


# The attributes above that a copy may share, or that `copy` sees to itself.
_REPLACED = frozenset(
    {"players", "events", "_seen_as", "_public_from", "to_move", "rules", "sign", "luck", "scores", "deal"}
    | {"size", "dealer", "trump_card", "trump", "hands", "leader", "trick", "tricks", "won", "phase"}
    | {"_legal", "_parts", "_first_move", "_closed", "_last_trick", "_answers", "_told", "_suits"}
)


@functools.cache
def _own_names(names: tuple[str, ...], replaced: frozenset[str]) -> set[str]:
    return set(names) - _REPLACED - replaced


@functools.cache
def _trump_pile(card: str) -> Pile:
    return Pile("trumps", face(card))


@functools.lru_cache(maxsize=64)  # a move leaves most seats as they were
def _seat_scene(
    hand: tuple[str | None, ...],
    played: str | None,
    labels: tuple[str, ...],
    figures: tuple[object, ...],
    tags: tuple[str, ...],
) -> SeatScene:
    texts = ["-" if figure is None else str(figure) for figure in figures]
    return SeatScene(
        [*map(_FACES.get, hand)], dict(zip(labels, texts, strict=True)), [*tags], _FACES.get(played)
    )
