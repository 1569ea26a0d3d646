import time

from plain import play

play(lambda turn: time.sleep(60), at=2)
