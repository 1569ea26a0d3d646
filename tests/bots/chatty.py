import os

from plain import move, play

play(lambda turn: os.write(2, 50_000 * b"chat ") and move(turn, note=5000 * "n"))
