"""Real boards for the benchmarks of `compare`, played in-process by variants of sample:heuristic."""

import itertools
import random
from pathlib import Path
from types import SimpleNamespace

from referee.games import load_game
from referee.records.match import Forfeit, MatchRecord
from referee.records.replay import final_result
from referee.records.settings import Settings
from referee.stats.comparison import DealScorer, margin

OH_WELL = Settings("oh-well", load_game("oh-well").rules, 4, "savings")
SOURCE = (Path(__file__).parent.parent / "sample_bots" / "heuristic_bot.py").read_text()
CHANGES = {
    "bids a quarter of a trick higher": ("abs(int(move) - expected)", "abs(int(move) - expected - 0.25)"),
    "ducks with its lowest loser": ("return losers[-1]", "return losers[0]"),
    "always wins with its cheapest winner": ("if is_last or is_ruff else winners[-1]", ""),
    "plays high when it cannot duck": ("return cards[-1] if is_last else cards[0]", "return cards[-1]"),
    "keeps ducking once over its bid": ('[seat] != view["bids"]', '[seat] < view["bids"]'),
}


def load_bot(old="", new=""):
    if old not in SOURCE:
        raise SystemExit(f"heuristic_bot.py no longer holds {old!r}. Bring CHANGES up to date.")
    module = {"__name__": "variant"}
    exec(SOURCE.replace(old, new), module)
    return module["choose"]


def play(settings, bot, boards, own_seed=""):
    """The bot's match on each board, among unchanged bots. It sits in seat `board % players`.

    `turn.random` is its own for each match. It forfeits by returning None.
    """
    game, field, players = settings.load_game(), load_bot(), settings.players
    records = []
    for board in range(1, boards + 1):
        state, seat = game.deal(players, settings.seed, board), board % players
        turn = SimpleNamespace(game=game.name, rules=game.rules, random=random.Random(f"{own_seed} {board}"))
        moves, movers, forfeits = [], [], []
        while (mover := state.to_move) is not None:
            turn.legal, turn.view = state.legal(), state.view(mover)
            move = field(turn) if mover != seat else None if forfeits else bot(turn)
            if move is None and not forfeits:
                forfeits.append(Forfeit(seat, "crash", len(moves), "exited"))
            moves.append(move or turn.legal[0])
            movers.append(mover)
            state.apply(moves[-1])
        result = final_result(state, [seat] if forfeits else [])
        seats = tuple(range(players))
        records.append(MatchRecord(board, board, seats, *result, [], [], [], moves, movers, [], {}, forfeits))
    return records


def by_deal(new, old, settings=OH_WELL):
    """For each board, the difference that `compare --by deal` bets on, and its risks."""
    scorer = DealScorer(settings)
    return [
        scorer.board(one, other, one.board % settings.players) for one, other in zip(new, old, strict=True)
    ]


def by_match(new, old, settings=OH_WELL):
    def lead(record):
        return margin(record.scores, record.board % settings.players) / (settings.players - 1)

    return [[round(lead(one) - lead(other), 9)] for one, other in zip(new, old, strict=True)]


def drawn_from(pool, rng):
    while True:
        yield from (pool[index] for index in rng.integers(len(pool), size=256))


def run_test(test, boards, most=None):
    """Add the boards, each the arguments of `add`, until there is a verdict."""
    for board in itertools.islice(boards, most):
        test.add(*board)
        if test.verdict != "undecided":
            break
    return test
