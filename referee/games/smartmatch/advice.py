"""Why a SmartMatch move is illegal, and which move a person means."""

from itertools import groupby

from referee.games.interface import View
from referee.games.smartmatch.cards import DRAGONS, Deck, amount_of, words_of
from referee.games.wording import quoted
from referee.text import printable

ORDINALS = ("first", "second", "third", "fourth")
ACTIONS = ("draw", "pass", "catch", "ignore")
CALLS = ("call", "last")


def wanted(top: str, color: str) -> str:
    amount = amount_of(top)
    return f"{color}, {amount} or a wild card" if amount else f"{color} or a wild card"


def explain(move: str, view: View, deck: Deck) -> str:
    """`move` is known to be illegal, and `view` is the mover's."""
    if view["phase"] == "catch":
        return f"played {quoted(move)} but was asked about a missed call: the answers are catch and ignore"
    if move in ACTIONS:
        return _explain_action(move, view)
    card, colon, color = move.removesuffix("!").partition(":")
    hand = view["hand"]
    if card not in deck.order:
        forms = f"a card such as {hand[0]}, draw or pass"
        return f"played {quoted(move)}, which is not a move (a move is {forms})"
    if card not in hand:
        return f"played {card}, which it does not hold (holds {printable(' '.join(hand), 200)})"
    if card not in deck.answers(view["top"], view["color"]):
        return f"played {card} on {view['top']} but must play {wanted(view['top'], view['color'])}"
    if card in deck.wild and color not in deck.colors:
        named = f"naming {quoted(color)}" if color else "naming no colour"
        return (
            f"played {card}, {named}, but must name one of {', '.join(deck.colors)} ({deck.moves[card][0]})"
        )
    if colon and card not in deck.wild:
        return f"named a colour with {card} but only a bag or a dragon names one"
    return f"called its last card with {move} but that play leaves {len(hand) - 1} cards, not one"


def _explain_action(move: str, view: View) -> str:
    if move == "pass":
        return f"passed but must play or draw: a pass comes after two draws (has drawn {view['drawn']})"
    if move != "draw":
        return f"answered {move} but was not asked about a missed call"
    if view["phase"] == "extra":
        return "drew but after dragon-extra may only play one more card or pass"
    if view["drawn"] == 2:
        return "drew a third card but after two draws must play or pass"
    return "drew but there is nothing left to draw, so must play or pass"


def list_moves(legal: list[str]) -> list[str]:
    """A wild card's moves are listed as one: `dragon-skip:red|blue`."""
    listed = []
    for card, moves in groupby(legal, lambda move: move.partition(":")[0]):
        colors = "|".join(move.partition(":")[2] for move in moves)
        listed.append(f"{card}:{colors}" if colors else card)
    return listed


def move_label(move: str, legal: list[str]) -> str:
    color = move.removesuffix("!").partition(":")[2]
    call = "call “last card”" if move.endswith("!") else "no call" if f"{move}!" in legal else ""
    return ", ".join(filter(None, (color, call))) or move


def read_move(typed: str, legal: list[str], deck: Deck) -> str:
    """Takes `red 20`, `r20!`, `20` if only one fits, `red 10 blue`, `bag blue`, `skip green` and `d`."""
    if typed.strip().lower() in legal:
        return typed.strip().lower()
    words = words_of(typed.replace(DRAGONS["draw"], " dragon draw "))
    call = "!" if "!" in typed or any(word in CALLS for word in words if word not in deck.colors) else ""
    words = [word for word in words if word in deck.colors or word not in (*CALLS, "play")]
    if len(words) == 1 and words[0] not in deck.colors:
        if actions := [action for action in ACTIONS if action.startswith(words[0])]:
            return actions[0]
        answer = {"y": "catch", "yes": "catch", "n": "ignore", "no": "ignore"}.get(words[0])
        if answer in legal:
            return str(answer)
    words = [_in_full(word, deck) for word in words]
    colors = [word for word in words if word in deck.colors]
    marks = {word for word in words if word not in deck.colors}
    # The colours may be the card's own and then the one it names, or the named one alone.
    playable = list(dict.fromkeys(deck.meanings[move][0] for move in legal if move in deck.meanings))
    readings = [(marks | set(colors[:1]), colors[1:], playable), (marks, colors, playable)]
    if not marks & {"bag", "dragon", *DRAGONS} and colors:
        del readings[1]
    for parts, named, cards in [*readings, *((parts, named, deck.cards) for parts, named, _ in readings)]:
        fitting = [card for card in cards if parts and parts <= set(card.split("-"))]
        if len(fitting) == 1 and len(named) <= 1:
            return ":".join([*fitting, *named]) + call
    return typed.strip()


def _in_full(word: str, deck: Deck) -> str:
    """A colour or a dragon from its first letters, or a dragon from the label on its face."""
    labels = {label.lower(): kind for kind, label in DRAGONS.items()}
    for choices in (deck.colors, list(DRAGONS)):
        fitting = [choice for choice in choices if choice.startswith(word)]
        if len(fitting) == 1:
            return fitting[0]
    return labels.get(word, word)
