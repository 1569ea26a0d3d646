"""Runs and a league stored in format 3. Every later release must open them whole: never regenerate them."""

import csv
import shutil
from pathlib import Path

import pytest

from referee.league.service import League
from tests.store.stored_runs import require_whole
from tests.support import ROOT, exported, referee

FIXTURES = Path(__file__).with_name("format-3")
LEAGUE_DIGEST = "1cdb472ac7983d95d2580b2090fde5b52db23b3220b5a0cab392345881dcfa8e"


@pytest.mark.parametrize("name", ["hearts", "compare", "tune", "grade"])
def test_it_exports_verifies_and_gives_its_result(name):
    require_whole(FIXTURES, name)


def test_a_lone_file_plays_on_with_its_neighbour():
    shutil.copytree(FIXTURES / "hearts", "run")
    referee("resume", "run", "--matches", 5, "--jobs", 1, "--quiet")
    assert "Verified 5 matches" in referee("verify", "run").stdout
    assert {move["note"] for move in exported("run")[-1]["moves"] if "note" in move} == {"PICK is 2"}


def test_a_league_keeps_its_students_and_tokens_and_plays_on():
    shutil.copytree(ROOT / "tests" / "league" / "format-3", "league")
    assert LEAGUE_DIGEST in referee("verify", "league").stdout
    league, rows = League(Path("league")), csv.DictReader(Path("league/tokens.csv").read_text().splitlines())
    assert [league.team_for(row["token"]) for row in rows] == ["Red", "Red", "Student Three", "Blue"]
    assert [team.alias for team in league.teams()] == ["Coral Bear", "Brown Moose", "Grey Seal"]
    assert "Red" in referee("league", "status", "league", "1002").stdout
    referee("league", "play", "league", "--more", 1, "--jobs", 1)
    assert [match["forfeits"] for match in exported("league")] == [[]] * 4
