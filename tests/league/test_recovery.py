"""Backups, a register that is lost or older than its store, kills, a full disk and network folders."""

import contextlib
import dataclasses
import os
import shutil
import sqlite3
import stat
from pathlib import Path

import pytest

from referee.cli.main import dispatch
from referee.errors import BadInput, HostFault
from referee.league import store_sync, uploads
from referee.league.agreement import Disagreement
from referee.league.service import League
from referee.store.database import explained
from referee.store.folders import FolderInUse
from referee.system.locks import file_lock
from tests.league.leagues import GOOD, bot, command, enter, new_league, play_at_random, statuses, table

REGISTER = "league/league.sqlite"


def test_a_backup_of_a_hosted_league_is_whole_and_private():
    league = new_league("abc")
    token = league.invite(["a"])["a"]
    play_at_random(league, 3)
    with store_sync.hosting(league):
        assert "3 uploads and 3 matches" in command("league backup league --out copy")[0]
    shutil.rmtree("league")
    copy = League(Path("copy"))
    assert copy.team_for(token) == "a" and stat.S_IMODE(Path("copy").stat().st_mode) == 0o700
    assert all(
        copy.upload_path(e).is_file() and Path("copy", e.entrant().path).is_dir() for e in copy.entries()
    )
    assert "Verified 3 matches" in command("verify copy")[0]
    for out, words in (("copy/inner", "inside the league"), (".", "not empty")):
        with pytest.raises(BadInput, match=words):
            copy.back_up(Path(out))


@pytest.mark.parametrize("copy", [League.back_up, lambda league, out: shutil.copytree(league.folder, out)])
def test_no_restored_copy_deals_a_board_that_another_went_on_to_deal(copy):
    league = new_league("abc")
    dealt = [*play_at_random(league, 2)]
    copy(league, Path("copy"))
    dealt += play_at_random(league, 3)
    assert dealt == [1, 2, 3, 4, 5]
    for _ in range(2):
        shutil.copytree("copy", "league", dirs_exist_ok=True)  # over the very same files
        dealt += play_at_random(league, 3)
    assert len(set(dealt)) == len(dealt)
    assert table() == {("a", 1): 5, ("b", 1): 5, ("c", 1): 5}
    assert "Verified 5 matches" in command("verify league")[0]


def test_an_older_register_stops_every_change_until_it_is_repaired(capsys):
    league = new_league("ab")
    shutil.copy(REGISTER, "old")
    lost = [enter(league, team, bot(f"play()  # new {team}")) for team in "ca"]
    league.rename("a", "ann")
    boards = play_at_random(league, 2)
    shutil.copy("old", REGISTER)
    for change in (lambda: league.receive("b", "bot.py", GOOD), lambda: command("serve league --port 0")):
        with pytest.raises(Disagreement, match="league repair league"):
            change()
    assert dispatch(["verify", "league"]) == 1 and "does not know version 1 of c" in capsys.readouterr().out
    assert "Took back version 2 of a" in command("league repair league")[0]
    assert table() == {("a", 2): 2, ("b", 1): 2, ("c", 1): 2}
    assert enter(league, "b").id == 5 and not set(league.take_boards(9)) & set(boards)
    league.remove_unfinished_uploads()
    assert all(league.upload_path(entry).exists() for entry in lost)
    assert "Verified 2 matches" in command("verify league")[0]
    assert "nothing was changed" in command("league repair league")[0]


def test_verdicts_from_before_a_lost_change_of_limits_do_not_count():
    league = new_league("a")
    shutil.copy(REGISTER, "old")
    before = league.settings()
    after = dataclasses.replace(before, limits=dataclasses.replace(before.limits, memory_mb=200))
    league.change(after, league.limits, anonymous=False, summary="--memory")
    shutil.copy("old", REGISTER)
    assert "checks the entries again" in command("league repair league")[0]
    assert league.settings() == after and [entry.team for entry in league.unchecked()] == ["a"]


def test_a_register_that_lacks_only_a_removal_is_noticed_too():
    league = new_league("a")
    shutil.copy(REGISTER, "old")
    league.remove("a")
    shutil.copy("old", REGISTER)
    with pytest.raises(Disagreement, match="lacks later"):
        league.invite(["b"])


def test_an_id_that_an_earlier_release_gave_out_twice_is_repaired():
    league = new_league("ab")
    with contextlib.closing(sqlite3.connect(REGISTER)) as db, db:
        db.execute(
            "UPDATE entries SET team = 'a', version = 2, precedence = 2, bot_sha256 = 'f' WHERE id = 2"
        )
    with pytest.raises(Disagreement):
        League(league.folder)
    command("league repair league")
    assert {entry.id: entry.team for entry in league.in_play()} == {2: "b", 3: "a"}


def test_another_leagues_register_is_refused():
    new_league()
    command("league create other --no-sandbox")
    shutil.copy("other/league.sqlite", REGISTER)
    for action in ("status", "repair"):
        with pytest.raises(Disagreement, match="not of the same league"):
            command(f"league {action} league")


def test_a_lost_register_is_reported_and_can_be_made_again():
    league = new_league("abcd")
    play_at_random(league, 2)
    league.remove("d")
    os.remove(REGISTER)
    with pytest.raises(BadInput, match=r"league\.sqlite is missing"):
        command("serve league --port 0")
    assert dispatch(["verify", "league"]) == 1
    command("league repair league")
    assert [team["status"] for team in statuses().values()] == [*3 * ["in play"], "removed"]


def test_what_a_killed_upload_leaves_is_removed_but_not_one_under_way():
    league = new_league("a")
    before = set(os.listdir("league/uploads"))
    with uploads.kept(league.folder, GOOD):
        shutil.copytree("league/uploads", "at-the-kill")
        league.remove_unfinished_uploads()
        assert len(os.listdir("league/uploads")) == 3
    shutil.copytree("at-the-kill", "league/uploads", dirs_exist_ok=True)
    Path("league/uploads/.half.0123.draft").touch()
    Path(f"league/uploads/{next(iter(before))}.unfinished").touch()  # killed just after its receipt
    with store_sync.hosting(league):
        assert set(os.listdir("league/uploads")) == before


@pytest.mark.parametrize("name", ["run.sqlite", "league.sqlite"])
def test_a_full_disk_does_not_advise_resume(name):
    path = new_league().folder / name
    with contextlib.closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA max_page_count = 1")
        with pytest.raises(HostFault, match="run the same command again"), explained(path):
            db.execute("CREATE TABLE filler AS SELECT zeroblob(1000000)")


def test_on_a_network_folder_a_host_on_another_machine_keeps_others_out(monkeypatch):
    league = new_league()
    monkeypatch.setattr("referee.store.folders.network_file_system", lambda folder: "nfs4")
    assert "on one machine" in command("league status league")[1]
    with file_lock(league.folder / "host.lock"), pytest.raises(FolderInUse), store_sync.hosting(league):
        pass  # the other machine's lock on the folder would not be seen here
