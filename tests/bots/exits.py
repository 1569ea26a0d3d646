import sys

from plain import play


def leave(turn):
    print("giving up", file=sys.stderr)
    sys.exit(7)


play(leave, at=2)
