"""Streams that are closed or full, and errors that come in groups."""

import os
import shlex
import subprocess

import pytest

from referee.cli import main
from referee.errors import BadInput, HostFault
from tests.processes import PLAIN, SHORT, stored_matches
from tests.support import BOTS, REFEREE, ROOT, unavailable

STORED = ROOT / "tests/store/format-1/oh-well"


def in_a_shell(redirection, *arguments):
    if "/dev/full" in redirection and not os.path.exists("/dev/full"):
        unavailable("needs /dev/full")
    command = f"{shlex.join([*REFEREE, *map(str, arguments)])} {redirection}"
    done = subprocess.run(command, shell=True, capture_output=True, text=True)
    assert "Traceback" not in done.stderr and "Exception ignored" not in done.stderr
    return done


def test_verify_with_no_stdout_still_gives_its_status():
    assert in_a_shell(">&-", "verify", STORED).returncode == 0


@pytest.mark.parametrize("arguments", [["verify", STORED], ["export", STORED], ["--help"], ["run", "--help"]])
def test_output_to_a_full_device_is_a_host_fault(arguments):
    done = in_a_shell(">/dev/full", *arguments)
    assert done.returncode == 3 and "No space left" in done.stderr


@pytest.mark.parametrize("redirection", ["2>&- <&-", "2>/dev/full"])
def test_a_run_needs_no_stderr(redirection):
    done = in_a_shell(redirection, "run", "--bots", *[PLAIN] * 3, "--matches", 1, *SHORT, "--out", "run")
    assert done.returncode == 0 and stored_matches("run") == 1 and "Seed hash" not in done.stdout


def test_every_error_of_a_group_is_reported_once(capsys):
    group = ExceptionGroup("", [BadInput("one"), ExceptionGroup("", [HostFault("two"), BadInput("one")])])
    assert main.report(group) == 3
    assert capsys.readouterr().err == "one\ntwo\n"


def test_a_bug_is_not_hidden_behind_an_expected_error():
    with pytest.raises(ExceptionGroup):
        main.report(ExceptionGroup("", [BadInput("one"), KeyError("a bug")]))


def with_no_reader(*arguments):
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "w") as closed:
        done = subprocess.run([*REFEREE, *map(str, arguments)], stdout=closed, stderr=subprocess.PIPE)
    assert b"Broken pipe" not in done.stderr
    return done.returncode


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        (["compare", "sample:random", "sample:heuristic", "--require", "better", "--max-matches", 4], 1),
        (["run", "--bots", BOTS / "illegal.py", PLAIN, PLAIN, "--matches", 1, "--strict", *SHORT], 1),
        (["check", BOTS / "illegal.py", "--table-size", 3, *SHORT], 1),
        (["verify", STORED, "--seed-hash", "0" * 64], 1),
        (["verify", STORED], 0),
        (["export", STORED, "--decisions"], 0),
    ],
)
def test_a_closed_pipe_leaves_the_status_as_it_is(arguments, status):
    assert with_no_reader(*arguments) == status


def test_another_broken_pipe_is_no_success():
    assert main.report(BrokenPipeError()) == 3
