import os
import time

from plain import play


def flood(turn):
    while time.process_time() < 60:
        os.write(2, 1000 * b"flood ")


play(flood, at=2)
