from plain import move, play

play(lambda turn: move(turn, note=70_000 * "x"), at=2)
