"""What a slow move is charged, given the kernel's counts."""

import pytest

from referee.tables import clock
from referee.tables.clock import Stopwatch

TICK = 0.05


@pytest.fixture
def timed(monkeypatch):
    """A stopwatch after a second of ticks. Each thread is (CPU, queueing) in seconds per second."""

    def timed(*threads, runnable=False):
        now = [0.0]

        def sample(self, known, moment):
            counts = [clock._Thread(cpu * moment, wait * moment, runnable, moment) for cpu, wait in threads]
            return dict(enumerate(counts)), 0.0

        monkeypatch.setattr(clock, "monotonic", lambda: now[0])
        monkeypatch.setattr(clock, "process_time", lambda: 0)
        monkeypatch.setattr(Stopwatch, "_sample", sample)
        watch = Stopwatch(0, 0.0, 0.0, TICK)
        for tick in range(1, 21):
            watch.read(tick * TICK, answered=False)
        return watch

    return timed


@pytest.mark.parametrize(
    ("threads", "charged"),
    [
        pytest.param([(1, 0)], 1, id="computing"),
        pytest.param([(0, 0)], 1, id="asleep"),
        pytest.param([(0.25, 0.75)], 0.25, id="on a busy host"),
        pytest.param([(0.2, 0.8)] * 4, 0.8, id="in a queue of its own threads"),
        pytest.param([(1, 0)] * 4, 1, id="on four cores"),
    ],
)
def test_the_charge_for_a_second(timed, threads, charged):
    assert timed(*threads).charged == pytest.approx(charged)


def test_a_stall_of_the_referee_is_not_charged(timed):
    watch = timed((0, 0))
    watch.read(31.0, answered=True)
    assert (watch.wall, watch.charged) == (31.0, pytest.approx(1))


def test_a_bot_that_may_be_queueing_is_out_of_time_only_by_its_cpu(timed):
    assert timed((0.1, 0)).is_past(0.5)
    assert not timed((0.1, 0), runnable=True).is_past(0.5)
    assert timed((0.6, 0), runnable=True).is_past(0.5)
