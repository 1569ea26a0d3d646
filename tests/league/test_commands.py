import csv
import datetime
import os
from pathlib import Path

import pytest

from referee.cli.main import dispatch
from referee.errors import BadInput
from referee.league.entries import LeagueLimits
from referee.league.service import League
from referee.store.reader import Store
from tests.league.leagues import enter, new_league, table
from tests.support import referee


def league_command(line, *more):
    assert dispatch(["league", *line.split(), *more]) == 0


def test_create_stores_the_limits_and_plays_each_board_once(capsys):
    league_command("create a --game smartmatch --table-size 2 --max-upload 2M --max-files 9 --no-sandbox")
    with Store(Path("a")) as store:
        settings = store.settings
    assert (settings.players, settings.duplicate, settings.sandbox) == (2, False, False)
    assert League(Path("a")).limits == LeagueLimits(upload_bytes=2 << 20, unpacked_bytes=10 << 20, files=9)
    printed = capsys.readouterr()
    assert settings.seed_hash in printed.out and settings.seed not in printed.out + printed.err


def test_invite_prints_csv_that_a_spreadsheet_will_not_run(capsys):
    league = new_league()
    league_command("invite league", "ann", 'Smith, "J"', "=cmd|calc")
    rows = list(csv.DictReader(capsys.readouterr().out.splitlines()))
    assert [row["team"] for row in rows] == ["ann", 'Smith, "J"', "'=cmd|calc"]
    assert [league.team_for(row["token"]) for row in rows] == ["ann", 'Smith, "J"', "=cmd|calc"]


def test_with_no_server_the_table_follows_each_command_at_once():
    league = new_league("ab")
    second = enter(league, "a")
    league_command("remove league b")
    assert table().keys() == {("a", 2)}
    league_command("invite league b")
    league_command("close league --at", second.received.isoformat())
    assert table().keys() == {("a", 1), ("b", 1)}
    league_command("close league")
    assert league.closes_at == second.received
    league_command("close league --at never")
    assert table().keys() == {("a", 2), ("b", 1)} and not league.is_closed
    league_command("close league")
    assert league.is_closed


def test_a_closing_time_with_no_zone_is_local():
    league = new_league()
    referee("league", "close", "league", "--at", "2031-05-04 17:00", env={**os.environ, "TZ": "EAST-3"})
    assert league.closes_at == datetime.datetime(2031, 5, 4, 14, tzinfo=datetime.UTC)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("", "ACTION"),
        ("create league", "not empty"),
        ("create other --table-size 9", "3 to 7"),
        ("create other --sandbox --no-sandbox", "not both"),
        ("create other --max-upload none", "needs a limit"),
        ("invite nowhere ann", "no such folder"),
        ("remove league anm", "Did you mean ann"),
        ("close league --at friday", "not a date or a time"),
        ("final league", "has 1 bot in play"),
    ],
)
def test_bad_input_says_what_is_wrong_and_leaves_nothing(line, words):
    new_league(["ann"])
    with pytest.raises(BadInput, match=words):
        league_command(line)
    assert not Path("other").exists() and not list(Path().glob("results/*"))


def test_too_few_bots_is_said():
    new_league("ab")
    with pytest.RaisesGroup(pytest.RaisesExc(BadInput, match="a table seats 3, and the league has 2 bots")):
        league_command("play league")
