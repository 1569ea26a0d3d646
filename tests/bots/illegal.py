from plain import move, play

play(lambda turn: move(turn, move="\x1b[31mZZ"), at=2)
