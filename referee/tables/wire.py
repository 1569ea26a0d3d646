"""Reading a bot's replies, which may be anything at all. No I/O.

A reply is first measured, by skipping over it, and only then decoded. Decoding as bytes arrive
would let a few array headers claim gigabytes, whereas a whole message of at most 64 KiB can only
decode to a small multiple of that.
"""

import reprlib
from typing import Any

import msgpack

from referee.records.match import ForfeitKind
from referee.records.messages import Message
from referee.text import printable

MAX_REPLY_BYTES = 64 * 1024
MAX_NOTE_CHARACTERS = 200
MAP_MARKERS = frozenset([*range(0x80, 0x90), 0xDE, 0xDF])
ARRAY_MARKERS = frozenset([*range(0x90, 0xA0), 0xDC, 0xDD])
_MSGPACKR_RECORD = (b"\xd4r", b"\xd5r")
_TYPE_NAMES = {
    bool: "a boolean",
    int: "an integer",
    float: "a float",
    bytes: "binary data",
    list: "an array",
    dict: "a map",
}


class BotFault(Exception):
    """What costs a bot its match. `detail` is worded to follow "It"."""

    def __init__(
        self, kind: ForfeitKind, detail: str, wall_ms: float | None = None, charged_ms: float | None = None
    ) -> None:
        super().__init__(kind, detail, wall_ms, charged_ms)
        self.kind = kind
        self.detail = detail
        self.wall_ms = wall_ms
        self.charged_ms = charged_ms


class ReplyReader:
    """Feed it bytes, split anywhere, and take replies. After a BotFault it is of no more use."""

    def __init__(self) -> None:
        self.pending = bytearray()
        self._measurer = msgpack.Unpacker(max_buffer_size=4 * MAX_REPLY_BYTES)
        self._taken = 0

    def feed(self, data: bytes) -> None:
        """At most MAX_REPLY_BYTES, and only after `take` has found nothing."""
        self.pending += data
        self._measurer.feed(data)

    def take(self) -> Message | None:
        if not self.pending:
            return None
        if self.pending[0] not in MAP_MARKERS:
            raise BotFault("protocol", _describe_stray(bytes(self.pending)))
        try:
            self._measurer.skip()
            size = self._measurer.tell() - self._taken
            _require_small(size)
            reply: Message = msgpack.unpackb(self.pending[:size], unicode_errors="replace")
        except msgpack.OutOfData:
            _require_small(len(self.pending) + 1)
            return None
        except msgpack.StackError:
            raise BotFault(
                "protocol", "sent a reply that is nested too deeply; a reply is one flat map"
            ) from None
        except (ValueError, TypeError, OverflowError):
            opening = self.pending[:6].hex(" ")  # too few to publish any of a note
            raise BotFault(
                "protocol", f"sent bytes that are not a msgpack map with string keys ({opening})"
            ) from None
        del self.pending[:size]
        self._taken += size
        return reply


def _require_small(size: int) -> None:
    if size > MAX_REPLY_BYTES:
        raise BotFault("protocol", "sent a reply of more than 64 KiB; send the move and a short note alone")


def _describe_stray(data: bytes) -> str:
    if data.startswith(_MSGPACKR_RECORD):
        return "sent a msgpackr record where a map belongs; write with new Packr({ useRecords: false })"
    if data[0] in ARRAY_MARKERS:
        return "sent an array where a map belongs; tell your msgpack library to write structs as maps"
    if data[0] in b"\r\n" and (len(data.strip()) == 0 or data.strip()[0] in MAP_MARKERS):
        return "wrote a newline to stdout; send each reply's bytes with nothing after them"
    text = data[:200].decode(errors="replace").strip()
    if text.startswith('{"'):
        return f"wrote JSON to stdout ({printable(text, 40)}); replies are msgpack, not JSON"
    if text[:1] in ("\x1b", "\ufeff", "") or (text[0].isprintable() and "\ufffd" not in text[:8]):
        line = printable(text.partition("\n")[0].rstrip(), 60)
        return f'wrote text to stdout ("{line}"). stdout is for msgpack; log to stderr'
    return f"sent {data[:12].hex(' ')}, which is not a msgpack map; send a bare map, with no length prefix"


def _show(value: Any) -> str:
    # Plain repr overflows the stack on a deep array.
    return printable(reprlib.repr(value), 60)


def _wrong_type(reply: Message, expected: str) -> BotFault:
    if "type" not in reply:
        keys = f"its keys were {_show(list(reply))}"
        return BotFault("protocol", f'sent a map with no "type" key ({keys}); keys are lower-case strings')
    kind = reply["type"]
    hint = "; reply once to hello, start and turn, and to nothing else" if kind in ("ready", "move") else ""
    return BotFault("protocol", f'sent type {_show(kind)} where "{expected}" was due{hint}')


def read_ready(reply: Message) -> None:
    if reply.get("type") != "ready":
        raise _wrong_type(reply, "ready")


def read_move(reply: Message, turn_id: int) -> tuple[str, str | None]:
    """The move and the note in a reply to this turn."""
    if reply.get("type") != "move":
        raise _wrong_type(reply, "move")
    given, move, note = reply.get("id"), reply.get("move"), reply.get("note")
    if type(given) is not int and (given := _whole_number(given)) is None:
        shown = _show(reply.get("id"))
        raise BotFault("protocol", f"sent id {shown}; echo the turn's id, {turn_id}, as an integer")
    if given != turn_id:
        hint = "reply only once to each turn" if given == turn_id - 1 else "echo the turn's id"
        raise BotFault("protocol", f"answered turn {turn_id} with id {given}; {hint}")
    if type(move) is not str:
        if (number := _whole_number(move)) is None:
            raise BotFault("protocol", f'sent move {_show(move)}; send one of the strings in "legal"')
        move = str(number)
    if note is not None and type(note) is not str:
        if type(note) is msgpack.ExtType:  # such as JavaScript's undefined
            return move, None
        # A forfeit's reason is public and a note is private, so only its type is named.
        kind = _TYPE_NAMES.get(type(note), "a timestamp")
        raise BotFault("protocol", f"sent {kind} as its note; a note is a string")
    return move, note[:MAX_NOTE_CHARACTERS] if note else None


def _whole_number(value: Any) -> int | None:
    """An integer, or a whole float: some languages have no other kind of number."""
    if type(value) is int or (type(value) is float and value.is_integer() and abs(value) < 2**63):
        return int(value)
    return None
