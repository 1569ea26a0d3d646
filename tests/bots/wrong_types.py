from plain import move, play

play(lambda turn: move(turn, move=[1.5]), at=2)
