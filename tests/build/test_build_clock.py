from types import SimpleNamespace

import pytest

from referee.bots.build import commands
from referee.errors import HostFault


def seconds_until_over(monkeypatch, *, cores, is_working, load=0):
    """For a limit of 10 s, and a build that gets this many cores."""
    now = 0
    monkeypatch.setattr(commands, "time", SimpleNamespace(monotonic=lambda: now))
    monkeypatch.setattr(commands.process_tree, "tree_of", lambda pid: [pid])
    monkeypatch.setattr(commands, "_cpu_seconds", lambda pid: cores * now)
    monkeypatch.setattr(commands, "_is_runnable", lambda pid: is_working)
    monkeypatch.setattr(commands.os, "getloadavg", lambda: (load, load, load))
    clock = commands.BuildClock(1, 10)
    while not clock.is_over():
        now += 1
    return now


@pytest.mark.parametrize(
    ("cores", "is_working", "seconds"),
    [(1, True, 11), (8, True, 11), (0, False, 11), (0.25, True, 41), (0, True, 51)],
)
def test_waiting_for_a_core_is_not_charged(cores, is_working, seconds, monkeypatch):
    assert seconds_until_over(monkeypatch, cores=cores, is_working=is_working) == seconds


def test_an_overloaded_machine_is_not_the_bots_fault(monkeypatch):
    with pytest.raises(HostFault, match="too busy"):
        seconds_until_over(monkeypatch, cores=0.01, is_working=True, load=10_000)
