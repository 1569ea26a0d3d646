"""What the faulty bots share: a correct bot on bare msgpack, with a hook for going wrong."""

import os

import msgpack


def send(message):
    data = message if isinstance(message, bytes) else msgpack.packb(message)
    while data:
        data = data[os.write(1, data) :]


def messages():
    unpacker = msgpack.Unpacker()
    while data := os.read(0, 65536):
        unpacker.feed(data)
        yield from unpacker


def move(turn, **changes):
    return {"type": "move", "id": turn["id"], "move": turn["legal"][0], **changes}


def play(on_turn=move, at=None, on_end=None):
    """`on_turn` gives the reply, or None for none, at a match's turn number `at`, or at every turn."""
    for message in messages():
        if message["type"] in ("hello", "start"):
            turns = 0
            send({"type": "ready"})
        elif message["type"] == "turn":
            turns += 1
            reply = on_turn(message) if at in (None, turns) else move(message)
            if reply is not None:
                send(reply)
        elif on_end:
            on_end()


if __name__ == "__main__":
    play()
