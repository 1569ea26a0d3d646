import csv
import datetime
import json
import os
import shutil
from pathlib import Path

import pytest

from referee.cli.main import dispatch
from referee.errors import BadInput
from referee.league.entries import LeagueLimits
from referee.league.service import League
from referee.store.reader import Store
from tests.league.leagues import command, enter, matches, new_league, statuses, table
from tests.support import referee

FORMAT_1 = Path(__file__).parent / "format-1"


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
        ("close league --at 2031-05-04", "not a date and time"),
        ("close league --at friday", "not a date and time"),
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


def test_a_league_of_format_1_opens_whole_and_plays_on():
    shutil.copytree(FORMAT_1, "league")
    league = League(Path("league"))
    assert league.limits == LeagueLimits(10 << 20, 50 << 20, 1000, 20, 3)
    assert league.closes_at == datetime.datetime(2999, 1, 1, tzinfo=datetime.UTC)
    assert [(team.name, team.removed) for team in league.teams()] == [
        *[("ann", False), ("Бобры", False), ("cy", False), ("gone", True), ("idle", False)]
    ]
    assert league.team_for((FORMAT_1 / "token-of-ann.txt").read_text()) == "ann"
    entries = [entry for team in league.teams() for entry in league.entries_of(team.name)]
    assert [(entry.team, entry.version, entry.status) for entry in entries] == [
        *[("ann", 2, "passed"), ("ann", 1, "passed"), ("Бобры", 2, "failed"), ("Бобры", 1, "passed")],
        *[("cy", 2, "waiting"), ("cy", 1, "passed"), ("gone", 1, "passed")],
    ]
    assert all(league.upload_path(entry).stat().st_size == entry.size for entry in entries)
    assert "Loading model" in entries[2].steps[2].detail
    assert table() == {("ann", 2): 0, ("Бобры", 1): 3, ("cy", 1): 3}
    assert "Verified 4 matches" in command("verify league")[0]
    assert Path("league/league.sqlite").read_bytes() == (FORMAT_1 / "league.sqlite").read_bytes()
    league.rename("cy", "Cy")
    assert league.team("Cy").invited_as == "cy" and league.entries_of("ann") == entries[:2]
    standings = json.loads(command("league play league --more 1 --format json")[0])
    assert {(row["bot"], row["version"]) for row in standings["standings"]} == {
        *[("ann", 2), ("Бобры", 1), ("Cy", 2)]
    }
    assert [(match.board, match.forfeits) for match in matches()[4:]] == [(5, [])]
    assert "Verified 5 matches" in command("verify league")[0]


def test_a_league_of_format_2_opens_whole_and_plays_on():
    shutil.copytree(FORMAT_1.with_name("format-2"), "league")
    league = League(Path("league"))
    assert league.team_for(Path("league/token-of-red.txt").read_text()) == "red"
    keys = ("alias", "version", "entries", "refused", "marked_late", "deadline")
    assert {name: [team[key] for key in keys] for name, team in statuses().items()} == {
        "idle": ["Red Badger", None, 0, 1, False, "2999-02-01T00:00:00Z"],
        "red": ["Amber Wolf", 1, 2, 0, False, "2999-01-01T00:00:00Z"],
        "Бобры": ["Ivory Seal", 1, 1, 0, False, "2999-01-01T00:00:00Z"],
        "green": ["Silver Turtle", 1, 1, 0, True, "2999-01-01T00:00:00Z"],
    }
    assert league.team("red").details == {"Name": "Élève Un", "ID": "0041"}
    assert league.team("Бобры").invited_as == "blue" and league.unchecked() == []
    assert "Put version 1 in play." in [event.text for event in league.events()]
    command("league play league --more 1 --jobs 1")
    assert matches()[3].board > 10**8 and not matches()[3].forfeits  # it is a copy
    with Store(Path("league")) as store:
        assert [store.settings_of(number).limits.move_ms for number in (2, 3, 4)] == [20_000, 30_000, 30_000]
    assert "Verified 4 matches" in command("verify league")[0]
