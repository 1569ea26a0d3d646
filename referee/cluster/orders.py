"""What passes between a cluster's client and its workers, which have the same version of the referee."""

import pickle
import zlib
from dataclasses import dataclass
from typing import Any

from referee.records.entrant import Entrant
from referee.records.match import Fixture
from referee.records.settings import Settings


@dataclass
class Probe:
    """Can this worker host such a run? Answered by Machine or Unfit."""

    settings: Settings


@dataclass
class Sitting:
    """Answered by Started for each of `untried` and a MatchRecord a fixture, then by Played.

    Or cut short by NeedsFiles, Refused or Unfit. With no fixtures, it only tries the bots.
    """

    run: str  # tables are kept warm for sittings with the same value
    settings: Settings
    environment: dict[str, str]  # set for every bot
    entrants: list[Entrant]
    untried: list[Entrant]
    fixtures: list[Fixture]


@dataclass(frozen=True)
class Machine:
    """Equal for workers that share their cores."""

    name: str
    identity: tuple[int, ...]
    cores: int


@dataclass
class Started:
    entrant: Entrant


@dataclass
class Played:
    pass


@dataclass
class NeedsFiles:
    entrants: list[Entrant]


@dataclass
class Refused:
    """This bot did not start on this worker."""

    entrant: Entrant
    reason: str
    surely_the_host: bool  # as with a missing toolchain; a failed build or start may be either's fault


@dataclass
class Unfit:
    """This worker cannot go on with this run."""

    reason: str


def encode(message: object) -> bytes:
    return zlib.compress(pickle.dumps(message, 5), 1)


def decode(data: bytes) -> Any:
    return pickle.loads(zlib.decompress(data))
