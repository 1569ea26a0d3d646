"""The bot's error, as opposed to ours (`referee.errors`)."""

from referee.records.match import ForfeitKind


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
