import csv
import io
import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from benchmarks.boards import load_bot
from referee.runs.compare import ComparePlan
from referee.runs.kind import kind_of
from referee.runs.verify import NotVerified, verify
from referee.store.reader import Store
from tests.runs.in_process import create, play, result_of, table_of
from tests.stats.results import entrants
from tests.support import ROOT

HEURISTIC = load_bot()


def choose(entrant, turn):
    return {"greedy": turn.legal[-1], "crashes": None}.get(entrant.name, HEURISTIC(turn))


def compared(folder, new, tables=1, matches=400, **plan):
    plan = ComparePlan(matches=matches, identical_after=20, by="deal", **plan)
    store = create(folder, entrants([new, "old", "a", "b"]), plan)
    play(store, choose, tables)
    return store


def test_one_table_plays_nothing_past_the_verdict_and_more_tables_change_nothing():
    with compared("one", "greedy") as one, compared("four", "greedy", tables=4) as four:
        alone, together = result_of(one).judged, result_of(four).judged
    assert alone.comparison.test.verdict == "worse"
    assert alone.played == alone.comparison.matches == alone.history()[-1].matches
    assert alone.history() == together.history()
    assert alone.history()[0].high > 0 > alone.history()[-1].high


def test_the_table_gives_the_verdict_and_counts_only_judged_matches():
    with compared("run", "new") as store:
        store.add(replace(store.match(1), number=21))  # as another table may, before the verdict is known
        store.commit()
        data = json.loads(table_of(store, "json", stats=True))
        assert data["identical"] and data["played"] > data["matches"] == 20
        new, old = ({**row, "bot": "", "sha256": ""} for row in data["standings"] if len(row["bot"]) == 3)
        assert new == old and sum(new["stats"].values()) == new["matches"] == 10
        assert table_of(store, "table").startswith("new and old play identically")
        rows = csv.DictReader(io.StringIO(table_of(store, "csv")))
        assert [(row["new"], row["verdict"]) for row in rows] == [("new", "undecided")]


def test_a_gate_fails_a_bot_that_crashes_and_passes_no_other_code_in_few_matches():
    with compared("crash", "crashes", require="no-worse") as store:
        assert result_of(store).judged.comparison.requirement_refuted
    with compared("copy", "new", require="no-worse", matches=9) as store:
        assert not result_of(store).judged.comparison.requirement_met


def test_a_comparison_from_the_first_release_is_still_judged_by_match():
    shutil.copytree(ROOT / "tests" / "store" / "format-1" / "compare", "old")
    with Store(Path("old")) as store:
        comparison = result_of(store).judged.comparison
        assert comparison.by == "match" and comparison.matches == store.count()


def test_showing_a_comparison_replays_only_its_worst_boards_and_verify_checks_the_rest(monkeypatch):
    with compared("run", "greedy") as store:
        before = table_of(store, "json")
        kind_of(store).source(store).save()
        verify(store, None)
        read, match = [], store.match
        monkeypatch.setattr(store, "match", lambda number: read.append(number) or match(number))
        assert table_of(store, "json") == before and len(read) == 10 < store.count()
        first, *rest = (plan := store.plan_as(ComparePlan)).judged
        store.set_plan(replace(plan, judged=(first._replace(difference=99.0), *rest)))
        with pytest.raises(NotVerified, match="result was altered"):
            verify(store, None)
