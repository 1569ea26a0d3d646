"""A question and its answer over real pipes, with the test as the bot, on a mock clock."""

import os

import msgpack
import pytest
import trio
import trio.testing

from referee.tables import clock, exchange
from referee.tables.exchange import Exchange
from referee.tables.pausing import Pauser
from referee.tables.wire import BotFault

READY = msgpack.packb({"type": "ready"})


class Pipes:
    """What an Exchange needs of a BotProcess."""

    pid, stderr_open, overran, status = 0, False, None, None

    def __init__(self):
        self.pauser = Pauser(0, 1000)
        self.pauser.groups.clear()
        self.bot_reads, self.stdin = os.pipe()
        self.stdout, self.bot_writes = os.pipe()
        self.stderr, self.bot_logs = os.pipe()
        for descriptor in (self.stdin, self.stdout):
            os.set_blocking(descriptor, False)

    def probe(self):
        pass

    def exit_status(self):
        return self.status

    async def exits_within(self, seconds):
        return self.status is not None


@pytest.fixture
def bot():
    pipes = Pipes()
    yield pipes
    for name in ("bot_reads", "stdin", "stdout", "bot_writes", "stderr", "bot_logs"):
        os.close(getattr(pipes, name))


@pytest.fixture
def ask(bot, monkeypatch):
    """Asks, while the bot does each of `acts` at its time. The kernel counts no CPU for it."""
    mock = trio.testing.MockClock(autojump_threshold=0)
    monkeypatch.setattr(exchange, "monotonic", mock.current_time)
    monkeypatch.setattr(clock, "monotonic", mock.current_time)
    monkeypatch.setattr(clock, "process_time", lambda: 0)
    monkeypatch.setattr(clock.Stopwatch, "_sample", lambda *given: ({}, 1.0))

    def ask(acts, limit_ms=1000):
        talk, outcome = Exchange(bot, 10), []

        async def act():
            for moment, action in acts.items():
                await trio.sleep_until(moment)
                action() if callable(action) else os.write(bot.bot_writes, action)

        async def main():
            async with trio.open_nursery() as nursery:
                nursery.start_soon(act)
                assert talk.ask(b"question") is None
                mock.jump(0.001)  # the quick window, in which the referee blocks
                try:
                    outcome.append(await talk.wait(limit_ms))
                except BotFault as fault:
                    outcome.append(fault)
                nursery.cancel_scope.cancel()

        trio.run(main, clock=mock)
        return outcome[0], talk.micros / 1000

    return ask


def test_a_quick_answer_needs_no_wait_and_brings_what_was_queued(bot):
    talk = Exchange(bot, 1000)
    talk.tell(b"end,")
    os.write(bot.bot_writes, READY)
    assert talk.ask(b"start") == {"type": "ready"}
    assert os.read(bot.bot_reads, 100) == b"end,start" and talk.micros <= 10_000


def test_an_answer_just_in_time_is_charged_what_it_took(ask, bot):
    assert ask({0.999: READY}) == ({"type": "ready"}, pytest.approx(999, abs=0.01))
    assert bot.pauser.is_paused


def test_an_answer_just_too_late_is_a_timeout(ask):
    fault, _ = ask({0.9905: READY}, limit_ms=990)
    assert (fault.kind, fault.charged_ms) == ("timeout", 990.5) and "answered late" in fault.detail


def test_silence_is_a_timeout_within_a_tick_of_the_limit(ask):
    fault, _ = ask({})
    assert fault.kind == "timeout" and 1000 < fault.wall_ms <= 1051
    assert "had not read the message" in fault.detail


def test_with_no_limit_an_answer_may_take_a_minute(ask):
    assert ask({60: READY}, limit_ms=None)[0] == {"type": "ready"}


def test_a_reply_may_come_in_parts(ask):
    assert ask({0.2: READY[:4], 0.7: READY[4:]})[0] == {"type": "ready"}


def test_half_a_reply_is_named_in_the_timeout(ask):
    assert "only the first 4 bytes" in ask({0.2: READY[:4]})[0].detail


def test_an_exit_is_a_crash_and_no_timeout(ask, bot):
    fault, _ = ask({0.3: lambda: setattr(bot, "status", -11)})
    assert (fault.kind, fault.detail) == ("crash", "was killed by SIGSEGV")


def test_without_the_kernels_counts_a_silent_bot_is_not_called_idle(ask, monkeypatch):
    monkeypatch.setattr(clock.Stopwatch, "_sample", lambda *given: ({}, 0.0))
    detail = ask({})[0].detail
    assert "still computing, or had not flushed" in detail and "idle" not in detail
