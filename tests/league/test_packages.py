"""A league's packages and cache, `check --like`, and entries of earlier releases."""

import json
import os
import shutil
from pathlib import Path

import pytest
import trio

from referee.league import uploads
from referee.league.checking import check_entry
from referee.league.service import League
from tests.build.index import index  # noqa: F401
from tests.league.leagues import GOOD, bot, new_league, zipped
from tests.sources.making import make_venv, names_in, write
from tests.support import exported, need, referee
from tests.web.sites import serving

NOTES_ITS_WORD = bot("import word\nplay(lambda turn: move(turn, note=word.WORD))")


def checked(league, team, data):
    return trio.run(check_entry, league, league.receive(team, "bot.zip", data, may_be_new=True))


@pytest.mark.slow
def test_an_entry_keeps_the_versions_of_its_check_through_a_backup_and_a_final(index):  # noqa: F811
    index.wheel("word", "1.0", "WORD = 'first'")
    league = new_league("ab")
    entry = checked(league, "c", zipped({"bot.py": NOTES_ITS_WORD, "requirements.txt": "word"}))
    assert entry.status == "passed"
    assert list(Path("league/build-cache").rglob("word.py"))
    index.wheel("word", "2.0", "WORD = 'second'")
    referee("league", "backup", "league", "--out", "copy")
    assert not Path("copy/build-cache").exists()
    referee("league", "close", "copy")
    referee("league", "final", "copy", "--matches", 3, "--jobs", 1, "--out", "final")
    assert {line.get("note") for line in exported("final", "--decisions")} == {None, "first"}
    assert not list(Path(os.environ["REFEREE_CACHE"]).rglob("word.py"))


def test_installing_is_on_in_a_new_league_and_off_in_an_older_one():
    referee("league", "create", "new", "--no-sandbox")
    referee("league", "create", "without", "--no-sandbox", "--no-install")
    shutil.copytree(Path(__file__).with_name("format-2"), "old")
    assert [League(Path(name)).settings().install for name in ("new", "without", "old")] == [
        True,
        False,
        False,
    ]
    assert "--install from no to yes" in referee("league", "set", "without", "--install").stdout
    assert League(Path("without")).settings().install


def test_with_installing_off_an_old_build_does_not_pass_for_its_source():
    need("node")
    referee("league", "create", "league", "--no-sandbox", "--no-install")
    package = {"scripts": {"build": "tsc"}, "devDependencies": {"typescript": "5"}}
    files = {"src/bot.ts": "", "dist/bot.js": "", "package.json": json.dumps(package)}
    failure = checked(League(Path("league")), "a", zipped(files)).failure
    assert failure.name == "builds" and "its build script was not run" in failure.detail


def test_check_like_a_league_does_without_the_authors_venv():
    new_league()
    write("mine", {"bot.py": NOTES_ITS_WORD, ".env": ""})
    make_venv("mine/.venv", word="WORD = 'own'")
    assert (
        "Left out: .env, .venv/."
        in referee("check", "mine", "--table-size", 3, "--rule", "hand_sizes=2").stdout
    )
    assert "No module named 'word'" in referee("check", "mine", "--like", "league", status=1).stdout


def test_check_like_a_server_has_only_the_leagues_packages():
    make_venv("bare")
    new_league(python=str(Path("bare/bin/python").absolute()))
    write(".", {"plain.py": GOOD, "needy.py": bot("import numpy\nplay()")})
    with serving("league") as client:
        referee("check", "plain.py", "--like", client.base_url)
        assert (
            "No module named 'numpy'"
            in referee("check", "needy.py", "--like", client.base_url, status=1).stdout
        )


def test_an_upload_of_an_earlier_release_unpacks_to_the_hash_that_it_had():
    files = {"a/bot.py": "", "a/.hidden": "", "a/results/w": "", "a/logs/.x": "", "a/gr__e.txt": ""}
    data = zipped(files).replace(b"gr__e", "größe".encode("cp437"))
    league = new_league()
    as_0_2_hashed_it = "c02f49bac7680981b0412f8e3ed33913afd74a04f14e62b4a42582c4c20913c3"
    entry = league.set_status(
        league.receive("a", "a.zip", data, may_be_new=True), "passed", (), as_0_2_hashed_it
    )
    uploads.provide(league, entry, league.folder)
    assert names_in(league.folder / entry.entrant().path) == ["bot.py", "größe.txt"]
