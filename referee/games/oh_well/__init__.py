"""Oh Well (Russian «Ну ладно»): bid how many tricks you will take, then take exactly that many.

Three to seven players share 52 cards equally, and the rest lie unseen. The dealer's last card is
shown to all and names trumps. Everyone bids once, from the dealer's left, and any total is allowed.
A player must follow suit, and failing that must trump. A trick scores 1 and an exact bid 10 more.
The match ends after the first deal that leaves one player alone in front with 100 or more.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence

from referee.games.drawing import ScoreSheet
from referee.games.interface import Attempt, Event, Game, ReadFile, Rule, RuleError, Rules
from referee.games.luck import Luck
from referee.games.oh_well import story
from referee.games.oh_well.attempts import OUTCOMES, attempts
from referee.games.oh_well.cards import DECK, EXACT_BONUS
from referee.games.oh_well.encoder import OhWellEncoder
from referee.games.oh_well.state import OhWellState
from referee.games.oh_well.tracker import OhWellTracker
from referee.games.wording import whole_number, yes_or_no

USUAL_TARGET = 100
HIGHEST_TARGET = 10_000
MOST_DEALS = 1000
LARGEST_HAND = 17


def read_target(text: str) -> int:
    return whole_number(text, 1, HIGHEST_TARGET)


def read_hand_sizes(text: str) -> list[int] | None:
    if text.strip().lower() in ("", "none"):
        return None
    words = text.strip().strip("[]").replace(",", " ").split()
    if not 1 <= len(words) <= MOST_DEALS:
        raise ValueError(f"list 1 to {MOST_DEALS} deals")
    try:
        return [whole_number(word, 1, LARGEST_HAND) for word in words]
    except ValueError:
        raise ValueError(f"list hand sizes from 1 to {LARGEST_HAND}, such as 7,6,5,4,3,2,1") from None


class OhWell(Game):
    name = "oh-well"
    title = "Oh Well"
    summary = "Bid how many tricks you will take, then take exactly that many."
    min_players = 3
    max_players = 7
    outcomes = OUTCOMES
    house_rules = (
        Rule("target", str(USUAL_TARGET), "points that end the match", read_target),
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

    def start(self, players: int, luck: Luck) -> OhWellState:
        return OhWellState(players, luck, self.rules)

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

    def tracker(self, players: int, seat: int) -> OhWellTracker:
        self.check_players(players)
        return OhWellTracker(self.start(players, Luck("")), seat)

    def encoder(self, players: int, seat: int) -> OhWellEncoder:
        return OhWellEncoder(players, seat, self.score_range(players)[1])

    def attempts(self, events: Sequence[Event]) -> Iterator[Attempt]:
        return attempts(events)

    def describe(self, event: Event, names: Sequence[str]) -> list[str]:
        return story.describe(event, names) or super().describe(event, names)

    def narrate(self, events: Sequence[Event], names: Sequence[str]) -> list[str]:
        return story.narrate(events, names, self.describe)

    def score_sheet(self, events: Sequence[Event], players: int) -> ScoreSheet:
        return story.score_sheet(events, None if self.rules["hand_sizes"] else self.rules["target"])

    def running_sheet(self, players: int) -> Callable[[Sequence[Event]], ScoreSheet]:
        sheet, read = self.score_sheet([], players), 0
        scores: list[Event] = []

        def after(events: Sequence[Event]) -> ScoreSheet:
            nonlocal sheet, read
            for event in events[read:]:
                if event["type"] == "score":
                    scores.append(event)
                    sheet = self.score_sheet(scores, players)
            read = len(events)
            return sheet

        return after
