from plain import move, play

play(lambda turn: move(turn, id=99), at=2)
