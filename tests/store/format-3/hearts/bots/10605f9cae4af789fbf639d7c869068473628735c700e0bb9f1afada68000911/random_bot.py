"""sample:random. Any legal move, in any game. At SmartMatch it draws or passes only when it must."""

from referee.bot import run


def choose(turn):
    moves = turn.legal
    if turn.game == "smartmatch":
        moves = [move for move in moves if move not in ("draw", "pass")] or moves
    return turn.random.choice(moves)


if __name__ == "__main__":
    run(choose)
