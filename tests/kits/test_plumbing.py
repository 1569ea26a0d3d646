"""Each kit's codec and loop, built with the bare toolchain around a probe from probes/."""

import json
import shutil
import subprocess
from pathlib import Path

import msgpack
import pytest

from referee.tools.kits import find_kit, write_kit
from tests.kits.talking import READY, TOOLS, converse, end, feed, hello, start, turn
from tests.support import need

HERE = Path(__file__).parent
VECTORS = json.loads((HERE / "vectors.json").read_text(encoding="utf-8"))
BUILD_AND_RUN = {
    "javascript": (None, "node bot.js"),
    "cpp": ("g++ -std=c++17 -Wall -Wextra -Werror main.cpp -o probe", "./probe"),
    "java": ("javac -Xlint:all -Werror Main.java Referee.java", "java Main"),
    "rust": ("rustc --edition 2021 main.rs -o probe", "./probe"),
    "go": ("go build -buildvcs=false -o probe", "./probe"),
}


def filled(head, kind, length):
    """A long vector is given by its head alone."""
    if kind == "string":
        return bytes.fromhex(head) + b"x" * length, "x" * length
    if kind == "array":
        items = [index % 128 for index in range(length)]
        return bytes.fromhex(head) + bytes(items), items
    keys = [f"k{index:04x}" for index in range(length)]
    return bytes.fromhex(head) + b"".join(b"\xa5%s\xc0" % key.encode() for key in keys), dict.fromkeys(keys)


@pytest.fixture(scope="module")
def vectors():
    """Pairs of bytes and the value that they mean."""
    whole = [(bytes.fromhex(row["hex"]), row["value"]) for row in VECTORS["whole"]]
    return whole + [filled(**row) for row in VECTORS["filled"]]


@pytest.fixture(scope="module", params=BUILD_AND_RUN)
def probe(request, tmp_path_factory):
    language = request.param
    need(*TOOLS[language])
    folder = tmp_path_factory.mktemp(language)
    write_kit(language, folder)
    shutil.copy(HERE / "probes" / find_kit(language).strategy, folder)
    build, run = BUILD_AND_RUN[language]
    if build:
        done = subprocess.run(build.split(), cwd=folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
    return run.split(), folder


def unspell(value):
    if isinstance(value, dict):
        return {unspell(key): unspell(value[key]) for key in sorted(value)}
    if isinstance(value, list):
        return [unspell(item) for item in value]
    return bytes.fromhex(value).decode() if isinstance(value, str) else value


def assert_understood(log, vectors):
    lines = log.splitlines()
    for (data, value), decoded, encoded in zip(vectors, lines[::2], lines[1::2], strict=True):
        # As bytes, so that true is not taken for 1. And with no diff, which would be megabytes long.
        shortest = msgpack.packb(value)
        decodes = msgpack.packb(unspell(json.loads(decoded))) == shortest
        assert decodes, f"{data[:20].hex()} was decoded as {decoded[:80]}"
        encodes = encoded == shortest.hex()
        assert encodes, f"{shortest[:20].hex()} was encoded as {encoded[:40]}"


def test_the_vectors_agree_with_pythons_msgpack_and_use_every_width(vectors):
    for data, value in vectors:
        assert repr(msgpack.unpackb(data)) == repr(value)
    tags = {0xC0, 0xC2, 0xC3, *range(0xCC, 0xD4), *range(0xD9, 0xE0)}
    ends_of_short_forms = {0x00, 0x7F, 0x80, 0x8F, 0x90, 0x9F, 0xA0, 0xBF, 0xE0, 0xFF}
    assert {msgpack.packb(value)[0] for _, value in vectors} >= tags | ends_of_short_forms


@pytest.mark.slow
def test_a_codec_reads_and_writes_every_vector_however_it_is_split(probe, vectors):
    argv, folder = probe
    short = [(data, value) for data, value in vectors if len(data) < 100]
    drip, pour = (b"".join(data for data, _ in part) for part in (short, vectors))
    _, log = feed([*argv, "codec"], drip, pour, cwd=folder)
    assert_understood(log, short + vectors)


def test_each_match_has_a_new_bot_that_hears_its_end_and_has_long_notes_cut(probe):
    argv, folder = probe
    events = [{"type": "bid", "seat": 1, "bid": 3}] * 2
    match = [start(), turn(1, ["blå"]), turn(70000, ["2C"], time_ms=None, events=events), end()]
    replies, log = converse(argv, [hello(), *match, *match], cwd=folder)
    notes = [reply.pop("note") for reply in replies if reply != READY]
    moves = [{"type": "move", "id": 1, "move": "blå"}, {"type": "move", "id": 70000, "move": "2C"}]
    assert replies == [READY, READY, *moves, READY, *moves]
    assert [note.partition("🂡я")[0] for note in notes] == ["1 1000 0 ", "2 none 2 "] * 2
    assert all(300 < len(note) <= 1000 for note in notes)
    assert log == "scored 104\n" * 2


def test_input_that_ends_inside_a_message_is_a_quiet_exit(probe):
    argv, folder = probe
    cut_short = msgpack.packb(hello()) + msgpack.packb(start())[:-4]
    assert feed(argv, pour=cut_short, cwd=folder) == (msgpack.packb(READY), "")
