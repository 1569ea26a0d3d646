"""protocol.md's transcript is what the referee really sends and accepts."""

import json
import re
import shlex
from pathlib import Path

import msgpack

from tests.processes import write_bot
from tests.support import ROOT, exported, referee

PROTOCOL = (ROOT / "protocol.md").read_text()
RECITER = """import plain, os
heard = open("heard", "wb", buffering=0)
replies = iter({replies!r})
unpacker = plain.msgpack.Unpacker()
while data := os.read(0, 65536):
    heard.write(data)
    unpacker.feed(data)
    for message in unpacker:
        if message["type"] != "end":
            plain.send(next(replies))
"""


def transcript():
    block = re.search(r"```transcript\n(.*?)```", PROTOCOL, re.DOTALL)[1]
    for entry in block.strip().split("\n\n"):
        direction, text, digits = re.fullmatch(
            r"(to bot|from bot) +(\{.*\})\s+([0-9a-f \n]+)", entry, re.S
        ).groups()
        yield direction, json.loads(text), bytes.fromhex(digits)


def test_each_messages_bytes_are_its_text():
    entries = list(transcript())
    assert {message["type"] for _, message, _ in entries} == {
        "hello",
        "ready",
        "start",
        "turn",
        "move",
        "end",
    }
    for _, message, data in entries:
        assert msgpack.unpackb(data) == message


def test_the_referee_sends_those_bytes_and_accepts_those_replies():
    replies = [data for direction, _, data in transcript() if direction == "from bot"]
    write_bot("me.py", RECITER.format(replies=replies))
    command = re.search(r"^referee (run --bots me\.py.*)$", PROTOCOL, re.MULTILINE)[1]
    referee(*shlex.split(command), "--trust", "--out", "run")
    assert Path("heard").read_bytes() == b"".join(data for way, _, data in transcript() if way == "to bot")
    assert exported("run")[0]["forfeits"] == []


def test_the_example_bot_plays():
    Path("example.py").write_text(re.search(r"```python\n(.*?)```", PROTOCOL, re.DOTALL)[1])
    referee("run", "--bots", "example.py", "--fill", "sample:random", "--matches", 3, "--strict")


def test_the_readmes_bot_plays():
    Path("example.py").write_text(
        re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.S)[1]
    )
    referee("run", "--bots", "example.py", "--fill", "sample:random", "--matches", 1, "--strict")
