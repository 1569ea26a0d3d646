import contextlib
import os
import resource
import shutil
import sqlite3
import subprocess
from pathlib import Path

import pytest

from tests.league.leagues import new_league, play_at_random
from tests.processes import SHORT
from tests.support import REFEREE, exported, need, referee, unavailable

SAMPLES = ["--bots", "sample:random", "sample:random", "sample:heuristic"]
READERS = [["table"], ["export"], ["replay", "--match", "1"], ["verify"], ["resume"]]


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    referee("run", *SAMPLES, *SHORT, "--matches", 3, "--out", folder)
    return folder


@pytest.fixture
def run(finished):
    return Path(shutil.copytree(finished, "run"))


def in_own_mounts(mounts, script):
    """Run a shell script, in which "$@" is the referee. Mounts bind root too, unlike permissions."""
    need("bwrap")
    bwrap = ["bwrap", "--dev-bind", "/", "/", *map(str, mounts)]
    if subprocess.run([*bwrap, "true"], capture_output=True).returncode:
        unavailable("needs bubblewrap to be allowed its namespaces")
    done = subprocess.run([*bwrap, "sh", "-c", script, "sh", *REFEREE], capture_output=True, text=True)
    assert "Traceback" not in done.stderr, done.stderr
    return done


def test_a_full_disk_gives_a_clear_error_and_a_store_that_opens_and_resumes():
    os.mkdir("small")
    done = in_own_mounts(
        ["--size", 700_000, "--tmpfs", Path("small").absolute()],
        f'"$@" run {" ".join(SAMPLES)} --quiet --matches 9999 --out small/run; echo "run $?"; '
        'cat /dev/zero > small/rest; "$@" table small/run > /dev/null; echo "table $?"; '
        "cp -r small/run rescued",
    )
    assert done.stdout == "run 3\ntable 0\n", done.stderr
    assert "The disk may be full" in done.stderr
    assert "referee resume small/run" in done.stderr
    total = exported("rescued")[-1]["match"] + 2
    referee("resume", "rescued", "--matches", total)
    assert f"Verified {total} matches" in referee("verify", "rescued").stdout


@pytest.mark.slow
def test_a_league_on_a_full_disk_can_be_verified_and_backed_up():
    play_at_random(new_league("abc"), 2)
    os.mkdir("small")
    done = in_own_mounts(
        ["--size", 1_000_000, "--tmpfs", Path("small").absolute()],
        'cp -r league small; cat /dev/zero > small/rest; "$@" verify small/league && '
        '"$@" league backup small/league --out copy',
    )
    assert done.returncode == 0, done.stderr
    assert "Verified 2 matches" in done.stdout and "3 uploads and 2 matches" in done.stdout


def test_a_limit_on_file_size_is_the_hosts_fault():
    def small_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (400_000, 400_000))

    done = referee("run", *SAMPLES, "--matches", 9999, "--out", "run", status=3, preexec_fn=small_files)
    assert "Cannot write" in done.stderr
    referee("verify", "run")


def test_a_read_only_folder_can_be_read_and_is_not_written(run):
    done = in_own_mounts(
        ["--ro-bind", run.absolute(), run.absolute()],
        '"$@" verify run; "$@" resume run --matches 6; echo "resume $?"; '
        f'"$@" run {" ".join(SAMPLES)} --out run/new',
    )
    assert "Verified 3 matches" in done.stdout
    assert "resume 2" in done.stdout
    assert done.returncode == 2
    assert "run is read-only" in done.stderr
    assert "Cannot make the folder run/new" in done.stderr


@pytest.mark.parametrize("command", READERS, ids=lambda command: command[0])
def test_a_newer_format_is_refused_untouched(run, command):
    with contextlib.closing(sqlite3.connect(run / "run.sqlite")) as db:
        db.execute("PRAGMA user_version = 99")
    before = (run / "run.sqlite").read_bytes()
    assert "has format 99" in referee(*command, run, status=2).stderr
    assert (run / "run.sqlite").read_bytes() == before


@pytest.mark.parametrize("damage", ["empty", "text", "cut short", "overwritten"])
def test_a_damaged_store_gets_a_clear_message(run, damage):
    data = (run / "run.sqlite").read_bytes()
    damaged = {
        "empty": b"",
        "text": 99 * b"not a database ",
        "cut short": data[: len(data) // 2],
        "overwritten": data[:49152] + (len(data) - 49152) * b"\xff",
    }
    (run / "run.sqlite").write_bytes(damaged[damage])
    for command in ("table", "resume"):
        (line,) = referee(command, run, status=2).stderr.splitlines()
        assert "is damaged" in line
