"""The messages between the referee and one bot, laid out for a person."""

import json
import re
import sys

from referee.games.wording import flow
from referee.records.messages import Message
from referee.text import printable
from referee.tools.debug import Input

DEEPEST = 8
_DEBUGGER_PROMPT = re.compile(r"\(Pdb\+*\) |ipdb> ")
_NEEDS_NO_QUOTES = re.compile(r"(?!\d+$|nil$|true$|false$)\w[\w:!.-]*")


def compact(value: object, depth: int = 0) -> str:
    """Like JSON with less punctuation. A string keeps its quotes where it could pass for anything else."""
    if depth > DEEPEST:
        return "..."
    if isinstance(value, dict):
        pairs = (f"{key}={compact(item, depth + 1)}" for key, item in value.items() if key != "type")
        kind = compact(value["type"], depth + 1) if "type" in value else ""
        return f"{kind}{{{' '.join(pairs)}}}"
    if isinstance(value, list):
        return f"[{' '.join(compact(item, depth + 1) for item in value)}]"
    if isinstance(value, str) and _NEEDS_NO_QUOTES.fullmatch(value):
        return value
    return "nil" if value is None else json.dumps(value, ensure_ascii=False, default=repr)


def message_lines(message: Message, at: int | None) -> list[str]:
    """Its plain values on the first line, and each map or array below."""
    plain, lines = [message["type"]], []
    for key, value in message.items():
        if not isinstance(value, dict | list):
            plain += [] if key == "type" else [f"{key}={compact(value)}"]
            continue
        items = (
            [f"{name}={compact(item)}" for name, item in value.items()]
            if isinstance(value, dict)
            else [compact(item) for item in value]
        )
        lines += flow(printable(f"     {key!s:<6} "), map(printable, items or ["(none)"]), " ")
    return [printable(f"-> {' '.join(plain)}") + ("" if at is None else f"  (move {at})"), *lines]


class Traffic:
    """The messages go to stdout, and the bot's log to stderr. If `quiet`, messages wait for `show_held`."""

    def __init__(self, *, quiet: bool) -> None:
        self.was_late = False  # by a run's clock, with its last answer
        self.has_prompted = False
        self._passed_limit_ms: int | None = None
        self._quiet = quiet
        self._held: list[str] = []
        self._log_ends_mid_line = False

    def sent(self, sent: Input) -> None:
        self._held.clear()
        self.was_late, self.has_prompted, self._passed_limit_ms = False, False, None
        self._show(message_lines(sent.message, sent.at))

    def answered(self, move: str | None, note: str | None, micros: int) -> None:
        self.was_late = self._passed_limit_ms is not None and micros > self._passed_limit_ms * 1000
        reply = "ready" if move is None else f"move {compact(move[:60])}"
        remark = f"  note: {note}" if note else ""
        self._show([printable(f"<- {reply}  ({micros / 1000:,.1f} ms){remark}")])

    def is_overdue(self, limit_ms: int) -> None:
        if self.has_prompted:
            return
        self._passed_limit_ms = limit_ms
        self._show(
            [f"   No answer in the {limit_ms:,} ms allowed: busy, or no flush? Waiting; Ctrl-C stops."]
        )
        self.show_held()

    def logged(self, text: str) -> None:
        if text:
            self.has_prompted |= _DEBUGGER_PROMPT.search(text) is not None
            lines = text.replace("\r\n", "\n").split("\n")
            sys.stderr.write("\n".join(printable(line.expandtabs(4)) for line in lines))
            sys.stderr.flush()
            self._log_ends_mid_line = bool(lines[-1])

    def _show(self, lines: list[str]) -> None:
        self._held += lines
        if not self._quiet:
            self.show_held()

    def show_held(self) -> None:
        if self._log_ends_mid_line:
            self.logged("\n")
        if self._held:
            print("\n".join(self._held), flush=True)
        self._held.clear()
