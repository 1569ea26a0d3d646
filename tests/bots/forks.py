import os
import time

from plain import play

for _ in range(40):
    if os.fork() == 0:
        time.sleep(60)
        os._exit(0)
play()
