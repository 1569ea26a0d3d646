import os

from plain import play

play(lambda turn: os.close(1), at=2)
