import sys

import msgpack
from plain import move, play


def write_to_the_buffer(turn):
    sys.stdout.buffer.write(msgpack.packb(move(turn)))


play(write_to_the_buffer)
