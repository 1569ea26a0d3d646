"""Rules of thumb for play-outs. They use only what the mover can see."""

from referee.games.oh_well.cards import DECK, RANKS, STRENGTH, SUITS

_RANK = {card: RANKS.index(card[0]) for card in DECK}
# By trump suit, then card: how precious it is, and its usual share of a trick.
_VALUE = {trump: {card: _RANK[card] + 13 * (card[1] == trump) for card in DECK} for trump in SUITS}
_SHARE = {
    trump: {
        card: 0.35 + 0.9 * (rank / 12) ** 2 if card[1] == trump else 0.85 * (rank / 12) ** 7
        for card, rank in _RANK.items()
    }
    for trump in SUITS
}
_MEAN_SHARE = sum(_SHARE["S"].values()) / len(DECK)


def bid(legal: list[str], hand: list[str], trump: str, players: int) -> str:
    """The bid nearest to this hand's part of the strength that the table is likely to hold."""
    own = sum(map(_SHARE[trump].__getitem__, hand))
    tricks = len(hand) * own / (own + _MEAN_SHARE * len(hand) * (players - 1))
    nearest = str(round(tricks))
    return nearest if nearest in legal else min(legal, key=lambda move: abs(int(move) - tricks))


def card(legal: list[str], trick: list[str], trump: str, players: int, wants_trick: bool) -> str:
    """Win the trick if it is wanted, or else get rid of the highest card that loses it."""
    if not trick:
        return max(legal, key=_RANK.__getitem__) if wants_trick else min(legal, key=_VALUE[trump].__getitem__)
    suit, led = legal[0][1], trick[0][1]
    if suit != legal[-1][1]:
        # No card of the suit led, and free to play any. Otherwise `legal` is one suit, rising.
        legal = sorted(legal, key=_VALUE[trump].__getitem__)
    strength = STRENGTH[trump][led]
    to_beat = 0
    for played in trick:
        if strength[played] > to_beat:
            to_beat = strength[played]
    losers = 0
    for held in legal:
        if strength[held] > to_beat:
            break
        losers += 1
    is_last = len(trick) == players - 1
    if not wants_trick:
        return legal[losers - 1] if losers or is_last else legal[0]
    if losers == len(legal):
        return legal[0]
    return legal[losers] if is_last or suit != led else legal[-1]
