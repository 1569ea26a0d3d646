"""A correct bot. It is not ../plain.py, since a bot cannot import another bot of its run."""

import os

import msgpack

unpacker = msgpack.Unpacker()
while data := os.read(0, 65536):
    unpacker.feed(data)
    for message in unpacker:
        if message["type"] in ("hello", "start"):
            os.write(1, msgpack.packb({"type": "ready"}))
        elif message["type"] == "turn":
            os.write(1, msgpack.packb({"type": "move", "id": message["id"], "move": message["legal"][0]}))
