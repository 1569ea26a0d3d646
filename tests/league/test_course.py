"""What an organiser does during a term: status, extend, use, rename and set."""

import csv
import datetime
import json
from dataclasses import replace
from pathlib import Path

import pytest

from referee.errors import BadInput
from referee.league.entries import Refusal, now
from referee.records.match import Forfeit
from referee.records.settings import Limits
from referee.store.reader import Store
from referee.tools.check import Step
from tests.league.leagues import (
    GOOD,
    bot,
    command,
    enter,
    final_at_random,
    new_league,
    play_at_random,
    statuses,
    table,
    write,
)

HOUR = datetime.timedelta(hours=1)
CRASH = Step(2, "starts", "fail", "It exited with status 1.\n  Traceback:\n  NameError: \x1b[2Joops")


def test_status_lists_every_team_with_those_in_trouble_first():
    league = new_league(["fine", "crashes", "other", "gone"])
    league.invite(["absent", "failing", "queued", "refused"])
    league.remove("gone")
    league.set_status(league.receive("failing", "bot.py", GOOD), "failed", [CRASH])
    league.receive("queued", "bot.py", GOOD)
    with pytest.raises(Refusal):
        command("submit --to league --name refused", write("empty.py", ""))
    play_at_random(league, 2, forfeits=[Forfeit(1, "crash", 0, "exited", 1, None, None)])
    assert [
        (name, team["status"], team["version"], team["entries"]) for name, team in statuses().items()
    ] == [
        *[("refused", "no entry", None, 0), ("absent", "no entry", None, 0)],
        *[("failing", "failed check", None, 1), ("queued", "waiting", None, 1)],
        *[("crashes", "in play", 1, 1), ("fine", "in play", 1, 1), ("other", "in play", 1, 1)],
        ("gone", "removed", None, 1),
    ]
    screen = command("league status league")[0]
    for words in (
        "starts: NameError: \\x1b[2Joops",
        "refused: empty.py is empty",
        "2 of 2 matches (2 crash)",
    ):
        assert words in screen
    rows = csv.DictReader(command("league status league --format csv")[0].splitlines())
    assert [row["team"] for row in rows] == list(statuses())


def test_a_teams_history_has_each_act_and_survives_a_new_name():
    league = new_league()
    token = league.invite(["ann", "bob"])["ann"]
    for team in ("ann", "ann", "bob"):
        enter(league, team)
    command("league use league ann 1")
    command("league extend league ann --until 2031-05-04T17:00Z")
    command("league rename league ann Sharks")
    command("league set league --uploads-per-hour 3")
    history = json.loads(command("league status league Sharks --format json")[0])["history"]
    assert [line["text"] for line in history] == [
        *["Invited.", "Version 1 received: bot.py, in play.", "Version 2 received: bot.py, passed."],
        *["Put version 1 in play.", "Extended the deadline to 2031-05-04 17:00:00 UTC."],
        *["Renamed from ann.", "Changed --uploads-per-hour from 20 to 3."],
    ]
    assert league.team_for(token) == "Sharks"
    with pytest.raises(BadInput, match="now called Sharks"):
        command("league status league ann")


def test_a_flood_of_refusals_is_not_all_kept(monkeypatch):
    monkeypatch.setattr("referee.league.register.MOST_REFUSALS_KEPT", 3)
    league = new_league("a")
    for words in "122345":
        league.log_refusal("a", words)
    assert [event.text for event in league.events() if event.kind == "refused"] == ["3", "4", "5"]


def test_an_extension_is_for_one_team_and_reaches_the_gradebook():
    league, deadline = new_league("abc"), now()
    enter(league, "b")
    league.close_at(deadline)
    assert table().keys() == {("a", 1), ("b", 1), ("c", 1)}
    assert (
        "b now plays version 2" in command("league extend league b --until", (deadline + HOUR).isoformat())[0]
    )
    with pytest.raises(Refusal, match="closed"):
        league.receive("a", "bot.py", GOOD)
    with pytest.raises(Refusal, match="closed"):
        league.receive("b", "bot.py", GOOD, deadline + HOUR)
    enter(league, "b")
    final_at_random(league)
    with open("final/gradebook.csv", encoding="utf-8-sig") as file:
        rows = {row["team"]: row for row in csv.DictReader(file)}
    assert rows["b"]["version"] == "3" and rows["b"]["deadline"] > rows["a"]["deadline"]
    league.close_at(deadline + 2 * HOUR)
    assert league.team("b").deadline == deadline + 2 * HOUR
    league.close_at(deadline)
    assert "b now plays version 1" in command("league extend league b --until none")[0]


def test_a_removed_team_gets_no_extension():
    new_league("a").remove("a")
    with pytest.raises(BadInput, match="a was removed"):
        command("league extend league a --until 2031-05-04")


def test_an_earlier_version_plays_with_its_record_until_a_newer_one_passes():
    league = new_league("abc")
    play_at_random(league, 2)
    enter(league, "a")
    waiting = league.receive("a", "bot.py", GOOD)
    for version, words in ((3, "has not passed"), (9, "does not exist. Good versions: 1, 2")):
        with pytest.raises(BadInput, match=words):
            league.use("a", version)
    league.use("a", 1)
    assert table()["a", 1] == 2 and league.unchecked() == [waiting] and league.contenders() == []
    enter(league, "a")
    assert ("a", 4) in table() and ("a", 1) not in table()


def test_a_renamed_team_keeps_its_matches_and_they_verify():
    league = new_league(["ann", "bob", "cy"])
    play_at_random(league, 2)
    for name, words in (("bob", "already a team"), ("BOB", "mistaken"), ("\x1b", "control character")):
        with pytest.raises(BadInput, match=words):
            league.rename("ann", name)
    league.rename("ann", "Ann")
    assert table()["Ann", 1] == 2 and "Verified 2 matches" in command("verify league")[0]


def change_move_time(league, move_ms):
    settings = replace(league.settings(), limits=Limits(move_ms))
    league.change(settings, league.limits, anonymous=False, summary="the move time")


def test_new_limits_renew_just_the_verdicts_that_decide_who_plays():
    league = new_league()
    *_, earlier, latest = (enter(league, "a") for _ in range(3))
    under_way = league.set_status(league.receive("b", "bot.py", GOOD, may_be_new=True), "checking")
    change_move_time(league, 100)
    league.set_status(under_way, "passed", (), latest.bot_sha256)
    assert [entry.id for entry in league.unchecked()] == [latest.id, under_way.id]
    league.set_status(league.entry(latest.id), "checking")
    assert league.in_play()[0].id == latest.id
    league.set_status(league.entry(latest.id), "failed", [CRASH])
    assert [entry.id for entry in league.contenders()] == [earlier.id, under_way.id]
    change_move_time(league, 200)
    assert [entry.id for entry in league.contenders()] == [earlier.id, latest.id, under_way.id]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--game smartmatch", "cannot change"),
        ("--rule target=5", "cannot change"),
        ("--python /bin/true", "Nothing was changed"),
        ("--time-bank none", "cannot be endless"),
        ("--max-upload 2G", "at most 1024M"),
    ],
)
def test_what_cannot_be_set_changes_nothing(options, words):
    league = new_league()
    with pytest.raises(BadInput, match=words):
        command(f"league set league --move-time 5s {options}")
    assert league.events() == []


def test_set_changes_quotas_and_says_when_it_has_not():
    league = new_league()
    command("league set league --matches-per-bot 7 --uploads-per-hour 8 --max-upload 1M")
    assert "Nothing was changed" in command("league set league --matches-per-bot 7 --uploads-per-hour 8")[1]
    limits = league.limits
    assert (limits.matches_per_bot, limits.uploads_per_hour, limits.unpacked_bytes) == (7, 8, 5 << 20)


@pytest.mark.slow
def test_set_tells_whom_it_puts_out_and_earlier_matches_keep_their_limits():
    league = new_league("b")
    greedy = bot(
        "import time\nhoard = b'x' * 200_000_000\n"
        "play(lambda turn: time.sleep(0.3 * (turn['id'] < 4)) or move(turn))"
    )
    enter(league, "b", greedy)
    enter(league, "c", greedy)
    enter(league, "a")
    play_at_random(league, 1)
    printed = command("league set league --memory 100M")[0]
    assert "b now plays version 1. Version 2 failed" in printed and "c is out of play" in printed
    assert table().keys() == {("a", 1), ("b", 1)}
    assert "c now plays version 1" in command("league set league --memory 2G")[0]
    play_at_random(league, 1)
    with Store(Path("league")) as store:
        assert [store.settings_of(number).limits.memory_mb for number in (1, 2)] == [1024, 2048]
    assert "Verified 2 matches" in command("verify league")[0]
