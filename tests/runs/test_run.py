import hashlib
import json
import re
import sys
from collections import defaultdict
from pathlib import Path

import msgpack
import pytest

from referee.cli.main import dispatch
from referee.records.replay import transcript
from referee.store.reader import Store
from tests.processes import PLAIN, SHORT, Background, stored_matches, write_bot
from tests.support import BOTS, exported, referee, wait_until, without_times

SAMPLES = ["sample:random", "sample:random", "sample:heuristic"]


@pytest.mark.slow
def test_the_main_job():
    for name in "abc":
        Path(f"{name}.py").write_text(
            "from referee.bot import run\nrun(lambda t: t.random.choice(t.legal))\n"
        )
    done = referee("run", "--bots", "a.py", "b.py", "c.py")
    (folder,) = Path("results").glob("2*")
    assert re.fullmatch(r"\d{4}-\d\d-\d\d-1", folder.name)
    assert {path.name for path in folder.iterdir()} == {"run.sqlite", "bots"}
    assert referee("table").stdout == done.stdout
    assert "\x1b" not in done.stdout + done.stderr
    for words in ("a, b, c", "60 matches", str(folder)):
        assert words in done.stderr
    with Store(folder) as store:
        seed = store.settings.seed
        assert [(folder / entrant.path).read_text() for entrant in store.entrants()] == [
            Path(f"{name}.py").read_text() for name in "abc"
        ]
    assert re.fullmatch("[0-9a-f]{32}", seed)
    assert seed not in done.stdout + done.stderr
    assert f"Seed hash: {hashlib.sha256(seed.encode()).hexdigest()}" in done.stderr

    matches = exported(folder)
    assert [match["match"] for match in matches] == list(range(1, 61))
    assert all(max(match["scores"]) >= 100 and match["places"].count(1) == 1 for match in matches)
    table = json.loads(referee("table", "--format", "json").stdout)
    assert table["decisions"] == sum(len(match["moves"]) for match in matches)
    for row in table["standings"]:
        assert row["sha256"] == hashlib.sha256(Path("a.py").read_bytes()).hexdigest()
        assert row["wins"] == sum(match["seats"][match["places"].index(1)] == row["bot"] for match in matches)


@pytest.mark.parametrize("game", ["oh-well", "smartmatch"])
def test_matches_depend_on_the_seed_and_not_on_jobs_or_their_number(game):
    def play(seed, *flags):
        referee("run", "--game", game, "--bots", *SAMPLES, PLAIN, "--table-size", 3, "--seed", seed, *flags)
        return without_times([json.loads(line) for line in referee("export").stdout.splitlines()])

    alone = play("one", "--matches", 15, "--jobs", 1)
    assert play("one", "--matches", 11, "--jobs", 3) == alone[:11]
    assert play("two", "--matches", 1)[0]["moves"] != alone[0]["moves"]


RECORDER = """import os, plain
log = open(f"heard-{os.getpid()}", "wb", buffering=0)
open(f"surroundings-{os.getpid()}", "w").write(repr([sys.argv, dict(os.environ)]))
read = os.read
def record(*arguments):
    data = read(*arguments)
    log.write(data)
    return data
os.read = record
plain.play()"""


def test_no_process_sees_a_board_twice_or_the_seed_and_the_record_tells_what_it_was_sent():
    bot = write_bot("recorder.py", RECORDER)
    flags = [*SHORT, "--matches", 30, "--seed", "secret-seed", "--trust"]
    referee("run", "--bots", bot, PLAIN, PLAIN, *flags, "--out", "run")
    expected, board_of = {}, {}
    with Store(Path("run")) as store:
        for record in store.matches():
            sent = [
                msgpack.packb(message)
                for message, _ in transcript(store.settings, record, record.seats.index(0))
            ]
            seed = msgpack.unpackb(sent[1])["seed"]
            expected[seed], board_of[seed] = b"".join(sent[1:]), record.board
    boards_by_process = defaultdict(list)
    for path in Path().glob("heard-*"):
        unpacker = msgpack.Unpacker()
        unpacker.feed(path.read_bytes())
        hello, *messages = unpacker
        seeds = [message["seed"] for message in messages if message["type"] == "start"]
        assert path.read_bytes() == msgpack.packb(hello) + b"".join(expected[seed] for seed in seeds)
        boards_by_process[path] = [board_of[seed] for seed in seeds]
    assert sum(map(len, boards_by_process.values())) == 30
    assert all(len(set(boards)) == len(boards) for boards in boards_by_process.values())
    assert max(map(len, boards_by_process.values())) > 1
    assert not any(b"secret-seed" in path.read_bytes() for path in Path().glob("*-[0-9]*"))


def test_one_match_prints_its_score_sheet_and_a_partial_set_is_owned_up_to():
    done = referee("run", "--bots", *SAMPLES, "--matches", 1, "--out", "run")
    (match,) = exported("run")
    assert re.search(r"score +{} +{} +{}\n".format(*match["scores"]), done.stdout)
    assert "only 1 of 3 seatings" in done.stderr
    assert "referee resume run --matches 3" in done.stderr


def test_a_finished_run_can_be_extended_but_not_cut():
    arguments = ["run", "--bots", *SAMPLES, *SHORT, "--seed", 1]
    referee(*arguments, "--matches", 9, "--out", "whole")
    referee(*arguments, "--matches", 4, "--out", "parts")
    assert json.loads(referee("resume", "parts", "--matches", 9, "--format", "json").stdout)["matches"] == 9
    assert without_times(exported("parts")) == without_times(exported("whole"))
    assert "no match is ever dropped" in referee("resume", "parts", "--matches", 5, status=2).stderr


def test_fill_strict_and_quiet():
    arguments = [
        "run",
        *SHORT,
        "--fill",
        "sample:random",
        "--table-size",
        4,
        "--matches",
        4,
        "--strict",
        "--quiet",
    ]
    assert referee(*arguments, "--bots", BOTS / "illegal.py", status=1).stderr == ""
    rows = json.loads(referee(*arguments, "--bots", PLAIN, "--format", "json").stdout)["standings"]
    assert {row["bot"] for row in rows} == {"plain", "random", "random#2", "random#3"}


def test_without_duplicate_play_each_match_has_its_own_board():
    referee("run", "--bots", *SAMPLES, *SHORT, "--no-duplicate", "--matches", 5, "--out", "run")
    assert [match["board"] for match in exported("run")] == [1, 2, 3, 4, 5]


def test_a_run_can_be_read_while_it_goes_on_but_not_written():
    with Background("run", "--bots", *SAMPLES, "--matches", 100_000, "--jobs", 1, "--out", "run") as run:
        wait_until(lambda: stored_matches("run"))
        assert json.loads(referee("table", "run", "--format", "json").stdout)["matches"] > 0
        assert "Score sheet" in referee("replay", "run", "--match", 1).stdout
        assert exported("run")[0]["match"] == 1
        assert "in use" in referee("resume", "run", status=2).stderr
        assert "in use" in referee("run", "--bots", *SAMPLES, "--out", "run", status=2).stderr
        assert run.process.poll() is None


def test_a_file_that_changes_is_never_mixed_with_its_earlier_self():
    source = "from plain import *\nplay(lambda turn: move(turn, note='{}'))"
    bot = write_bot("mine.py", source.format("old"))
    with Background(
        "run", "--bots", bot, PLAIN, PLAIN, "--matches", 100_000, "--jobs", 1, "--out", "run"
    ) as run:
        wait_until(lambda: stored_matches("run"))
        write_bot("mine.py", source.format("new"))
        played = stored_matches("run")
        wait_until(lambda: stored_matches("run") > played + 6)
        run.process.terminate()
        run.process.wait()
    referee("resume", "run", "--matches", exported("run")[-1]["match"] + 3)
    assert {move.get("note") for match in exported("run") for move in match["moves"]} == {None, "old"}


def test_a_module_of_the_users_in_the_current_folder_is_not_imported_by_a_table():
    Path("trio.py").write_text("raise SystemExit('the wrong trio')")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("tests.support.REFEREE", [sys.executable, "-P", "-m", "referee"])
        referee("run", "--bots", *SAMPLES, *SHORT, "--matches", 1, "--out", "run")
    assert len(exported("run")) == 1


def test_absurd_jobs_are_capped_with_a_word_and_a_network_folder_is_named(monkeypatch):
    monkeypatch.setattr("referee.runs.driver.available_cores", lambda: 1)
    monkeypatch.setattr("referee.store.folders.network_file_system", lambda folder: "nfs4")
    said = referee("run", "--bots", *[PLAIN] * 3, "--matches", 1, *SHORT, "--jobs", 10_000).stderr
    assert "Playing 16 matches at a time, not 10,000" in said and "network file system (nfs4)" in said


def test_a_slow_start_is_not_silent(monkeypatch, capsys):
    monkeypatch.setattr("referee.runs.driver.QUIET_START_SECONDS", 0.01)
    assert dispatch(["run", "--bots", *["sample:random"] * 3, "--matches", "1", *SHORT]) == 0
    assert "Waiting for random to start..." in capsys.readouterr().err
