"""A newcomer's first jobs, as real commands. `.ci/other-machines` runs these elsewhere too."""

import csv
import io
import json
import os
import re
import shlex
from pathlib import Path

import pytest

from tests.processes import SHORT, stored_matches
from tests.support import ROOT, need, referee, wait_until
from tests.web.sites import serving

pytestmark = pytest.mark.slow


def command(*arguments):
    return referee(*arguments, env=os.environ).stdout


def test_the_readmes_main_job():
    [arguments] = re.findall(r"\.venv/bin/referee (run .*)", (ROOT / "README.md").read_text())
    assert command(*shlex.split(arguments)).splitlines()[2].split()[:2] == ["1", "heuristic"]
    assert "Verified 60 matches" in command("verify")


def test_an_authors_first_bot():
    command("new", "mine")
    assert "passed all" in command("check", "mine", "--table-size", 3, *SHORT)
    assert "mine" in command("compare", "mine", "sample:random", "--max-matches", 4, *SHORT)
    Path("mine/bot.py").write_text("from referee.bot import run\nrun(lambda turn: turn.legal[-1])")
    options = ["--max-matches", 120, "--format", "json", *SHORT]
    assert "X" in json.loads(command("tune", "mine", "--param", "X=0:3", *options))["best"]


def test_a_sandboxed_league_from_its_first_upload_to_its_final():
    need("bwrap")
    command("league", "create", "cup", "--table-size", 3, "--matches-per-bot", 3, *SHORT)
    tokens = list(csv.DictReader(io.StringIO(command("league", "invite", "cup", "red", "green", "blue"))))
    command("new", "mine")
    with serving("cup") as client:
        for row in tokens:
            command("submit", "mine", "--to", client.base_url, "--token", row["token"])
        wait_until(lambda: stored_matches("cup") == 3, 120)
        wait_until(lambda: "green" in client.get("/").text)
        assert client.get("/matches/1").status_code == 200
    command("league", "close", "cup")
    rows = csv.DictReader(io.StringIO(command("league", "final", "cup", "--out", "final", "--format", "csv")))
    assert [(row["status"], row["forfeits_crash"]) for row in rows] == [("played", "0")] * 3
    assert "Verified 3 matches" in command("verify", "final/public")
