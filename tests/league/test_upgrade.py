"""Leagues of earlier releases, which had a second file."""

import contextlib
import csv
import datetime
import json
import shutil
import sqlite3
from pathlib import Path

import pytest

from referee.errors import BadInput
from referee.league import database
from referee.league.entries import LeagueLimits
from referee.league.service import League
from referee.store.folders import FolderInUse, locked
from referee.store.reader import Store
from tests.league.kills import killed_at
from tests.league.leagues import command, matches, statuses, table, write

FORMAT_1 = Path(__file__).parent / "format-1"
FORMAT_2 = FORMAT_1.with_name("format-2")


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
    assert not Path("league/league.sqlite").exists()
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


def old_league(*changes):
    shutil.copytree(FORMAT_2, "league")
    with contextlib.closing(sqlite3.connect("league/league.sqlite")) as db, db:
        for change in changes:
            db.execute(change)


def contents():
    return statuses(), command("verify league")[0], League(Path("league")).entries()


def files():
    return {path.name: path.read_bytes() for path in Path("league").glob("*.sqlite")}


@pytest.mark.parametrize("point", ["referee.league.database.update_bots", "pathlib.Path.unlink"])
def test_a_kill_during_the_upgrade_loses_nothing(point):
    old_league()
    before = contents()
    killed_at(point, "league", "set", "league", "--max-files", "9")
    with contextlib.closing(sqlite3.connect("league/run.sqlite")) as db:
        assert db.execute("PRAGMA user_version").fetchone()[0] == (3 if "unlink" in point else 2)
    assert contents() == before
    command("league set league --max-files 9")
    assert contents() == before and list(files()) == ["run.sqlite"]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ("DELETE FROM entries WHERE id = 4", "does not know version 1 of green"),
        ("UPDATE entries SET bot_sha256 = 'f' WHERE id = 4", "does not know version 1 of green"),
        ("DELETE FROM events WHERE id > 5", "lacks later"),
        ("UPDATE league SET seed_hash = 'f'", "another league's"),
        ("DROP TABLE teams", "is damaged"),
        (None, "is missing"),
    ],
)
def test_two_files_that_disagree_are_refused_untouched(change, words):
    old_league(*filter(None, [change]))
    league = None
    if change is None:
        league = League(Path("league"))
        Path("league/league.sqlite").unlink()
    before = files()
    with pytest.raises(BadInput, match=f"{words}.*Put back"):
        league.close_at(None) if league else command("league invite league new")
    assert files() == before


def test_a_league_that_an_earlier_release_is_serving_is_not_upgraded():
    old_league()
    before = files()
    with locked(Path("league")), pytest.raises(FolderInUse, match="Stop it"):
        command("league close league")
    assert files() == before


def test_a_backup_leaves_an_older_league_as_it_is():
    old_league()
    before, entries = files(), League(Path("league")).entries()
    command("league backup league --out copy")
    assert files() == before and League(Path("copy")).entries() == entries
    assert command("verify copy") == command("verify league")


def test_the_upgrade_is_not_taken_for_a_copy():
    old_league()
    old_print = database.fingerprint(Path("league"), "league.sqlite")
    with contextlib.closing(sqlite3.connect("league/league.sqlite")) as db, db:
        db.execute("UPDATE league SET fingerprint = ?", [old_print])
    assert League(Path("league")).take_boards(1) == range(4, 5)


def test_an_old_roster_gives_students_and_old_tokens_outlive_printable_ones():
    details = {"Name": "Ann Ash; Bo Birch", "ID": "1; 2", "Section": "A"}
    old_league(f"UPDATE teams SET details = '{json.dumps(details)}' WHERE name = 'green'")
    league = League(Path("league"))
    assert league.team("bo birch").details == details and league.team("41").name == "red"
    write("again.csv", "Name,ID,Group\nÉlève Un,0041,red\nBo Birch,2,green\nCy Cedar,3,blue\n")
    rows = list(csv.DictReader(command("league invite league --from again.csv")[0].splitlines()))
    assert [row["team"] for row in rows] == ["red", "green", "Бобры"] and len(league.teams()) == 4
    for token in (rows[0]["token"], Path("league/token-of-red.txt").read_text()):
        assert league.team_for(token) == "red"
