"""Who rests and who is paused, with real processes."""

import contextlib
import subprocess
import sys
import time

import psutil
import pytest

from referee.tables import pausing
from referee.tables.clock import counts_queueing, process_cpu
from tests.support import unavailable, wait_until

SPINS_WHEN_TOLD = "print(flush=True)\ninput()\nwhile True: pass"


@contextlib.contextmanager
def at_rest(move_ms=1000):
    if not counts_queueing():
        unavailable("needs Linux's accounting of CPU time")
    command = [sys.executable, "-c", SPINS_WHEN_TOLD]
    with subprocess.Popen(command, stdin=-1, stdout=-1, bufsize=0, start_new_session=True) as bot:
        try:
            bot.stdout.readline()
            pauser = pausing.Pauser(bot.pid, move_ms)
            pausing.resting.add(pauser)
            pauser.look([bot.pid])
            yield bot, pauser
        finally:
            pausing.resting.clear()
            bot.kill()


def is_stopped(bot):
    return psutil.Process(bot.pid).status() == psutil.STATUS_STOPPED


def computes(bot, seconds):
    before = process_cpu(bot.pid)
    bot.stdin.write(b"\n")
    wait_until(lambda: process_cpu(bot.pid) > before + seconds)


def test_a_bot_that_waits_for_its_input_rests_until_a_move_is_slow():
    with at_rest() as (bot, pauser):
        time.sleep(0.05)
        pauser.look([bot.pid])
        assert pauser.may_rest and not is_stopped(bot)
        pausing.pause_the_resting()
        wait_until(lambda: is_stopped(bot))
        pauser.resume()
        wait_until(lambda: not is_stopped(bot))


def test_a_bot_that_computes_off_its_turn_never_rests_again_whatever_it_saved_up():
    with at_rest() as (bot, pauser):
        pauser.turn_seconds = 60
        pauser.look([bot.pid])
        computes(bot, 0.01)
        pauser.look([bot.pid])
        wait_until(lambda: is_stopped(bot))
        pauser.look([bot.pid])
        assert not pauser.may_rest


def test_computing_on_its_own_turns_is_no_offence():
    with at_rest() as (bot, pauser):
        computes(bot, 0.01)
        pauser.turn_seconds = 60
        pauser.look([bot.pid])
        assert pauser.may_rest


@pytest.mark.parametrize("move_ms", [99, None])
def test_nobody_rests_on_a_short_clock_or_none(move_ms):
    with at_rest(move_ms) as (_, pauser):
        assert not pauser.may_rest
