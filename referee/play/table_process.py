"""A table process, from the outside. One process a table keeps one table's load off another's clock."""

import contextlib
import os
import secrets
import signal
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import trio

import referee
from referee.errors import RefereeError
from referee.play.orders import Done, HandshakeOrder, Inbox, PlayOrder, frame
from referee.records.match import MatchRecord
from referee.system.process_tree import kill_marked

_MARK = "REFEREE_TABLE"
# -P keeps a user's own random.py, in the current folder, from being imported.
_BOOT = """import sys
if sys.argv[1] not in sys.path: sys.path.insert(0, sys.argv[1])
from referee.play.table_main import main
main()"""


class TableDied(Exception):
    """Its process was killed. What it had not delivered can be played again."""


class Table:
    """Bound to no one trio run. After any error from `carry_out`, close it."""

    def __init__(self) -> None:
        self._mark = secrets.token_hex(8)
        # In a session of its own, it outlives a kill of the referee's group, and can clear up.
        self._popen = subprocess.Popen(
            [sys.executable, "-P", "-c", _BOOT, str(Path(referee.__file__).parent.parent)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, _MARK: self._mark},
            start_new_session=True,
        )
        assert self._popen.stdin and self._popen.stdout
        self._orders, self._results = self._popen.stdin, self._popen.stdout
        os.set_blocking(self._orders.fileno(), False)
        self._inbox = Inbox(self._results.fileno())

    async def carry_out(
        self, order: PlayOrder | HandshakeOrder, deliver: Callable[[MatchRecord], None]
    ) -> Done:
        data = frame(order)
        try:
            while data:
                await trio.lowlevel.wait_writable(self._orders)
                data = data[os.write(self._orders.fileno(), data) :]
        except BrokenPipeError:
            raise TableDied from None
        while True:
            try:
                message = await self._inbox.receive()
            except EOFError:
                raise TableDied from None
            if isinstance(message, Done):
                return message
            if isinstance(message, RefereeError):
                raise message
            assert isinstance(message, MatchRecord)
            deliver(message)

    def send_signal(self, number: signal.Signals) -> None:
        self._popen.send_signal(number)

    def hang_up(self) -> None:
        """Tell it to go, without waiting."""
        self._orders.close()
        self._results.close()
        self.send_signal(signal.SIGCONT)

    def close(self) -> None:
        self.hang_up()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._popen.wait(1)
        if self._popen.returncode != 0:
            self._popen.kill()
            self._popen.wait()
            kill_marked(_MARK, self._mark)
