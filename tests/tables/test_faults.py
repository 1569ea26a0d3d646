"""Every bot in tests/bots is survived."""

import contextlib
import json
import resource
import signal
import time
from pathlib import Path

import psutil
import pytest

from tests.processes import PLAIN, SHORT, Background, play_against_plain, write_bot
from tests.support import BOTS, exported, referee

KILLED = -signal.SIGKILL
# The kind, words of the message, and the exit status.
FAULTS = {
    "exits": ("crash", "exited with status 7", 7),
    "segfaults": ("crash", "killed by SIGSEGV", -signal.SIGSEGV),
    "leaves_a_daemon": ("crash", "exited with status 3", 3),
    "closes_stdout": ("crash", "closed its stdout", KILLED),
    "hangs": ("timeout", "It was idle", KILLED),
    "spins": ("timeout", "still computing", KILLED),
    "never_reads": ("timeout", "had not read the message", KILLED),
    "never_flushes": ("timeout", "flush", KILLED),
    "half_reply": ("timeout", "first 10 bytes", KILLED),
    "replies_late": ("timeout", "of 200 ms", KILLED),
    "endless_stderr": ("timeout", "did not answer in time", KILLED),
    "replies_twice": ("protocol", "only once", KILLED),
    "wrong_id": ("protocol", "with id 99", KILLED),
    "wrong_types": ("protocol", "sent move [1.5]", KILLED),
    "stray_text": ("protocol", '("Thinking hard..."). stdout is for msgpack; log to stderr', KILLED),
    "endless_stdout": ("protocol", "64 KiB", KILLED),
    "huge_message": ("protocol", "64 KiB", KILLED),
    "nested_message": ("protocol", "nested too deeply", KILLED),
    "illegal": ("illegal", r"\x1b[31mZZ", KILLED),
    "grows": ("resources", "over the limit of 200 MiB", KILLED),
}
HARMLESS = ["chatty", "daemonises", "forks", "quits_after_a_match", "split_reply", "stubborn"]


def test_every_bot_is_listed():
    assert {path.stem for path in BOTS.glob("*.py")} == {*FAULTS, *HARMLESS, "plain", "tries_the_walls"}


@pytest.mark.parametrize("name", [*FAULTS, *HARMLESS])
def test_the_run_survives(name):
    move_time = "200ms" if FAULTS.get(name, [""])[0] == "timeout" else "20s"
    limits = ["--move-time", move_time, "--start-time", "1s", "--memory", "200M"]
    bots = [f"it={BOTS / name}.py", PLAIN, PLAIN]
    largest = 0
    with Background(
        "run", "--bots", *bots, *SHORT, *limits, "--matches", 2, "--jobs", 1, "--out", "run"
    ) as run:
        while run.process.poll() is None:
            with contextlib.suppress(psutil.Error):
                own = [psutil.Process(run.process.pid), *run.tables()]
                largest = max(largest, *(process.memory_info().rss for process in own))
            time.sleep(0.05)
        run.finish()
        assert not run.alive()
    assert 0 < largest < 150e6
    assert sum(path.stat().st_size for path in Path("run").glob("run.sqlite*")) < 200_000
    assert "\x1b" not in run.stdout + run.stderr

    matches = exported("run")
    assert [len(match["moves"]) for match in matches] == [12, 12]
    for match in matches:
        seat = match["seats"].index("it")
        if name in HARMLESS:
            assert match["forfeits"] == []
            continue
        kind, words, exit_status = FAULTS[name]
        (forfeit,) = match["forfeits"]
        assert (forfeit["seat"], forfeit["kind"], forfeit["exit_status"]) == (seat, kind, exit_status)
        assert words in forfeit["detail"]
        assert (match["scores"][seat], match["places"][seat]) == (0, 3)
        for index, move in enumerate(match["moves"]):
            assert (move["ms"] is None) == (move["seat"] == seat and index >= forfeit["at"])
        if kind == "timeout":
            assert forfeit["wall_ms"] >= forfeit["charged_ms"] >= 200
    assert run.stderr.count("it forfeits match") == (name in FAULTS)


def stderr_of(match):
    replay = json.loads(referee("replay", "run", "--match", match, "--format", "json").stdout)
    return replay["stderr"][replay["seats"].index("it")]


def test_the_stderr_of_a_crash_is_kept_with_its_match():
    play_against_plain(BOTS / "exits.py", *SHORT, "--move-time", "none", matches=2)
    assert stderr_of(1) == stderr_of(2) == "giving up\n"
    assert "giving up" in referee("replay", "run", "--match", 1).stdout


def test_stderr_and_notes_are_capped():
    (match,) = play_against_plain(BOTS / "chatty.py", "--rule", "hand_sizes=" + ",".join(10 * ["17"]))
    assert 8000 < len(stderr_of(1)) < 8300
    notes = [move["note"] for move in match["moves"] if "note" in move]
    assert notes == 160 * [200 * "n"]


def test_a_bot_that_answers_without_reading_cannot_block_the_referee():
    bot = write_bot(
        "deaf.py",
        "import fcntl, time\nfrom plain import send\nfcntl.fcntl(0, fcntl.F_SETPIPE_SZ, 4096)\n"
        "send({'type': 'ready'})\nsend({'type': 'ready'})\n"
        "for turn in range(1, 100):\n"
        "    send({'type': 'move', 'id': turn, 'move': 'draw' if turn % 3 else 'pass'})\n"
        "time.sleep(60)",
    )
    referee("run", "--game", "smartmatch", "--bots", bot, bot, "--matches", 1, "--seed", 1, "--out", "run")
    (match,) = exported("run")
    assert "before it had read the question" in match["forfeits"][0]["detail"]


def test_the_others_hear_of_a_forfeit_and_are_placed_among_themselves():
    listener = write_bot(
        "listener.py",
        "from plain import move, play\n"
        "def on_turn(turn):\n"
        "    heard = [event['seat'] for event in turn['events'] if event['type'] == 'forfeit']\n"
        "    return move(turn, note=' '.join(map(str, heard)))\n"
        "play(on_turn)",
    )
    bots = [listener, PLAIN, BOTS / "exits.py", BOTS / "illegal.py"]
    referee("run", "--bots", *bots, "--trust", "--matches", 1, "--out", "run")
    (match,) = exported("run")
    gone = sorted(forfeit["seat"] for forfeit in match["forfeits"])
    assert [match["seats"][seat] in ("exits", "illegal") for seat in gone] == [True, True]
    assert sorted(int(seat) for move in match["moves"] for seat in move.get("note", "").split()) == gone
    assert sorted(match["places"]) in ([1, 2, 4, 4], [1, 1, 4, 4])
    referee("verify", "run")


def test_a_host_without_descriptors_is_no_forfeit():
    def few_descriptors():
        resource.setrlimit(resource.RLIMIT_NOFILE, (24, 24))

    arguments = ["run", "--bots", *7 * [PLAIN], *SHORT, "--jobs", 1, "--out", "run"]
    done = referee(*arguments, status=3, preexec_fn=few_descriptors)
    assert "Too many open files" in done.stderr
    assert exported("run") == []
