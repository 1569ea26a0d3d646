import csv
import io
import itertools
import json
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from referee.runs.gauntlet import GauntletPlan
from referee.runs.gauntlet.kind import default_gauntlet_matches, gauntlet_fixtures
from referee.runs.gauntlet.result import mean_and_margin
from referee.runs.verify import verify
from tests.processes import PLAIN, SHORT
from tests.runs.in_process import ONE_DEAL, create, play, table_of
from tests.stats.results import entrants
from tests.support import BOTS, referee


@pytest.mark.parametrize(("players", "opponents"), [(2, 1), (2, 5), (4, 3), (4, 8)])
@pytest.mark.parametrize("duplicate", [True, False])
def test_the_bot_plays_every_match_and_meets_all_equally(players, opponents, duplicate):
    settings = replace(ONE_DEAL, players=players, duplicate=duplicate)
    bots = entrants("mabcdefgh"[: 1 + opponents])
    matches = default_gauntlet_matches(settings, opponents)
    fixtures = list(itertools.islice(gauntlet_fixtures(settings, bots), matches))
    played = Counter(bot for fixture in fixtures for bot in set(fixture.seats))
    assert played == {0: matches} | dict.fromkeys(range(1, 1 + opponents), 60)
    seats = Counter(fixture.seats.index(0) for fixture in fixtures)
    assert seats == dict.fromkeys(range(players), matches // players)


def test_each_opponent_has_a_row_that_adds_up_its_matches():
    def choose(entrant, turn):
        return {"crashes": None, "greedy": turn.legal[-1]}.get(entrant.name, turn.legal[0])

    with create("run", entrants(["mine", "crashes", "greedy", "=twin"]), GauntletPlan(matches=27)) as store:
        assert "won 0 of 0" in table_of(store, "table")
        play(store, choose, stop_after=10)
        play(store, choose, tables=2)
        assert verify(store, None).matches == 27
        rows = json.loads(table_of(store, "json"))["gauntlet"]["opponents"]
        assert [row["lead"] for row in rows] == sorted(row["lead"] for row in rows)
        ids = {name: bot for bot, name in store.names().items()}
        for row in rows:
            bot = ids[row["opponent"]]
            met = [(m, m.seats.index(0), m.seats.index(bot)) for m in store.matches() if bot in m.seats]
            assert row["matches"] == len(met) == 18
            assert row["ahead"] == sum(m.places[own] < m.places[its] for m, own, its in met)
            assert row["lead"] == round(sum(m.scores[own] - m.scores[its] for m, own, its in met) / 18, 2)
            assert row["forfeits"] == (18 if row["opponent"] == "crashes" else 0)
        listed = csv.DictReader(io.StringIO(table_of(store, "csv", ["greedy"])))
        assert {row["opponent"] for row in listed} == {"crashes", "'=twin"}


def test_the_leads_interval_allows_for_luck_that_a_set_shares():
    rng = np.random.default_rng(1)
    trials = (3 + rng.normal(0, 20, (8, 1)) + rng.normal(0, 5, (8, 4)) for _ in range(400))
    covered = [abs(mean - 3) < margin for mean, margin in (mean_and_margin(t.tolist()) for t in trials)]
    assert 0.92 < np.mean(covered) < 0.98


@pytest.mark.slow
def test_the_command_plays_a_gauntlet_and_extends_it():
    command = ["run", "--gauntlet", f"mine={PLAIN}", "--bots", BOTS / "exits.py", "--fill", PLAIN, *SHORT]
    done = referee(*command, "--matches", 3, "--strict", "--out", "run", status=1)
    assert " exits " in done.stdout and "of 3 matches" in done.stdout
    assert "of 6 matches" in referee("resume", "run", "--matches", 6, status=1).stdout


def test_where_the_lowest_score_wins_a_lead_is_fewer_points():
    hearts = replace(ONE_DEAL, game="hearts", rules={"target": 1}, players=4)
    with create("run", entrants(["mine", "crashes", "b", "c"]), GauntletPlan(matches=4), hearts) as store:
        play(store, lambda entrant, turn: None if entrant.name == "crashes" else turn.legal[0])
        easiest = json.loads(table_of(store, "json"))["gauntlet"]["opponents"][-1]
        assert easiest["opponent"] == "crashes" and easiest["lead"] > 10
        assert verify(store, None).matches == 4
