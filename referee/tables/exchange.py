"""One question to a bot and its answer, against the clock. This is the referee's hot path.

Most moves take microseconds, and a trip through trio's scheduler costs several times what the
pipes do. So `ask` is synchronous: write, block in poll() for a moment, read. That is three system
calls (see `pausing`), and as a table process serves one table, nothing else is kept waiting.
Whatever is unusual (a slow move, a line on stderr, a split, large or broken reply, a full pipe)
makes `ask` return None, and `wait` takes over from wherever it got to. `ask` judges nothing itself,
so no check is weaker for it.
"""

import contextlib
import fcntl
import select
import signal
import struct
import termios
from os import read, write
from time import monotonic

import trio
from msgpack import unpackb

from referee.records.messages import Message
from referee.system import cpu_affinity
from referee.tables.bot_process import BotProcess
from referee.tables.clock import Stopwatch, wall_ceiling
from referee.tables.pausing import QUICK_MS, pause_the_resting, resting
from referee.tables.wire import MAX_REPLY_BYTES, BotFault, ReplyReader

# unpackb allocates no more for any one array than its input is long, so this much is harmless.
_SMALL_REPLY_BYTES = 512


class Exchange:
    def __init__(self, process: BotProcess, shortest_limit_ms: int) -> None:
        self.micros = 0  # charged for the last answer
        self._process = process
        self._stdin, self._stdout, self._pauser = process.stdin, process.stdout, process.pauser
        self._reader = ReplyReader()
        self._unread = self._reader.pending
        self._unsent = b""
        self._asked_at = 0.0
        self._has_answered = self._stdin_broke = self._stdout_ended = False
        # The window is charged as wall time, so it is kept to a tenth of the limit.
        self._window = max(QUICK_MS, min(10, shortest_limit_ms // 10)) / 1000
        self._poller = select.poll()
        self._poller.register(process.stdout, select.POLLIN)
        self._poller.register(process.stderr, select.POLLIN)
        self._only_a_reply = [(process.stdout, select.POLLIN)]

    def ask(self, data: bytes) -> Message | None:
        """The answer if it comes at once. Otherwise call `wait`."""
        if self._unsent:
            data = self._unsent + data
            self._unsent = b""
        self._asked_at = asked_at = monotonic()
        pauser = self._pauser
        try:
            sent = write(self._stdin, data)
        except OSError:
            sent = 0
        pauser.resume()
        if sent < len(data):
            self._unsent = data[sent:]
            return None
        if self._unread or self._poller.poll(QUICK_MS) != self._only_a_reply:
            return None
        received = read(self._stdout, _SMALL_REPLY_BYTES)
        try:
            reply = unpackb(received)
        except (ValueError, TypeError, OverflowError):
            reply = None
        if type(reply) is not dict:
            self._reader.feed(received)
            return None
        taken = monotonic() - asked_at
        pauser.turn_seconds += taken
        if pauser.may_rest:
            resting.add(pauser)
        else:
            pauser.end_turn()
        # Any time past the window was the referee's: poll() would have given up by then.
        self.micros = int((taken if taken < self._window else self._window) * 1e6)
        return reply

    def tell(self, data: bytes) -> None:
        """Queue what needs no answer. It goes with the next `ask`, so the bot stays paused until then."""
        self._unsent += data

    async def flush(self) -> None:
        """Send what is queued, to a bot that is running."""
        while self._unsent and not self._stdin_broke:
            self._send()
            if self._unsent:
                self._process.drain_stderr()
                await trio.sleep(0.005)

    async def wait(self, limit_ms: int | None) -> Message:
        """The answer to the last `ask`, with the bot paused again, or a BotFault."""
        pause_the_resting()
        while (reply := self._pump()) is None and not self._is_cut_off():
            left = self._asked_at + self._window - monotonic()
            if left <= 0 or self._unsent:
                break
            self._poller.poll(left * 1000)
        if reply is None:
            reply = await self._wait_on_the_clock(limit_ms)
        else:
            self.micros = int(min(monotonic() - self._asked_at, self._window) * 1e6)
            self._end_turn()
        self._has_answered = True
        return reply

    async def _wait_on_the_clock(self, limit_ms: int | None) -> Message:
        cpu_affinity.unpin()
        limit = float("inf") if limit_ms is None else limit_ms / 1000
        tick = max(0.01, min(0.05, limit / 20))
        head_start = min(monotonic() - self._asked_at, self._window)
        watch = Stopwatch(self._process.pid, self._asked_at, head_start, tick)
        next_tick = monotonic() + tick
        while True:
            # Looked at before the pipe, so that a last reply before an exit still counts.
            exited = self._process.exit_status() is not None
            now = monotonic()
            reply = self._pump()
            if reply is not None:
                self._end_turn()
                watch.read(now, answered=True)
                if watch.charged > limit:
                    raise self._timeout(watch, limit, "answered late")
                self.micros = int(watch.charged * 1e6)
                self._process.probe()
                if self._process.overran:
                    raise self._process.overran
                return reply
            if exited or self._is_cut_off():
                raise await self._crash()
            if now >= next_tick:
                watch.read(now, answered=False)
                if watch.is_past(limit) or watch.awake > wall_ceiling(limit):
                    raise self._timeout(watch, limit, "did not answer in time", self._why_silent(watch))
                next_tick = now + tick
            await self._until_stirring(next_tick - monotonic())

    def _end_turn(self) -> None:
        self._pauser.end_turn()
        self._pauser.turn_seconds += monotonic() - self._asked_at

    def _is_cut_off(self) -> bool:
        return self._stdout_ended or self._stdin_broke

    def _send(self) -> None:
        try:
            self._unsent = self._unsent[write(self._stdin, self._unsent) :]
        except BlockingIOError:
            pass
        except BrokenPipeError:
            self._stdin_broke = True

    def _pump(self) -> Message | None:
        """Move whatever can move without blocking."""
        if self._unsent:
            self._send()
        if self._process.stderr_open:
            self._process.drain_stderr()
            if not self._process.stderr_open:
                self._poller.unregister(self._process.stderr)
        reply = self._reader.take()
        if reply is None:
            with contextlib.suppress(BlockingIOError):
                received = read(self._stdout, MAX_REPLY_BYTES)
                self._stdout_ended = not received
                self._reader.feed(received)
                reply = self._reader.take()
        # A bot that answers without reading must not make us hoard its questions.
        return None if reply is None else self._unless_unasked(reply)

    def _unless_unasked(self, reply: Message) -> Message:
        if self._unsent and not self._stdin_broke:
            raise BotFault("protocol", "answered before it had read the question; read each message whole")
        return reply

    async def _until_stirring(self, seconds: float) -> None:
        waits = [(trio.lowlevel.wait_readable, self._stdout)]
        if self._process.stderr_open:
            waits.append((trio.lowlevel.wait_readable, self._process.stderr))
        if self._unsent:
            waits.append((trio.lowlevel.wait_writable, self._stdin))
        with trio.move_on_after(max(0, seconds)) as scope:

            async def stop_when_ready(index: int) -> None:
                wait_for, descriptor = waits[index]
                await wait_for(descriptor)
                scope.cancel()

            async with trio.open_nursery() as nursery:
                for index in range(len(waits)):
                    nursery.start_soon(stop_when_ready, index)

    async def _crash(self) -> BotFault:
        await self._process.exits_within(0.5)
        if self._process.overran:
            return self._process.overran
        status = self._process.exit_status()
        if status is None:
            pipe = "stdout" if self._stdout_ended else "stdin"
            return BotFault("crash", f"closed its {pipe}; keep it open until the input ends")
        if status < 0:
            names = {int(known): known.name for known in signal.Signals}
            return BotFault("crash", f"was killed by {names.get(-status, f'signal {-status}')}")
        hint = "; keep reading messages until the input ends" if status == 0 else ""
        return BotFault("crash", f"exited with status {status}{hint}")

    def _why_silent(self, watch: Stopwatch) -> str:
        if self._unread:
            return (
                f"It had sent only the first {len(self._unread)} bytes of a reply; write it whole, then flush"
            )
        if watch.charged < watch.awake / 10:
            return "It was stopped at the wall-time ceiling, having hardly had a CPU"
        if not watch.has_counts:
            return "It was still computing, or had not flushed its reply"
        if watch.cpu > watch.charged / 2:
            return "It was still computing"
        if self._unsent or _bytes_in_pipe(self._stdin):
            return "It had not read the message; read stdin as raw bytes"
        if not self._has_answered:
            return (
                "It was idle; flush stdout after each reply, and read stdin without waiting for a full buffer"
            )
        return "It was idle: asleep, blocked, or holding a reply that it did not flush"

    def _timeout(self, watch: Stopwatch, limit: float, what: str, why: str = "") -> BotFault:
        wall_ms, charged_ms = round(watch.wall * 1000, 1), round(watch.charged * 1000, 1)
        times = f"{charged_ms:,.1f} ms charged of {limit * 1000:,.0f} ms, in {wall_ms:,.1f} ms of wall time"
        return BotFault("timeout", f"{what} ({times})" + (f". {why}" if why else ""), wall_ms, charged_ms)


def _bytes_in_pipe(descriptor: int) -> int:
    (size,) = struct.unpack("i", fcntl.ioctl(descriptor, termios.FIONREAD, bytes(4)))
    return int(size)
