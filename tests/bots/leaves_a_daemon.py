import os
import time

from plain import play


def abandon(turn):
    if os.fork() == 0:
        os.setsid()
        time.sleep(60)
    os._exit(3)


play(abandon, at=2)
