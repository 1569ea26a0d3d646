import os
import time

from plain import play

if os.fork() == 0:
    os.setsid()
    if os.fork() == 0:
        time.sleep(60)  # it keeps the pipes open, too
    os._exit(0)
play()
