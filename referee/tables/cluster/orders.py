"""What passes between a cluster's client and its workers, which have the same version of the referee."""

import pickle
import zlib
from dataclasses import dataclass
from typing import Any

from referee.records.settings import Settings
from referee.tables.orders import Sitting


@dataclass
class Order:
    """Answered by what the table delivers, then by one `Answer`. With no fixtures, it only tries the bots."""

    run: str  # tables are kept warm for orders with the same value
    settings: Settings
    environment: dict[str, str]  # set for every bot
    hidden: list[str]  # the run and its bots' originals, as a worker may share the client's disk
    sitting: Sitting
    blamed: set[int]  # bots that start nowhere: they are not tried, and forfeit


@dataclass(frozen=True)
class Machine:
    """Equal for workers that share their cores."""

    name: str
    cores: tuple[int, ...]
    warning: str | None  # of what it cannot confine


@dataclass
class Answer:
    """The last word on an order. This plain one says that it was carried out."""

    worker: str


@dataclass
class NeedsFiles(Answer):
    bots: list[int]


@dataclass
class Refused(Answer):
    """This bot did not start on this worker."""

    bot: int
    reason: str
    surely_the_host: bool  # as with a missing toolchain; a failed build or start may be either's fault


@dataclass
class Unfit(Answer):
    """This worker cannot go on with this run."""

    reason: str


def encode(message: object) -> bytes:
    return zlib.compress(pickle.dumps(message, 5), 1)


def decode(data: bytes) -> Any:
    return pickle.loads(zlib.decompress(data))
