def choose(turn):
    return turn.legal[-1], "PICK is 2"
