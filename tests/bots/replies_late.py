import time

from plain import move, play

play(lambda turn: time.sleep(2 * turn["time_ms"] / 1000) or move(turn), at=2)
