import time

import msgpack
from plain import move, play, send


def dribble(turn):
    for byte in msgpack.packb(move(turn)):
        send(bytes([byte]))
        time.sleep(0.001)


play(dribble, at=2)
