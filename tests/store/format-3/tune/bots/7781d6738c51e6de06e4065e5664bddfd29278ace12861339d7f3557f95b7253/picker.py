import os

from referee.bot import run

PICK = int(os.environ.get("PICK", 0))
run(lambda turn: (turn.legal[PICK % len(turn.legal)], "PICK is 2" if PICK == 2 else None))
