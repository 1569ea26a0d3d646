"""A bot that spends its time in a chosen way: python thinker.py WAY SECONDS."""

import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from referee.bot import run


def spin(seconds):
    until = time.thread_time() + seconds
    while time.thread_time() < until:
        pass


def in_a_new_thread(seconds):
    thread = threading.Thread(target=spin, args=[seconds])
    thread.start()
    thread.join()


def in_a_child(seconds):
    if (child := os.fork()) == 0:
        spin(seconds)
        os._exit(0)
    os.waitpid(child, 0)


def hash_on(seconds):
    import hashlib

    until = time.monotonic() + seconds
    while time.monotonic() < until:
        hashlib.pbkdf2_hmac("sha256", b"", b"", 2000)  # it lets go of the GIL


def beside_busy_threads(seconds):
    for _ in range(4):
        threading.Thread(target=hash_on, args=[5], daemon=True).start()
    spin(seconds)


def beside_busy_children(seconds):
    for _ in range(4):
        subprocess.Popen(["sh", "-c", "n=0; while [ $n -lt 3000000 ]; do n=$((n+1)); done"])
    spin(seconds)


pool = ThreadPoolExecutor(1)
WAYS = {
    "main-thread": spin,
    "worker-thread": lambda seconds: pool.submit(spin, seconds).result(),
    "new-thread": in_a_new_thread,
    "child": in_a_child,
    "sleep": time.sleep,
    "busy-threads": beside_busy_threads,
    "busy-children": beside_busy_children,
}
run(lambda turn: WAYS[sys.argv[1]](float(sys.argv[2])) or turn.legal[0])
