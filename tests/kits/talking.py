"""Talking to a kit's process directly, with no referee between."""

import array
import fcntl
import subprocess
import tempfile
import termios
import time

import msgpack

TOOLS = {
    "python": (),
    "javascript": ("node",),
    "cpp": ("g++",),
    "java": ("javac", "java"),
    "rust": ("rustc",),
    "go": ("go",),
}
READY = {"type": "ready"}


def hello(game="oh-well", players=4):
    limits = {"move_ms": 1000, "bank_ms": 0, "start_ms": 10000, "memory_mb": 1024}
    return {"type": "hello", "protocol": 1, "game": game, "players": players, "rules": {}, "limits": limits}


def start(seed=1):
    return {"type": "start", "seat": 0, "seed": seed}


def turn(number, legal, **more):
    return {"type": "turn", "id": number, "time_ms": 1000, "events": [], "view": {}, "legal": legal, **more}


def end():
    return {"type": "end", "events": [], "scores": [104, 77], "places": [1, 2]}


def feed(argv, drip=b"", pour=b"", **options):
    """Send `drip` so that each read gets one byte, then `pour` at once, then end the input."""
    with (
        tempfile.TemporaryFile() as out,
        tempfile.TemporaryFile() as log,
        subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=out, stderr=log, **options) as process,
    ):
        try:
            for byte in drip:
                process.stdin.write(bytes([byte]))
                process.stdin.flush()
                while unread(process.stdin) and process.poll() is None:
                    time.sleep(0.0001)
            process.communicate(pour, timeout=60)
        finally:
            process.kill()
        out.seek(0)
        log.seek(0)
        text = log.read().decode()
        assert process.returncode == 0, text[-2000:]
        return out.read(), text


def unread(pipe):
    size = array.array("i", [0])
    fcntl.ioctl(pipe, termios.FIONREAD, size)
    return size[0]


def converse(argv, messages, **options):
    """The replies to `messages`, and the log. stdout must hold whole msgpack values and nothing else."""
    out, log = feed(argv, pour=b"".join(map(msgpack.packb, messages)), **options)
    unpacker = msgpack.Unpacker()
    unpacker.feed(out)
    replies = list(unpacker)
    assert unpacker.tell() == len(out)
    return replies, log
