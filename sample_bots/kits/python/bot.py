"""Your strategy. `choose` is called for each decision, and returns one of `turn.legal`."""

from referee.bot import run

RANKS = "23456789TJQKA"


def choose(turn):
    if turn.game == "oh-well":
        return bid(turn) if turn.view["phase"] == "bid" else play(turn)
    if turn.game == "smartmatch":
        return shed(turn)
    return turn.random.choice(turn.legal)


def power(card, trump):
    """0 for a two and 12 for an ace, plus 13 for a trump."""
    return RANKS.index(card[0]) + (13 if card[1] == trump else 0)


def bid(turn):
    view = turn.view
    strong = sum(card[0] in "AK" or power(card, view["trump"]) >= 19 for card in view["hand"])
    # A quarter of the deck is strong, so with four players each such card is worth about a trick.
    expected = strong * 4 / len(view["bids"])
    print(f"deal {view['deal']}: {strong} strong cards")  # goes to the bot's log
    move = min(turn.legal, key=lambda move: abs(int(move) - expected))
    return move, f"{strong} strong cards"  # the note shows in replays


def play(turn):
    """Play low while the bid is exactly made, and high otherwise."""
    view, seat = turn.view, turn.view["seat"]
    pick = min if view["tricks"][seat] == view["bids"][seat] else max
    return pick(turn.legal, key=lambda card: power(card, view["trump"]))


def shed(turn):
    """Keep wild cards for last, then name the colour held most. A call (`!`) comes first, so wins ties."""

    def worth(move):
        if move in ("draw", "pass", "ignore"):
            return -1
        color = move.rstrip("!").partition(":")[2]
        return sum(card.startswith(color + "-") for card in turn.view["hand"]) if color else 1000

    return max(turn.legal, key=worth)


if __name__ == "__main__":
    run(choose)
