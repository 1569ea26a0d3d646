"""What passes between the referee and its table processes: pickles, each after its length.

A pipe carries them, so the seed is in no argument and no environment that a bot could read.
"""

import os
import pickle
from dataclasses import dataclass
from typing import Any

import trio


@dataclass
class Done:
    """A job's last message, unless it fails: then that is its error."""

    result: Any


def frame(message: object) -> bytes:
    data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return len(data).to_bytes(4, "big") + data


class Inbox:
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._buffer = bytearray()

    async def receive(self) -> object:
        """The next message, or EOFError once the other side has gone."""
        while len(self._buffer) < (end := 4 + int.from_bytes(self._buffer[:4], "big")):
            await trio.lowlevel.wait_readable(self._descriptor)
            data = os.read(self._descriptor, 65536)
            if not data:
                raise EOFError
            self._buffer += data
        message = pickle.loads(self._buffer[4:end])
        del self._buffer[:end]
        return message
