"""Ratings by version, against bots of known strength."""

import math
import random

import pytest

from referee.records.entrant import Entrant
from referee.stats import versions
from referee.stats.ranking import build_standings

# Three teams, each of which gains 150 with each version. Its id is also the order in which a version came.
BOTS = [Entrant(bot, "abc"[bot % 3], "file", "", "", str(bot), bot // 3 + 1) for bot in range(9)]
RETIRED = range(6)


def strength(bot):
    return 150 * (bot // 3 - 2)


def results():
    """Only versions that were in play together have met."""
    chance = random.Random(1)
    for match in range(14_000):
        pair = chance.sample(range(match // 2000, match // 2000 + 3), 2)
        first_wins = chance.random() < 1 / (1 + math.pow(10, (strength(pair[1]) - strength(pair[0])) / 400))
        for bot, place in zip(pair, (1, 2) if first_wins else (2, 1), strict=True):
            yield match, match, bot, place, 0, 1, 1, 1, 0


def test_versions_that_never_met_a_bot_in_play_are_on_its_scale():
    rated = versions.rate_versions(BOTS, RETIRED, results())
    assert [rated[bot].rating for bot in range(9)] == pytest.approx(list(map(strength, range(9))), abs=40)
    assert all(abs(one.rating - strength(bot)) < one.margin < 60 for bot, one in rated.items())
    assert rated[0].margin > rated[7].margin
    assert sum(rated[bot].rating for bot in range(6, 9)) == pytest.approx(0, abs=1e-6)


def test_past_the_limit_each_team_loses_its_oldest(monkeypatch):
    monkeypatch.setattr(versions, "MOST_VERSIONS", 3)
    assert sorted(versions.rate_versions(BOTS, RETIRED, results())) == [3, 4, 5, 6, 7, 8]


def test_with_nothing_replaced_they_are_the_tables():
    table = versions.as_in_the_table(build_standings("oh-well", BOTS, results()))
    assert versions.rate_versions(BOTS, (), results()) == {
        bot: pytest.approx(one) for bot, one in table.items()
    }


def test_there_are_ratings_before_any_bot_in_play_has_played_and_none_before_any_match():
    assert sorted(versions.rate_versions(BOTS, RETIRED, (row for row in results() if row[0] < 50))) == [
        0,
        1,
        2,
    ]
    assert versions.rate_versions(BOTS, RETIRED, []) == {}
