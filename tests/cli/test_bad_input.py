from pathlib import Path

import pytest

from referee.cli.main import COMMANDS, dispatch
from referee.runs import options
from tests.processes import PLAIN, write_bot
from tests.support import referee

RUN = ["run", "--bots", "sample:random", "sample:random", "sample:random"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["rnu"], "Did you mean run?"),
        (["run"], "--bots"),
        ([*RUN, "missing.py"], "missing.py"),
        (RUN[:-1], "oh-well needs 3 to 7 players and got 2 bots. Add one, or pass --fill sample:random."),
        ([*RUN, "--table-size", "5"], "needs 5 bots and got 3"),
        ([*RUN, "--table-size", "9"], "3 to 7"),
        ([*RUN, "--game", "ohwell"], "Did you mean oh-well?"),
        ([*RUN, "--rule", "targt=5"], "Did you mean target?"),
        ([*RUN, "--rule", "target"], "NAME=VALUE"),
        ([*RUN, "--game", "smartmatch", "--rule", "deck=absent.toml"], "absent.toml"),
        ([*RUN, "--move-time", "soon"], "write 250ms, 2s, 0.5 or none"),
        ([*RUN, "--move-time", "0"], "write none"),
        ([*RUN, "--time-bank", "none"], "cannot be endless"),
        ([*RUN, "--memory", "lots"], "write 512M"),
        ([*RUN, "--matches", "0"], "whole number"),
        ([*RUN, "--python", "/no/python"], "is not a program"),
        ([*RUN, "--seed", ""], "--seed needs"),
        ([*RUN, "--out", "taken"], "nothing is overwritten"),
        ([*RUN, "--out", "taken/notes.txt"], "Cannot make the folder"),
        (["table"], "no run in results/"),
        (["resume", "nowhere"], "no such folder"),
        (["export", "taken"], "no run.sqlite"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_gets_one_line_and_leaves_nothing_behind(arguments, words):
    Path("taken").mkdir()
    Path("taken/notes.txt").write_text("mine")
    done = referee(*arguments, status=2)
    (line,) = done.stderr.splitlines()
    assert words in line
    assert done.stdout == ""
    assert {str(path) for path in Path().rglob("*")} - {"results"} == {"taken", "taken/notes.txt"}


def test_every_bot_that_cannot_start_is_named_before_any_match():
    talks = write_bot("talks.py", "print('Loading model...', flush=True)\nimport plain\nplain.play()")
    fails = write_bot("fails.py", "import no_such_module")
    stderr = referee("run", "--bots", talks, PLAIN, fails, "--out", "run", status=2).stderr
    assert 'talks did not start: it wrote text to stdout ("Loading model...")' in stderr
    assert "fails did not start: it exited with status 1" in stderr
    assert "No module named 'no_such_module'" in stderr
    assert not Path("run").exists()


def test_durations_and_sizes():
    durations = ["250ms", "2s", "0.5", ".25 S", "2m", "None"]
    assert [options.duration(text) for text in durations] == [250, 2000, 500, 250, 120_000, None]
    assert [options.size(text) for text in ["512M", "2G", "512", "1.5GiB", "none"]] == [
        512,
        2048,
        512,
        1536,
        None,
    ]


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        dispatch([command, "--help"])
    assert capsys.readouterr().out.startswith(f"usage: referee {command}")
