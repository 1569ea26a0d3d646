"""Runs stored in format 2. Every later release must open them whole, so they are never regenerated."""

import shutil
from pathlib import Path

import pytest

from tests.store.stored_runs import require_whole
from tests.support import exported, referee

FIXTURES = Path(__file__).with_name("format-2")


@pytest.mark.parametrize("name", ["gauntlet", "compare", "tune", "grade"])
def test_it_exports_verifies_and_gives_its_result(name):
    require_whole(FIXTURES, name)


# The comparison's requirement is still unmet.
@pytest.mark.parametrize(("name", "status"), [("gauntlet", 0), ("compare", 1)])
def test_it_plays_on_with_its_bots_variables(name, status):
    shutil.copytree(FIXTURES / name, "run")
    referee("resume", "run", "--matches", 12, "--jobs", 1, status=status)
    assert "Verified 12 matches" in referee("verify", "run").stdout
    assert {move["note"] for move in exported("run")[-2]["moves"] if "note" in move} == {"PICK is 2"}
