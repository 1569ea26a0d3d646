import csv
import dataclasses
import io
import json
from pathlib import Path

import pytest

from benchmarks.big_table import store_run
from referee.runs.result import standings_of
from referee.stats.ranking import build_standings
from referee.store import reader
from referee.store.writer import StoreWriter
from tests.processes import PLAIN, SHORT
from tests.support import BOTS, exported, referee


@pytest.mark.slow
def test_the_table_adds_up_the_stored_matches():
    bots = [f"007={PLAIN}", "麻雀=sample:heuristic", f"a|b={BOTS / 'exits.py'}"]
    printed = referee(
        "run", "--bots", *bots, *SHORT, "--matches", 3, "--seed", "table", "--move-time", "none"
    )
    assert referee("table").stdout == printed.stdout
    assert "Forfeits:\n  a|b: 3 crash" in printed.stdout

    data = json.loads(referee("table", "--head-to-head", "--stats", "--format", "json").stdout)
    matches = exported(next(Path("results").glob("2*")))
    places = [dict(zip(match["seats"], match["places"], strict=True)) for match in matches]
    for row in data["standings"]:
        assert row["wins"] == sum(match[row["bot"]] == 1 for match in places)
        # One deal a match. A forfeited match leaves no figures.
        assert sum(row["stats"].values()) == 3 - row["forfeits"]["crash"]
        assert row["slowest_move_ms"] >= row["mean_move_ms"] > 0
    assert len(data["head_to_head"]) == 6
    for pair in data["head_to_head"]:
        assert pair["ahead"] == sum(match[pair["bot"]] < match[pair["opponent"]] for match in places)

    without = referee("table", "--exclude", "a|b", "--format", "csv").stdout
    assert {row["bot"]: row["matches"] for row in csv.DictReader(io.StringIO(without))} == {
        "007": "3",
        "麻雀": "3",
    }
    assert "Did you mean 007?" in referee("table", "--exclude", "07", status=2).stderr


def test_a_retired_version_leaves_the_table_and_its_opponents_keep_their_matches():
    store_run(Path(), matches=40, bots=4)
    with StoreWriter(Path()) as store:
        old = store.entrants()[0]
        store.add_entrant(dataclasses.replace(old, id=9, version=2))
        store.set_retired([old.id])
        rows = standings_of(store).rows
        assert [(row.entrant.version, row.matches) for row in rows] == [(None, 40)] * 3 + [(2, 0)]
        assert len(standings_of(store, [old.name]).rows) == 3


def test_reading_in_blocks_gives_the_same_table_as_reading_rows(monkeypatch):
    monkeypatch.setattr(reader, "_BLOCK_MATCHES", 7)
    store_run(Path(), matches=100, bots=9)
    with reader.Store(Path()) as store:
        for last in (100, 17, 0):
            by_rows = build_standings("oh-well", store.entrants(), store.seat_rows(0, last))
            assert standings_of(store, last=last) == by_rows and by_rows.matches == last
