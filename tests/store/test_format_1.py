"""Runs stored in format 1. Every later release must open them whole, so they are never regenerated."""

import json
import shutil
from pathlib import Path

import pytest

from referee.store.reader import Store
from tests.support import exported, referee

FIXTURES = Path(__file__).with_name("format-1")


@pytest.mark.parametrize("name", ["oh-well", "compare"])
def test_it_exports_verifies_and_plays_on(name):
    shutil.copytree(FIXTURES / name, "run")
    stored = [json.loads(line) for line in (FIXTURES / f"{name}.jsonl").read_text().splitlines()]
    for then, now in zip(stored, exported("run"), strict=True):
        assert {key: now[key] for key in then} == then
    referee("resume", "run", "--matches", 6)
    assert "Verified 6 matches" in referee("verify", "run").stdout


def test_its_settings_bots_logs_and_table_are_all_there():
    with Store(Path(shutil.copytree(FIXTURES / "oh-well", "run"))) as store:
        assert (store.settings.seed, store.settings.rules["target"]) == ("fixture", 15)
        assert store.settings.limits.move_ms == 1000
        assert store.names() == {0: "first", 1: "noter", 2: "faulty"}
        record = store.match(1)
    assert record.logs[record.seats.index(1)] == "a line of log\n"
    rows = json.loads(referee("table", "run", "--stats", "--format", "json").stdout)["standings"]
    assert {row["bot"]: row["forfeits"]["illegal"] for row in rows} == {"first": 0, "noter": 0, "faulty": 1}
    assert all(sum(row["stats"].values()) > 0 for row in rows)
