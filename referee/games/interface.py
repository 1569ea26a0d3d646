"""What a game implements. A `Game` is a set of rules; a `State` is one match of it, under way."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any, ClassVar, NamedTuple, Self

from referee.errors import BadInput, suggest
from referee.games.drawing import Scene, ScoreSheet, in_words, scene_of_views
from referee.games.luck import Luck

# Events, views and rules go on the wire as they are, so they hold only string-keyed dicts,
# lists, strings, 32-bit integers, booleans and None.
Event = dict[str, Any]
View = dict[str, Any]
Rules = dict[str, Any]
ReadFile = Callable[[str], bytes]
Entry = tuple[str, int, float]  # an encoder's block, an index in that block, and a value from 0 to 1


class RuleError(BadInput):
    """A game, rule or table size that cannot be played."""


class IllegalMove(ValueError):
    """`State.apply` was given a move that is not legal."""


class Result(NamedTuple):
    scores: list[int]
    places: list[int]


class Part(NamedTuple):
    """A finished part of a match, such as a deal, that has its own luck and is scored by itself."""

    first_move: int  # an index into the match's moves
    points: list[int]  # by seat


class Situation(NamedTuple):
    """One row of a review's patterns."""

    heading: str  # "trumps held"
    value: int  # 5
    phrase: str  # to begin a sentence: "With 5 trumps"


class Attempt(NamedTuple):
    """Something that a seat tried, such as a bid, and how it went."""

    seat: int
    outcome: str  # one of the game's `outcomes`
    situations: Sequence[Situation]


def places_by(merits: Sequence[Any]) -> list[int]:
    """Places from 1, the highest merit first. Ties share a place: 1, 2, 2, 4."""
    return [1 + sum(other > merit for other in merits) for merit in merits]


@dataclass(frozen=True)
class Rule:
    """A house rule. `parse` turns a user's text into its value, or raises ValueError saying what to write."""

    name: str
    default: str
    meaning: str
    parse: Callable[[str], Any] = str


class State(ABC):
    """One match. `to_move` is the seat that must decide, or None once the match is over."""

    to_move: int | None
    # How `explain_to_person` turns the words of `explain` from "it" to "you".
    second_person: ClassVar[Mapping[str, str]] = {
        "it does": "you do",
        "holds": "you hold",
        "but has": "but have",
        "but was": "but were",
        "its": "your",
    }

    def __init__(self, players: int) -> None:
        self.players = players
        self.events: list[Event] = []  # the whole story, with all hands open
        self._seen_as: dict[int, Sequence[Event]] = {}
        self._public_from = 0

    @abstractmethod
    def legal(self) -> list[str]:
        """The moves that `to_move` may make: never empty before the end. Do not change the list."""

    @abstractmethod
    def apply(self, move: str) -> None:
        """Make a move and append what happened to `events`, or raise IllegalMove and change nothing."""

    @abstractmethod
    def view(self, seat: int) -> View:
        """What `seat` sees now. It may share lists with the state: copy it to keep or change it."""

    @abstractmethod
    def result(self) -> Result:
        """Scores and places by seat, once the match is over."""

    def copy(self) -> Self:
        """An independent match at the same point. Override it where search needs it faster."""
        import copy

        return copy.deepcopy(self)

    def _twin(self) -> Self:
        """A copy that shares every attribute's value."""
        twin = object.__new__(type(self))
        twin.__dict__ = {**self.__dict__}
        return twin

    def _shallow_copy(self) -> Self:
        """For a fast `copy`: a twin with its own events."""
        twin = self._twin()
        twin.events = self.events.copy()
        twin._seen_as = self._seen_as.copy()
        return twin

    def tell_privately(self, event: Event, seen_as: Sequence[Event]) -> None:
        """Record an event with hidden parts: `event` is the open one, `seen_as` what each seat gets."""
        self._seen_as[len(self.events)] = seen_as
        self.events.append(event)
        self._public_from = len(self.events)

    def _retell(self, index: int, event: Event, seen_as: Sequence[Event]) -> None:
        """For a tracker: replace an event that was told privately."""
        self.events[index] = event
        self._seen_as[index] = seen_as

    def seen_by(self, seat: int, start: int = 0) -> list[Event]:
        """`events[start:]` as `seat` saw them."""
        events = self.events[start:]
        if start < self._public_from:
            for index in range(start, self._public_from):
                if index in self._seen_as:
                    events[index - start] = self._seen_as[index][seat]
        return events

    def play_out(self, move: str, random: Random) -> list[int]:
        """Each seat's points for this part, or else the match, after `move` and then quick moves by all.

        It plays on a copy, so this state does not change.
        """
        state, finished = self.copy(), len(self.parts())
        apply, quick_move, parts = state.apply, state.quick_move, state.parts
        apply(move)
        while len(parts()) == finished:
            if state.to_move is None:
                return state.result().scores
            apply(quick_move(random))
        return parts()[finished].points

    # The rest are optional hooks.

    def quick_move(self, random: Random) -> str:
        """A sensible move for `to_move`, chosen fast and from what that seat can see."""
        return random.choice(self.legal())

    def explain(self, move: str) -> str:
        """Why `move` is illegal now, worded to follow "It": "played 7C but must follow hearts"."""
        return f"played {move} but the legal moves were {' '.join(self.legal())}"

    def explain_to_person(self, move: str) -> str:
        """The same, worded to follow "You"."""
        phrases = self.second_person
        quoted_or_phrase = r'"[^"]*"|\b(?:' + "|".join(map(re.escape, phrases)) + r")\b"
        return re.sub(quoted_or_phrase, lambda found: phrases.get(found[0], found[0]), self.explain(move))

    def list_moves(self) -> list[str]:
        """The legal moves as a person is shown them. One entry may stand for several."""
        return self.legal()

    def move_hint(self) -> str | None:
        """A sentence on how to type the moves that are legal now, if they need one."""
        return None

    def move_label(self, move: str) -> str:
        """The words on a legal move's button. If the move names a card, that card has been chosen."""
        return move

    def read_move(self, typed: str) -> str:
        """The move that a person means by `typed`, legal or not."""
        typed = typed.strip()
        return next((move for move in self.legal() if move.lower() == typed.lower()), typed)

    def statistics(self) -> list[dict[str, int]]:
        """By seat, counts that are worth adding up over a run: {"exact bids": 4}."""
        return [{} for _ in range(self.players)]

    def parts(self) -> Sequence[Part]:
        """The parts finished so far, if the game has a `part_lead_range`. They add up to the scores."""
        return ()

    def scene(self, seat: int | None = None) -> Scene | None:
        """The table as `seat` sees it, or with all hands open. By default, it is made from the views.

        Scenes may share parts, so never change one that has been returned.
        """
        return scene_of_views([self.view(other) for other in range(self.players)], seat)

    def closing_scene(self) -> Scene | None:
        """If the last move ended a deal and the next is already dealt, the table as that move left it.

        Every seat is shown the same one, so it must hold nothing secret.
        """
        return None


class Tracker(ABC):
    """What one seat knows of one match. It is told that seat's events, and never sees the true state."""

    @abstractmethod
    def observe(self, events: Iterable[Event]) -> None:
        """Take the events that are new to this seat. Call it once for each turn, even with none."""

    @abstractmethod
    def sample(self, random: Random) -> State:
        """A position that fits all that was observed. Hidden cards and future shuffles are drawn afresh."""


class Encoder(ABC):
    """One seat's encoder for one match. It is told only what that seat is sent.

    `moves` lists every move of the game, so that an index can stand for one. `blocks` says where each
    named part of the `size` numbers lies.
    """

    def __init__(self, moves: Sequence[str], sizes: Mapping[str, int]) -> None:
        self.moves = moves
        self.blocks: dict[str, slice] = {}
        self.size = 0
        for name, size in sizes.items():
            self.blocks[name] = slice(self.size, self.size + size)
            self.size += size

    @abstractmethod
    def observe(self, events: Iterable[Event]) -> None:
        """Take the events that are new to this seat."""

    @abstractmethod
    def entries(self, view: View) -> Iterable[Entry]:
        """The numbers that may differ from 0."""

    def encode(self, view: View) -> list[float]:
        """The view, and what is remembered of the events, as `size` numbers from 0 to 1."""
        numbers = [0.0] * self.size
        for block, index, value in self.entries(view):
            numbers[self.blocks[block].start + index] = float(value)
        return numbers


class Game(ABC):
    """A game with its house rules settled. `rules` is what `read_rules` returned."""

    name: ClassVar[str]
    title: ClassVar[str]
    summary: ClassVar[str] = ""
    min_players: ClassVar[int]
    max_players: ClassVar[int]
    house_rules: ClassVar[Sequence[Rule]] = ()
    lowest_wins: ClassVar[bool] = False
    # How an attempt can end, the good way first, each with words that follow "it": {"over": "goes over"}.
    outcomes: ClassVar[Mapping[str, str]] = {}

    def __init__(self, rules: Rules) -> None:
        self.rules = rules

    @property
    def sign(self) -> int:
        """Points times this are better when higher: -1 where the lowest score wins, else 1."""
        return -1 if self.lowest_wins else 1

    def forfeit_score(self, scores: Sequence[int]) -> int:
        """The worst of 0, the ends of `score_range` and a match's `scores`."""
        worst = max if self.lowest_wins else min
        return worst(0, *(self.score_range(len(scores)) or ()), *scores)

    @classmethod
    def read_rules(cls, given: Mapping[str, str], read_file: ReadFile) -> Rules:
        """Every rule's value, from a user's words. They are stored and sent to bots, so hold no path."""
        known = {rule.name: rule for rule in cls.house_rules}
        for name in given:
            if name not in known:
                raise RuleError(f"{cls.name} has no rule {name!r}. {suggest(name, known)}")
        rules = {}
        for name, rule in known.items():
            text = given.get(name, rule.default)
            try:
                rules[name] = rule.parse(text)
            except ValueError as error:
                raise RuleError(f"The rule {name} cannot be {text!r}: {error}.") from None
        return rules

    def check_players(self, players: int) -> None:
        """Raise RuleError if these rules cannot be played at a table of this size."""
        if not self.min_players <= players <= self.max_players:
            raise RuleError(f"{self.name} needs {self.table_sizes()} players, not {players}.")

    @classmethod
    def table_sizes(cls) -> str:
        fewest, most = cls.min_players, cls.max_players
        return str(most) if fewest == most else f"{fewest} to {most}"

    @abstractmethod
    def start(self, players: int, luck: Luck) -> State:
        """A new match, whose every chance comes from `luck`."""

    def deal(self, players: int, seed: str | int = 0, board: int = 1) -> State:
        """The match that the referee would deal for this seed and board."""
        self.check_players(players)
        return self.start(players, Luck(str(seed), board))

    # The rest are optional hooks. Their events may be open or one seat's, and may include the
    # referee's own {"type": "forfeit", "seat": ...}.

    def match_phrase(self) -> str:
        """What a match is, worded to follow "A match is": "played to 100 points"."""
        return ""

    def how_to_play(self) -> list[str]:
        """The rules that a person needs at the table, under these house rules, in a few sentences."""
        rules = [f"{rule.name}={self.rules.get(rule.name)}: {rule.meaning}" for rule in self.house_rules]
        return [f"The {'lowest' if self.lowest_wins else 'highest'} score wins.", *rules]

    def score_range(self, players: int) -> tuple[int, int] | None:
        """The scores that matter, lowest and highest. `compare` scales its test to their span."""
        return None

    def margin(self, players: int) -> float:
        """The loss per match that `compare --require no-worse` accepts, unless it is given another.

        A sixtieth of the scores' span, or of the places': much less could not be shown in 2,000 matches.
        """
        low, high = self.score_range(players) or (1, players)
        return float(f"{(high - low) / 60:.2g}")

    def part_lead_range(self, players: int) -> tuple[float, float] | None:
        """The least and the most by which a seat's points in one part can be better than the others' mean.

        None unless the game scores in independent parts: see `State.parts`.
        """
        return None

    def tracker(self, players: int, seat: int) -> Tracker | None:
        """A new tracker for one match, or None if the game has none."""
        return None

    def encoder(self, players: int, seat: int) -> Encoder | None:
        """A new encoder for one match, or None if the game has none."""
        return None

    def attempts(self, events: Sequence[Event]) -> Iterable[Attempt]:
        """The finished attempts in a match's open events, without those of a stand-in."""
        return ()

    def describe(self, event: Event, names: Sequence[str]) -> list[str]:
        """An event as lines for a replay. A line that starts with "# " opens a section."""
        if event["type"] == "forfeit":
            return [f"{names[event['seat']]} forfeits; a stand-in plays on"]
        who = f"{names[event['seat']]}: " if "seat" in event else ""
        rest = "".join(f" {key}={in_words(event[key])}" for key in event if key not in ("type", "seat"))
        return [f"{who}{event['type']}{rest}"]

    def narrate(self, events: Sequence[Event], names: Sequence[str]) -> list[str]:
        """A run of events as lines. Override it to put several on a line, such as a whole trick."""
        return [line for event in events for line in self.describe(event, names)]

    def score_sheet(self, events: Sequence[Event], players: int) -> ScoreSheet | None:
        """The sheet after these events, which may stop in mid-match."""
        return None

    def running_sheet(self, players: int) -> Callable[[Sequence[Event]], ScoreSheet | None]:
        """`score_sheet` for one match's events as they grow. Override it to read only the new ones."""
        return lambda events: self.score_sheet(events, players)
