"""An outside game with only the required methods."""

from referee.games import Game, IllegalMove, Result, Rule, State, places_by


class HighCardState(State):
    def __init__(self, players, luck, top):
        super().__init__(players)
        self.cards = luck.shuffled(range(1, top + 1), "deal")[:players]
        self.stakes = []
        self.to_move = 0
        self.tell_privately(
            {"type": "deal", "cards": self.cards},
            [{"type": "deal", "card": card} for card in self.cards],
        )

    def legal(self):
        return ["1", "2"]

    def apply(self, move):
        if move not in self.legal():
            raise IllegalMove(self.explain(move))
        self.events.append({"type": "stake", "seat": self.to_move, "stake": int(move)})
        self.stakes = [*self.stakes, int(move)]
        self.to_move = len(self.stakes) if len(self.stakes) < self.players else None

    def view(self, seat):
        return {"seat": seat, "card": self.cards[seat], "stakes": self.stakes}

    def result(self):
        best = max(self.cards)
        scores = [
            2 + stake if card == best else 2 - stake
            for card, stake in zip(self.cards, self.stakes, strict=True)
        ]
        return Result(scores, places_by(scores))


def read_top(text):
    if not text.isdecimal() or not 4 <= int(text) <= 1000:
        raise ValueError("use a whole number from 4 to 1000")
    return int(text)


class HighCard(Game):
    name = "high-card"
    title = "High Card"
    summary = "Stake 1 or 2 points on holding the highest card."
    min_players = 2
    max_players = 4
    house_rules = (Rule("top", "10", "the highest card", read_top),)

    def start(self, players, luck):
        return HighCardState(players, luck, self.rules["top"])
