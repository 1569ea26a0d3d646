"""The bulky parts of a match as bytes, and the digest that seals it."""

import hashlib
import json
import zlib
from collections.abc import Sequence
from typing import Any

import msgpack

from referee.records.entrant import Entrant
from referee.records.match import MatchRecord
from referee.records.settings import Settings

# Far beyond any real match. A store may come from a stranger.
MAX_UNPACKED_BYTES = 64 * 1024 * 1024


def squeeze(parts: list[Any]) -> bytes:
    return zlib.compress(msgpack.packb(parts), 3)


def unsqueeze(blob: bytes) -> Any:
    inflater = zlib.decompressobj()
    data = inflater.decompress(blob, MAX_UNPACKED_BYTES)
    if not inflater.eof:
        raise ValueError("its data is cut short")
    return msgpack.unpackb(data)


def seal_of(settings: Settings) -> bytes:
    """The part of every digest that ties a match to its run's seed, rules and limits."""
    limits = settings.limits
    fixed = [
        settings.seed,
        settings.game,
        settings.rules,
        settings.players,
        settings.duplicate,
        settings.sandbox,
    ]
    fixed += [limits.move_ms, limits.bank_ms, limits.start_ms, limits.memory_mb]
    return hashlib.sha256(json.dumps(fixed, sort_keys=True).encode()).digest()


def digest_of(seal: bytes, record: MatchRecord, seated: Sequence[Entrant]) -> bytes:
    sealed = [
        [
            record.number,
            record.board,
            [[entrant.name, entrant.sha256, *entrant.variables] for entrant in seated],
        ],
        [record.moves, record.movers, record.micros, record.first_ids],
        [record.scores, record.places, record.statistics, [list(forfeit) for forfeit in record.forfeits]],
    ]
    return hashlib.sha256(seal + msgpack.packb(sealed)).digest()
