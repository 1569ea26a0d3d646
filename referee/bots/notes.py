"""What the referee remarks on while it copies and builds a bot.

A warning is printed by every command. Only `check` shows what is less, and it fails a bot on an error.
"""

import contextlib
import logging.handlers
from collections.abc import Iterable, Iterator

from referee.text import printable

log = logging.getLogger("referee.bots")


@contextlib.contextmanager
def collected() -> Iterator[list[logging.LogRecord]]:
    """Gather the notes of this block, in place of printing them."""
    handler = logging.handlers.BufferingHandler(capacity=1000)
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        yield handler.buffer
    finally:
        log.removeHandler(handler)
        log.setLevel(logging.NOTSET)


def tell_left_out(names: Iterable[str]) -> None:
    if names := sorted(set(names), key=lambda name: (name.count("/") - name.endswith("/"), name)):
        log.info("Left out: %s.", listed(names, 20))


def listed(names: Iterable[str], most: int = 5) -> str:
    names = list(names)
    return ", ".join(printable(name, 60) for name in names[:most]) + (
        " and more" if len(names) > most else ""
    )
