"""sample:heuristic. Rules of thumb for the built-in games, from the view alone: no memory and no search."""

from referee.bot import run

RANK = {rank: value for value, rank in enumerate("23456789TJQKA")}


def choose(turn):
    if len(turn.legal) > 1:
        if turn.game == "oh-well":
            return bid(turn.view, turn.legal) if turn.view["phase"] == "bid" else play(turn.view, turn.legal)
        if turn.game == "smartmatch":
            return shed(turn.view, turn.legal)
        if turn.game == "hearts":
            return avoid_points(turn.view, turn.legal)
    return turn.legal[0]


# Oh Well


def bid(view, legal):
    """This hand's share of the tricks is its share of the strength that the table is likely to hold."""
    hand, trump, players = view["hand"], view["trump"], len(view["bids"])

    def strength(rank, is_trump):
        return 0.35 + 0.9 * (rank / 12) ** 2 if is_trump else 0.85 * (rank / 12) ** 7

    mine = sum(strength(RANK[card[0]], card[1] == trump) for card in hand)
    average_card = sum(strength(rank, True) + 3 * strength(rank, False) for rank in range(13)) / 52
    theirs = average_card * len(hand) * (players - 1)
    expected = len(hand) * mine / (mine + theirs)
    return min(legal, key=lambda move: abs(int(move) - expected))


def play(view, legal):
    """Win tricks cheaply until the bid is made, then duck. Once over the bid, a trick is still a point."""
    trump, trick, seat = view["trump"], view["trick"], view["seat"]
    wants_tricks = view["tricks"][seat] != view["bids"][seat]
    cards = sorted(legal, key=lambda card: RANK[card[0]] + 13 * (card[1] == trump))
    if not trick:
        return max(cards, key=lambda card: RANK[card[0]]) if wants_tricks else cards[0]

    def power(card):
        return RANK[card[0]] + (26 if card[1] == trump else 13 if card[1] == trick[0][1] else 0)

    to_beat = max(map(power, trick))
    winners = [card for card in cards if power(card) > to_beat]
    losers = [card for card in cards if power(card) < to_beat]
    is_last = len(trick) == len(view["bids"]) - 1
    if wants_tricks:
        if not winners:
            return cards[0]
        is_ruff = winners[0][1] != trick[0][1]
        return winners[0] if is_last or is_ruff else winners[-1]
    if losers:
        return losers[-1]
    return cards[-1] if is_last else cards[0]


# SmartMatch


def shed(view, legal):
    """Always call and catch, stay in the colour that the hand is long in, and save wild cards for last."""
    if view["phase"] == "catch":
        return "catch"
    hand = view["hand"]
    colors = [card.split("-")[0] for card in hand if not is_wild(card)]
    nearest_rival = min(cards for seat, cards in enumerate(view["counts"]) if cards and seat != view["seat"])

    def merit(move):
        if move in ("draw", "pass"):
            return -100
        card, _, named = move.rstrip("!").partition(":")
        value = colors.count(named or card.split("-")[0]) + 0.5 * move.endswith("!")
        if card == "dragon-draw" and nearest_rival <= 2:
            return value + 20
        if card == "dragon-extra" and colors:
            return value + 10
        return value - 20 * is_wild(card)

    return max(legal, key=merit)


def is_wild(card):
    return card.startswith("dragon-") or card.endswith("-bag")


# Hearts


def avoid_points(view, legal):
    """Pass and throw away the riskiest cards, lead low, and duck as high as possible."""
    trick, hand = view["trick"], view["hand"]

    def risk(card):
        if card in ("QS", "KS", "AS"):
            return 22 if card == "QS" else 9 + RANK[card[0]]
        # Low spades guard against the queen, and a short suit is soon gone.
        length = sum(held[1] == card[1] for held in hand)
        return RANK[card[0]] + {"H": 1.5, "S": -4}.get(card[1], 0) - length / 2

    if view["phase"] == "pass" or (trick and legal[0][1] != trick[0][1]):
        return max(legal, key=risk)
    if not trick:
        return min(legal, key=risk)
    to_beat = max(RANK[card[0]] for card in trick if card[1] == trick[0][1])
    losers = [card for card in legal if RANK[card[0]] < to_beat]
    is_free = len(hand) == 13 or (
        len(trick) == 3 and not any(card[1] == "H" or card == "QS" for card in trick)
    )
    others = [card for card in legal if card != "QS"]
    if "QS" in losers:
        return "QS"
    if losers and not is_free:
        return losers[-1]
    return others[-1] if is_free or len(trick) == 3 else others[0]


if __name__ == "__main__":
    run(choose)
