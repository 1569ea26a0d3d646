import tracemalloc

import msgpack
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from referee.tables.wire import MAX_REPLY_BYTES, BotFault, ReplyReader, read_move, read_ready

MOVE = {"type": "move", "id": 7, "move": "9C"}
VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(2**63), 2**63)
    | st.floats()
    | st.text()
    | st.binary()
    | st.builds(msgpack.ExtType, st.integers(0, 127), st.binary()),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=8,
)


def read(*chunks):
    reader, replies = ReplyReader(), []
    for chunk in chunks:
        reader.feed(chunk)
        while (reply := reader.take()) is not None:
            replies.append(reply)
    return replies


def refusal(*chunks):
    with pytest.raises(BotFault) as caught:
        read_move(read(*chunks)[0], 7)
    assert caught.value.kind == "protocol"
    return caught.value.detail


def test_a_reply_is_read_whole_byte_by_byte_and_with_trailing_data():
    data = msgpack.packb(MOVE)
    assert read(data) == [MOVE]
    assert read(*(bytes([byte]) for byte in data)) == [MOVE]
    assert read(data + data[:5]) == [MOVE]
    assert read(data + data[:5], data[5:]) == [MOVE, MOVE]


def test_the_size_limit_is_exact_and_is_for_each_reply():
    overhead = len(msgpack.packb({"a": 1000 * "x"})) - 1000
    largest = msgpack.packb({"a": (MAX_REPLY_BYTES - overhead) * "x"})
    assert len(largest) == MAX_REPLY_BYTES
    assert len(read(*10 * [largest[:100], largest[100:]])) == 10
    too_large = msgpack.packb({"a": (MAX_REPLY_BYTES - overhead + 1) * "x"})
    assert "64 KiB" in refusal(too_large[:100], too_large[100:])


def test_headers_that_claim_gigabytes_allocate_nothing():
    tracemalloc.start()
    try:
        assert read(b"\x81\xa1a" + 500 * b"\xdd\x7f\xff\xff\xff") == []
        assert tracemalloc.get_traced_memory()[1] < 2_000_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"hello\n", 'wrote text to stdout ("hello")'),
        ("Загрузка\n".encode(), "Загрузка"),
        (b"\x1b[2Jhi", r"\x1b[2Jhi"),
        (b"\n" + msgpack.packb(MOVE), "wrote a newline"),
        (b'{"type": "move"}', "not JSON"),
        (msgpack.packb(["move", 7, "9C"]), "structs as maps"),
        (b"\x00\x00\x00\x14" + msgpack.packb(MOVE), "length prefix"),
        (msgpack.packb({"Type": "move", "Id": 7}), "lower-case"),
        (msgpack.packb({1: 2}), "string keys"),
        (msgpack.packb({**MOVE, "type": "ready"}), '"move" was due'),
        (msgpack.packb({**MOVE, "id": 7.5}), "as an integer"),
        (msgpack.packb({**MOVE, "id": float("inf")}), "as an integer"),
        (msgpack.packb({**MOVE, "id": True}), "as an integer"),
        (b"\xd4r@\x93\xa4type\xa2id\xa4move\xa4move\x07\xa29C", "useRecords: false"),
        (msgpack.packb({**MOVE, "id": 6}), "only once"),
        (msgpack.packb({**MOVE, "move": True}), "one of the strings"),
        (msgpack.packb({**MOVE, "move": b"9C"}), "one of the strings"),
        (msgpack.packb({**MOVE, "note": 3}), "a note is a string"),
        (b"\x83\xa4type\xa4move\xa2id\x07\xa4move" + 1020 * b"\x91" + b"\x01", "one of the strings"),
        (b"\x81\xa1a" + 2000 * b"\x91", "nested too deeply"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_mistake_is_named(data, words):
    assert words in refusal(data)


@pytest.mark.parametrize("note", [["secret"], {"secret": 1}, b"secret"])
def test_a_malformed_note_is_not_published(note):
    assert "secret" not in refusal(msgpack.packb({**MOVE, "note": note}))


def test_what_is_forgiven():
    undefined = msgpack.ExtType(0, b"\0")
    as_javascript = msgpack.packb({**MOVE, "id": 7.0, "move": 3.0, "note": undefined, "extra": undefined})
    assert read_move(read(as_javascript)[0], 7) == ("3", None)
    assert read_move({**MOVE, "move": 3, "extra": [1.5], "note": None}, 7) == ("3", None)
    assert read_move({**MOVE, "note": 999 * "n"}, 7) == ("9C", 200 * "n")
    cut_mid_character = b"\x84" + msgpack.packb(MOVE)[1:] + b"\xa4note\xa2a\xd0"
    assert read_move(read(cut_mid_character)[0], 7) == ("9C", "a\ufffd")


@st.composite
def damaged_replies(draw):
    fields = draw(st.dictionaries(st.sampled_from(["type", "id", "move", "note", "other"]), VALUES))
    data = bytearray(msgpack.packb({**MOVE, **fields}))
    for _ in range(draw(st.integers(0, 3))):
        at = draw(st.integers(0, len(data)))
        data[at : at + draw(st.integers(0, 2))] = draw(st.binary(max_size=6))
    return bytes(data)


@settings(max_examples=400)
@given(damaged_replies() | st.binary(), st.integers(1, 40))
def test_any_bytes_give_a_move_or_a_short_printable_fault(data, step):
    try:
        for reply in read(*(data[at : at + step] for at in range(0, len(data), step))):
            assert type(read_move(reply, 7)[0]) is str
            read_ready(reply)
    except BotFault as fault:
        assert fault.kind == "protocol"
        assert fault.detail.isprintable()
        assert len(fault.detail) < 1000
