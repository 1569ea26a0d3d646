"""SmartMatch, a Norwegian shedding game with money cards: be the first with an empty hand.

Two to five players hold five cards each. Play a card of the colour in force or of the top card's
amount, or draw: at most twice, and then play or pass. Money bags and dragons go on anything, and
name the next colour. The four dragons make every opponent draw two, reverse the direction, allow an
extra card, and skip a player. Whoever goes down to one card must call it, or draw two if caught.
"""

from collections.abc import Mapping, Sequence

from referee.games.drawing import ScoreSheet
from referee.games.interface import Event, Game, ReadFile, Rule, RuleError, Rules
from referee.games.luck import Luck
from referee.games.smartmatch import story
from referee.games.smartmatch.cards import HAND_SIZE, deck_of
from referee.games.smartmatch.deck_file import read_deck
from referee.games.smartmatch.encoder import SmartMatchEncoder
from referee.games.smartmatch.state import SmartMatchState
from referee.games.smartmatch.tracker import SmartMatchTracker


def read_end(text: str) -> str:
    word = text.strip().lower()
    if word not in ("first", "last"):
        raise ValueError("use first or last")
    return word


class SmartMatch(Game):
    name = "smartmatch"
    title = "SmartMatch"
    summary = "Match colours or amounts of money, and be the first with an empty hand."
    min_players = 2
    max_players = 5
    house_rules = (
        Rule("deck", "full", "simple: amounts up to 110, and the dragons; or a deck file's path"),
        Rule("end", "last", "first: stop when the first player is out", read_end),
    )

    def __init__(self, rules: Rules) -> None:
        super().__init__(rules)
        self._deck = deck_of(tuple(rules["colors"]), tuple(rules["cards"]))

    @classmethod
    def read_rules(cls, given: Mapping[str, str], read_file: ReadFile) -> Rules:
        rules = super().read_rules(given, read_file)
        rules |= read_deck(rules["deck"], read_file)
        cls(rules).check_players(cls.min_players)
        return rules

    def check_players(self, players: int) -> None:
        super().check_players(players)
        # However the shuffle falls, a card that is not wild must be left to start the pile.
        plain, needed = len(self._deck.cards) - len(self._deck.wild), HAND_SIZE * players + 1
        if plain == 0:
            raise RuleError("The deck has only wild cards, so none can start the pile. List fewer bags.")
        if plain < needed:
            raise RuleError(
                f"The deck has too few cards: {players} players need {needed} that are not wild, "
                f"and it has {plain}. Add colours or amounts."
            )

    def start(self, players: int, luck: Luck) -> SmartMatchState:
        return SmartMatchState(players, luck, self._deck, stop_at_first=self.rules["end"] == "first")

    def match_phrase(self) -> str:
        return f"played until {'one player is' if self.rules['end'] == 'first' else 'all but one are'} out"

    def how_to_play(self) -> list[str]:
        return [
            "Play a card of the colour in force or of the top card's amount.",
            "Or draw a card. After two draws, play or pass.",
            "Bags and dragons go on anything, and name the next colour.",
            "Call your last card, or draw two if an opponent catches you.",
            f"A match is {self.match_phrase()}. You score 1 for each player placed behind you.",
        ]

    def score_range(self, players: int) -> tuple[int, int]:
        return 0, players - 1

    def tracker(self, players: int, seat: int) -> SmartMatchTracker:
        self.check_players(players)
        return SmartMatchTracker(self.start(players, Luck("")), seat)

    def encoder(self, players: int, seat: int) -> SmartMatchEncoder:
        return SmartMatchEncoder(players, seat, self._deck)

    def describe(self, event: Event, names: Sequence[str]) -> list[str]:
        return story.describe(event, names) or super().describe(event, names)

    def score_sheet(self, events: Sequence[Event], players: int) -> ScoreSheet:
        return story.RunningSheet(players)(events)

    def running_sheet(self, players: int) -> story.RunningSheet:
        return story.RunningSheet(players)
