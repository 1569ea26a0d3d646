import contextlib
import datetime
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from referee.errors import BadInput
from referee.league.entries import Refusal, now
from referee.league.service import League
from referee.league.uploads import safe_filename
from tests.league.leagues import GOOD, enter, new_league, zipped

MINUTE = datetime.timedelta(minutes=1)


def refusal_of(league, filename="bot.py", data=GOOD, received=None):
    before = sorted(league.folder.rglob("*")), league.entries_of("ann")
    with pytest.raises(Refusal) as caught:
        league.receive("ann", filename, data, received)
    assert (sorted(league.folder.rglob("*")), league.entries_of("ann")) == before
    return caught.value


def test_a_token_names_its_team_and_only_the_organiser_can_read_it():
    league = new_league()
    tokens = league.invite(["ann", "Бобры"])
    assert {league.team_for(token) for token in tokens.values()} == {"ann", "Бобры"}
    assert [league.team_for(wrong) for wrong in ("", tokens["ann"][:-1], "\udcff", "' OR 1 --")] == 4 * [None]
    assert league.tokens() == tokens and Path("league/run.sqlite").stat().st_mode & 0o077 == 0


def test_a_new_token_or_a_removal_voids_the_old_token():
    league = new_league()
    old, new = league.invite(["ann"])["ann"], league.invite(["ann"])["ann"]
    assert (league.team_for(old), league.team_for(new)) == (None, "ann")
    league.remove("ann")
    assert league.team_for(new) is None
    assert refusal_of(league).reason == "token"
    league.invite(["ann"])
    assert league.team_for(new) is None


@pytest.mark.parametrize(
    "name",
    ["", " ", "a\x1b[2J", "a\nb", "a\u202eb", "a\u200bb", "\u3164", "\udcff", "---", 61 * "a"],
    ids=ascii,
)
def test_an_unfit_name_invites_nobody(name):
    league = new_league()
    with pytest.raises(BadInput, match="The team name") as caught:
        league.invite(["fine", name])
    assert str(caught.value).isprintable()
    assert league.teams() == []


@pytest.mark.parametrize(
    ("first", "second"),
    [("ann", "Ann"), ("Apex", "Арех"), ("Bill", "BiII"), ("team 10", "team lO"), ("ann", "ａｎｎ")],
)
def test_names_that_look_alike_are_refused(first, second):
    league = new_league()
    with pytest.raises(BadInput, match="could be mistaken"):
        league.invite([first, second])
    league.invite([first])
    with pytest.raises(BadInput, match="could be mistaken"):
        league.receive(second, "bot.py", GOOD, may_be_new=True)
    assert [team.name for team in league.teams()] == [first]


def test_names_in_any_script_are_kept_apart_and_spelt_one_way():
    league = new_league()
    names = ["José", "Jose", "कुल", "कल", "かき", "がき", "فريق", "Lia", "Ila", "team 1", "team 11", "O'Neil"]
    league.invite(names)
    league.invite([" Jose\u0301 ", "team  1\ufe0f"])
    assert [team.name for team in league.teams()] == names
    with pytest.raises(BadInput, match="named twice"):
        league.invite(["José", "Jose\u0301"])


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        ("../../etc/bot.py", "bot.py"),
        ("C:\\bots\\Main.java", "Main.java"),
        ("--x=y (1).py", "x_y__1_.py"),
        ("бот\x1b.py", "бот_.py"),
    ],
)
def test_a_file_name_is_never_a_path_or_a_flag(given, kept):
    assert safe_filename(given) == kept


@pytest.mark.parametrize(
    ("filename", "data", "status", "words"),
    [
        ("bot.py", 4097 * b"#", 413, "over this league's limit"),
        ("bot.zip", zipped({"bot.py": 9000 * "#"}), 413, "MiB unpacked"),
        ("bot.zip", zipped(dict.fromkeys("abcd", "")), 413, "more than 3 files"),
        ("bot.zip", zipped({"../bot.py": ""}), 400, "outside its own folder"),
        ("bot.zip", zipped({"/bot.py": ""}), 400, "outside its own folder"),
        ("bot.ZIP", zipped({"bot.py": GOOD})[:-9], 400, "not a whole zip"),
        ("bot.py", b"", 400, "is empty"),
        ("..", GOOD, 400, "no name"),
        (300 * "b", GOOD, 400, "no name"),
    ],
    ids=range(9),
)
def test_a_bad_upload_is_refused_and_leaves_nothing(filename, data, status, words):
    league = new_league(upload_bytes=4096, unpacked_bytes=8192, files=3)
    league.invite(["ann"])
    refusal = refusal_of(league, filename, data)
    assert refusal.http_status == status and words in str(refusal)
    assert league.receive("ann", "bot.py", 4096 * b"#").version == 1


def test_what_is_never_unpacked_is_not_counted():
    litter = dict.fromkeys([".git/HEAD", "__MACOSX/._bot.py", "mine/.DS_Store"], "")
    entry = new_league(files=1).receive(
        "ann", "bot.zip", zipped({"./bot.py": GOOD, **litter}), may_be_new=True
    )
    assert entry.status == "waiting"


def test_the_rate_is_for_each_team_in_any_hour():
    league, start = new_league(uploads_per_hour=2), now() - 10 * MINUTE
    league.invite(["ann", "bob"])
    league.receive("ann", "bot.py", GOOD, start)
    league.receive("ann", "bot.py", GOOD, start + 5 * MINUTE)
    refusal = refusal_of(league, received=start + 59 * MINUTE)
    assert (refusal.reason, refusal.retry_after) == ("rate", 60)
    with pytest.raises(Refusal, match="2 uploads an hour"):
        league.admit("ann", 10)
    league.admit("bob", 10)
    assert league.receive("ann", "bot.py", GOOD, start + 60 * MINUTE).version == 3


def test_closing_goes_by_the_time_of_receipt():
    league, deadline = new_league(), now() - MINUTE
    league.invite(["ann"])
    league.close_at(deadline)
    assert refusal_of(league, received=deadline).reason == "closed"
    entry = league.receive("ann", "bot.py", GOOD, deadline - MINUTE / 60_000)
    assert league.unchecked() == [entry]


def test_the_last_good_entry_in_time_is_in_play_whatever_order_the_checks_end_in():
    league = new_league()
    first = league.receive("ann", "bot.py", GOOD, now() - 2 * MINUTE, may_be_new=True)
    second = enter(league, "ann")
    league.set_status(league.receive("ann", "bot.py", GOOD), "failed")
    first = league.set_status(first, "passed", (), second.bot_sha256)
    assert league.in_play() == [second]
    league.close_at(now() - MINUTE)
    assert league.in_play() == [first]


def test_a_rush_of_uploads_loses_none_and_keeps_to_the_rate():
    teams = list(new_league(uploads_per_hour=5).invite(list("abcd")))

    def upload(number):
        with contextlib.suppress(Refusal):
            return League(Path("league")).receive(teams[number % 4], "bot.py", b"# %d" % number), number

    with ThreadPoolExecutor(8) as pool:
        receipts = list(filter(None, pool.map(upload, range(28))))
    league = League(Path("league"))
    assert sorted((e.team, e.version) for e, _ in receipts) == [(t, v) for t in teams for v in range(1, 6)]
    assert all(league.upload_path(league.entry(e.id)).read_bytes() == b"# %d" % n for e, n in receipts)
    assert len(list(Path("league/uploads").iterdir())) == 20


def test_a_newer_or_damaged_league_is_refused():
    new_league()
    with contextlib.closing(sqlite3.connect("league/run.sqlite")) as db:
        db.execute("PRAGMA user_version = 99")
    with pytest.raises(BadInput, match=r"format 99.*Upgrade"):
        League(Path("league"))
    Path("league/run.sqlite").write_bytes(5000 * b"x")
    with pytest.raises(BadInput, match="is damaged"):
        League(Path("league"))
