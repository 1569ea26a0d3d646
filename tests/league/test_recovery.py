"""Backups, kills, a full disk and network folders."""

import contextlib
import os
import shutil
import sqlite3
import stat
from pathlib import Path

import pytest

from referee.errors import BadInput, HostFault
from referee.league import uploads
from referee.league.host import hosting
from referee.league.service import League
from referee.store.database import explained
from referee.store.folders import FolderInUse
from referee.system.locks import file_lock
from tests.league.kills import killed_at
from tests.league.leagues import GOOD, command, new_league, play_at_random, table
from tests.web.sites import random_match


def test_a_backup_of_a_hosted_league_is_whole_and_private():
    league = new_league("abc")
    token = league.invite(["a"])["a"]
    play_at_random(league, 3)
    with hosting(league):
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


def test_a_backup_names_the_uploads_that_the_league_has_lost():
    league = new_league("abc")
    league.upload_path(league.in_play()[1]).unlink()
    printed = command("league backup league --out copy", status=1)[0]
    assert "Copied 2 uploads" in printed and "Not copied: version 1 of b" in printed


def test_a_killed_backup_is_no_league_and_can_be_made_again():
    new_league("abc")
    killed_at("shutil.copy2", "league", "backup", "league", "--out", "copy")
    for line in ("league status copy", "table copy"):
        with pytest.raises(BadInput, match="ive it again"):
            command(line)
    assert "3 uploads" in command("league backup league --out copy")[0]


def test_a_change_and_its_effect_on_the_table_are_one_transaction():
    league = new_league("abc")
    play_at_random(league, 2)
    killed_at("referee.store.writer.StoreWriter.rename", "league", "rename", "league", "a", "ann")
    assert [team.name for team in league.teams()] == ["a", "b", "c"] and ("a", 1) in table()


def test_a_host_seals_its_matches_with_the_names_of_that_moment():
    league = new_league("abc")
    with hosting(league) as store:
        store.add(random_match(store.settings, 1, (1, 2, 3)))
        league.rename("a", "ann")
        assert ("ann", 1) in table()
        store.commit()
    assert "Verified 1 match" in command("verify league")[0]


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
    with hosting(league):
        assert set(os.listdir("league/uploads")) == before


def test_a_full_disk_does_not_advise_resume():
    path = new_league().folder / "run.sqlite"
    with contextlib.closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA max_page_count = 1")
        with pytest.raises(HostFault, match="run the same command again"), explained(path):
            db.execute("CREATE TABLE filler AS SELECT zeroblob(1000000)")


def test_on_a_network_folder_a_host_on_another_machine_keeps_others_out(monkeypatch):
    league = new_league()
    monkeypatch.setattr("referee.store.folders.network_file_system", lambda folder: "nfs4")
    assert "on one machine" in command("league status league")[1]
    with file_lock(league.folder / "host.lock"), pytest.raises(FolderInUse), hosting(league):
        pass  # the other machine's lock on the folder would not be seen here
