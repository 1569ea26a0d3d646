import time

from plain import play


def grow(turn):
    hoard = []
    for _ in range(100):
        hoard.append(10_000_000 * b"x")
        time.sleep(0.001)
    time.sleep(60)


play(grow, at=2)
