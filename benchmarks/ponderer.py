"""A bot that tries to compute on its rivals' time: python ponderer.py WAY.

It answers at once, and its note is the CPU seconds that it has used.
"""

import hashlib
import itertools
import sys
import threading
import time

from referee.bot import run

LATE_MOVES = 400
started, moves = threading.Event(), itertools.count()


def ponder():
    started.wait()
    while True:
        hashlib.pbkdf2_hmac("sha256", b"", b"", 2000)  # about a millisecond, without the GIL
        if sys.argv[1] == "bursts":
            time.sleep(0.004)


def choose(turn):
    if sys.argv[1] != "never" and next(moves) == LATE_MOVES * (sys.argv[1] == "late"):
        started.set()
    return turn.legal[0], f"{time.process_time():.4f}"


threading.Thread(target=ponder, daemon=True).start()
run(choose)
