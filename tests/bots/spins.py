import time

from plain import play


def spin(turn):
    while time.process_time() < 60:
        pass


play(spin, at=2)
