import time

from plain import send

send({"type": "ready"})
time.sleep(60)
