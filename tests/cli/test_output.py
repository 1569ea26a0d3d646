import contextlib
import fcntl
import json
import os
import pty
import re
import shutil
import struct
import subprocess
import termios

import pytest

from tests.support import BOTS, REFEREE, exported, referee


def test_a_terminal_gets_the_plan_a_bar_the_first_forfeit_and_the_table():
    screen, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 40, 200, 0, 0))
    arguments = ["run", "--bots", "sample:random", "sample:heuristic", BOTS / "illegal.py", "--matches", "9"]
    with subprocess.Popen([*REFEREE, *arguments], stdout=terminal, stderr=terminal) as process:
        os.close(terminal)
        shown = b""
        with contextlib.suppress(OSError):
            while data := os.read(screen, 4096):
                shown += data
    os.close(screen)
    text = shown.decode()
    assert process.returncode == 0
    order = [
        "9 matches",
        "0/9 matches",
        "illegal forfeits match",
        "See it: referee replay",
        "ank",
    ]
    assert re.search(".*".join(order), text, re.DOTALL), text
    assert re.search(r"[1-9]/9 matches, \d\d:\d\d left", text)
    assert text.count("forfeits match") == 1
    assert max(map(len, text.splitlines())) <= 100


@pytest.fixture(scope="module", params=["oh-well", "smartmatch"])
def run(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("output")
    shutil.copy(BOTS / "plain.py", folder)
    noter = folder / "noter.py"
    noter.write_text("from plain import *\nplay(lambda t: move(t, note=f'hm\\x1b[2J{t[\"id\"]}.'))")
    bots = [noter, "sample:heuristic", BOTS / "exits.py"]
    referee(
        "run", "--game", request.param, "--bots", *bots, "--matches", 1, "--seed", 1, "--out", folder / "run"
    )
    return folder / "run"


def test_a_replay_shows_notes_and_forfeits_as_text(run):
    text = referee("replay", run, "--match", 1).stdout
    (match,) = exported(run)
    first = next(move for move in match["moves"] if "note" in move)
    assert f"> noter on {first['move']}: hm\\x1b[2J1." in text
    assert text.count("> noter on") == sum("note" in move for move in match["moves"])
    assert "crash. It exited with status 7." in text
    assert "\x1b" not in text
    assert max(map(len, text.splitlines())) <= 100


def test_a_replay_from_one_seat_leaves_out_what_it_did_not_see(run):
    seat = exported(run)[0]["seats"].index("heuristic")
    text = referee("replay", run, "--match", 1, "--seat", seat).stdout
    assert "noter on" not in text
    assert "giving up" not in text
    replay = ["replay", run, "--match", 1, "--format", "json"]
    assert len(json.loads(referee(*replay).stdout)["events"][0]["hands"]) == 3
    assert "hands" not in json.loads(referee(*replay, "--seat", seat).stdout)["events"][0]
    assert "seats are 0 to 2" in referee(*replay, "--seat", 3, status=2).stderr
    assert "has no match 2" in referee("replay", run, "--match", 2, status=2).stderr


def test_decisions_are_exported_with_what_the_bot_saw_and_without_the_stand_ins(run):
    (match,) = exported(run)
    own = [move for move in match["moves"] if move["ms"] is not None]
    decisions = exported(run, "--decisions")
    assert [(d["seat"], d["move"], d["note"]) for d in decisions] == [
        (m["seat"], m["move"], m.get("note")) for m in own
    ]
    for decision in decisions:
        seat = decision["seat"]
        assert decision["move"] in decision["legal"]
        assert decision["view"]["seat"] == seat
        assert [decision[key] for key in ("bot", "score", "place")] == [
            match[key][seat] for key in ("seats", "scores", "places")
        ]


def test_a_reader_that_leaves_early_causes_no_error(run):
    with subprocess.Popen([*REFEREE, "export", run, "--decisions"], stdout=-1, stderr=-1) as process:
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 0
