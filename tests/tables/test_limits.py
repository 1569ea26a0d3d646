import json
import os
from pathlib import Path

import pytest

from tests.processes import PLAIN, SHORT, play_against_plain, write_bot
from tests.support import referee


def kinds(matches):
    return [forfeit["kind"] for match in matches for forfeit in match["forfeits"]]


def test_the_bank_pays_for_slow_moves_until_it_is_empty_and_is_filled_each_match():
    bot = write_bot(
        "slow.py",
        "import time\nfrom plain import move, play\n"
        "play(lambda turn: time.sleep(0.3) or move(turn, note=str(turn['time_ms'])))",
    )
    matches = play_against_plain(bot, *SHORT, "--move-time", "100ms", "--time-bank", "500ms", matches=2)
    assert kinds(matches) == ["timeout", "timeout"]
    for match in matches:
        first, second = [move for move in match["moves"] if "note" in move]
        assert first["note"] == "600"
        assert int(second["note"]) == int(600 - (first["ms"] - 100))


def test_starting_has_its_own_allowance():
    bot = write_bot("slow.py", "import time\nfrom plain import play\ntime.sleep(0.6)\nplay()")
    assert kinds(play_against_plain(bot, *SHORT, "--move-time", "200ms")) == []
    done = referee("run", "--bots", bot, PLAIN, PLAIN, "--start-time", "300ms", status=2)
    assert done.stderr.startswith("slow did not start: it did not answer in time")
    assert list(Path("results").iterdir()) == []


def hoarders(children, shared):
    """Each child holds 60 MB: its own, or the same 60 MB as its parent."""
    return write_bot(
        "hoard.py",
        f"""import os, time
from plain import move, play
def hoard(turn):
    common = {60_000_000 if shared else 0} * b"x"
    for _ in range({children}):
        if os.fork() == 0:
            os.setsid()
            if os.fork() == 0:
                own = {0 if shared else 60_000_000} * b"x"
                time.sleep(60)
            os._exit(0)
    time.sleep(1.5)
    return move(turn)
play(hoard, at=1)""",
    )


def test_memory_is_counted_over_the_whole_tree_daemons_included():
    assert kinds(play_against_plain(hoarders(3, False), *SHORT, "--memory", 150, "--move-time", 9)) == [
        "resources"
    ]


def test_pages_that_children_share_are_counted_once():
    assert kinds(play_against_plain(hoarders(3, True), *SHORT, "--memory", 150, "--move-time", 9)) == []


def test_a_bot_and_its_daemon_are_paused_off_turn():
    ponders = write_bot(
        "ponders.py",
        """import mmap, os, threading, time
from plain import move, play
ticks = memoryview(mmap.mmap(-1, 16)).cast("q")
def tick(index):
    for _ in range(6000):
        time.sleep(0.01)
        ticks[index] += 1
if os.fork() == 0:
    os.setsid()
    tick(1)
    os._exit(0)
threading.Thread(target=tick, args=[0], daemon=True).start()
time.sleep(0.05)
play(lambda turn: move(turn, note=str(ticks.tolist())))""",
    )
    slow = write_bot(
        "slow.py", "import time\nfrom plain import *\nplay(lambda t: time.sleep(0.15) or move(t))"
    )

    def ticks_while_the_others_think(*flags):
        referee("run", "--bots", ponders, slow, slow, *SHORT, "--matches", 1, *flags)
        moves = json.loads(referee("export").stdout)["moves"]
        first, *_, last = (json.loads(move["note"]) for move in moves if "note" in move)
        return [after - before for before, after in zip(first, last, strict=True)]

    assert max(ticks_while_the_others_think()) < 20
    assert min(ticks_while_the_others_think("--move-time", "none")) > 30


def test_a_bot_runs_freely_after_the_end_and_may_save_its_state_before_it_exits():
    bot = write_bot(
        "saves.py",
        "import time\nfrom plain import play\nended = []\nplay(on_end=lambda: ended.append(1))\n"
        "time.sleep(0.3)\nopen('saved', 'w').write(str(len(ended)))",
    )
    play_against_plain(bot, *SHORT, "--move-time", "100ms", "--trust")
    assert Path("saved").read_text() == "1"


@pytest.mark.alone
def test_quick_bots_share_a_core_until_one_stops_to_think():
    if not hasattr(os, "sched_getaffinity") or len(os.sched_getaffinity(0)) < 2:
        pytest.skip("needs Linux and two cores")
    bot = write_bot(
        "cores.py",
        """import os, time
from plain import move, play
def count_cores(turn):
    if len(os.sched_getaffinity(0)) > 1:
        return move(turn)
    time.sleep(0.1)
    return move(turn, note=str(len(os.sched_getaffinity(0))))
play(count_cores)""",
    )
    # The threshold is lowered, so that the test does not depend on this machine's speed.
    Path("sitecustomize.py").write_text(
        "import sys\nif 'table_main' in ' '.join(sys.orig_argv):\n"
        "    from referee.system import cpu_affinity\n    cpu_affinity.MIN_MOVES_PER_SECOND = 1\n"
    )
    arguments = ["--bots", bot, PLAIN, PLAIN, "--rule", "target=1500", "--matches", 1, "--jobs", 1]
    referee("run", *arguments, env={**os.environ, "PYTHONPATH": os.getcwd()})
    notes = {move["note"] for move in json.loads(referee("export").stdout)["moves"] if "note" in move}
    assert notes == {str(len(os.sched_getaffinity(0)))}
