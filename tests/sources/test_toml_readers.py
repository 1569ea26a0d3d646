"""Whatever bytes a bot.toml or a deck holds, reading it gives a result or a refusal, in little memory."""

import contextlib
import tracemalloc
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from referee.bots.manifest import read_manifest
from referee.errors import BadInput
from referee.games import RuleError
from referee.games.smartmatch.deck_file import read_deck

MANIFEST = b'name = "a"\nrun = ["node", "a.js"]\nbuild = "make"\nexclude = ["*.log"]\n'
DECK = b'colors = ["red", "blue"]\namounts = [10, "20 kr"]\nbags = ["red 10"]\ndragons = []\n'
PIECES = [
    b"a.",
    b'"a".',
    b"'a' . ",
    b"[",
    b"{a=",
    b"]",
    b"\n",
    b"=",
    b'"',
    b"\\",
    b"1,000",
    b"9",
    b"0xf",
    b"\xff",
]


def as_manifest(data):
    Path("bot.toml").write_bytes(data)
    return read_manifest(Path())


def as_deck(data):
    return read_deck("deck.toml", lambda name: data)


READERS = pytest.mark.parametrize(
    ("read", "good"), [(as_manifest, MANIFEST), (as_deck, DECK)], ids=["bot", "deck"]
)


@contextlib.contextmanager
def little_memory():
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < 20_000_000
    finally:
        tracemalloc.stop()


@READERS
@pytest.mark.parametrize("part", [b"a.", b'"a.\\"".', b"'a' .\t"])
@pytest.mark.parametrize("around", [b"%sa = 1", b"[%sa]", b"run = {%sa = 1}"])
def test_a_key_of_thousands_of_parts_is_refused(read, good, part, around):
    with little_memory(), pytest.raises((BadInput, RuleError), match=r"too many dots \(at line 5\)"):
        read(good + around % (5000 * part))


@READERS
def test_any_edit_gives_a_result_or_a_short_refusal(read, good):
    runs = st.builds(bytes.__mul__, st.sampled_from(PIECES), st.sampled_from([1, 2, 19, 1500]))

    @given(st.lists(st.tuples(st.integers(0, len(good)), st.integers(0, 9), runs | st.binary()), max_size=3))
    def check(edits):
        data = bytearray(good)
        for at, cut, added in edits:
            data[at : at + cut] = added
        with little_memory():
            try:
                read(bytes(data))
            except (BadInput, RuleError) as refusal:
                assert edits
                assert str(refusal).isprintable()
                assert len(str(refusal)) < 2500

    check()
