"""What is fixed for every match of a run."""

import hashlib
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

from referee.games import Game, Rules, find_game
from referee.games.faults import Edition, edition, require_edition


@dataclass(frozen=True, slots=True)
class Limits:
    """None is no limit."""

    move_ms: int | None = 1000
    bank_ms: int = 0
    start_ms: int | None = 10_000
    memory_mb: int | None = 1024

    def as_options(self) -> dict[str, str]:
        """As the command line takes them."""

        def time(ms: int | None) -> str:
            return "none" if ms is None else f"{ms}ms" if ms % 1000 else f"{ms // 1000}s"

        return {
            "--move-time": time(self.move_ms),
            "--time-bank": time(self.bank_ms),
            "--start-time": time(self.start_ms),
            "--memory": "none" if self.memory_mb is None else f"{self.memory_mb}M",
        }


@dataclass(frozen=True, slots=True)
class Settings:
    game: str
    rules: Rules
    players: int
    seed: str = field(repr=False)
    limits: Limits = Limits()
    duplicate: bool = True
    python: str | None = None
    sandbox: bool = False
    trust: bool = False  # then, outside the sandbox, bots are not confined
    install: bool = True  # whether the packages that bots declare are installed
    edition: Edition | None = None  # of an outside game, unless it was stored before format 3

    def load_game(self) -> Game:
        return find_game(self.game)(self.rules)

    def with_edition(self) -> Self:
        """For a new run or league: with what `unchanged_game` will need."""
        return replace(self, edition=edition(self.load_game(), self.players))

    def unchanged_game(self) -> Game:
        """The game to play or replay by. GameChanged if it no longer plays as it did."""
        game = self.load_game()
        if self.edition:
            require_edition(game, self.edition)
        return game

    @property
    def seed_hash(self) -> str:
        """Safe to publish before play: it pins the seed without giving it away."""
        return hashlib.sha256(self.seed.encode()).hexdigest()

    def to_data(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Self:
        before_format_3 = {"install": False, "trust": not data.get("sandbox")}
        return cls(**{**before_format_3, **data, "limits": Limits(**data["limits"])})
