import sys

from plain import play

play(on_end=sys.exit)
