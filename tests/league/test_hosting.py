import functools
import os
import shutil
import signal
import sqlite3
import stat
from pathlib import Path

import pytest
import trio

from referee.league.host import hosting, keep_hosting
from referee.runs.driver import ExecutorOptions
from referee.store.folders import FolderInUse
from referee.store.reader import Store
from tests.league.leagues import BROKEN, GOOD, bot, command, enter, matches, matches_by_bot, new_league, table
from tests.processes import Background, stored_matches
from tests.support import referee, wait_until


def while_hosted(story):
    """Run `story(said)` in a thread, beside a host."""
    said = []

    async def main():
        async with trio.open_nursery() as nursery:
            await nursery.start(keep_hosting, Path("league"), ExecutorOptions(jobs=2), said.append)
            await trio.to_thread.run_sync(story, said)
            nursery.cancel_scope.cancel()

    trio.run(main)
    return said


def hear(said, words):
    wait_until(lambda: any(words in line for line in said), 120)
    said.clear()


@pytest.mark.slow
def test_bots_join_and_leave_while_a_host_plays_each_to_its_quota():
    league = new_league("ab", matches_per_bot=2)

    def story(said):
        hear(said, "a table seats 3, and the league has 2 bots")
        with pytest.raises(FolderInUse), hosting(league):
            pass
        league.receive("a", "bot.py", BROKEN)
        league.receive("c", "bot.py", GOOD, may_be_new=True)
        wait_until(lambda: table() == {("a", 1): 2, ("b", 1): 2, ("c", 1): 2}, 120)
        wait_until(lambda: not league.unchecked(), 120)
        assert [entry.status for entry in league.entries_of("a")] == ["failed", "passed"]
        hear(said, "Idle")
        enter(league, "a")
        hear(said, "Idle")
        assert table() == {("a", 3): 2, ("b", 1): 4, ("c", 1): 4}
        league.remove("b")
        hear(said, "Waiting for entries")
        assert table() == {("a", 3): 2, ("c", 1): 4}

    while_hosted(story)
    assert [match.number for match in matches()] == [1, 2, 3, 4]
    assert "Verified 4 matches" in command("verify league")[0]


@pytest.mark.slow
def test_a_host_takes_new_limits_quotas_and_names_without_a_restart():
    league = new_league("ab", matches_per_bot=1_000_000)
    enter(league, "c", bot("play(lambda turn: os.write(2, b'%d' % turn['time_ms']) and move(turn), at=1)"))

    def story(said):
        wait_until(lambda: stored_matches("league"), 120)
        league.rename("a", "ann")
        command("league set league --move-time 20s")
        wait_until(lambda: "20000" in matches()[-1].logs, 120)
        command("league set league --matches-per-bot 1")
        hear(said, "Idle")

    while_hosted(story)
    with Store(league.folder) as store:
        for match in store.matches():
            told = match.logs[match.seats.index(3)]
            assert str(store.settings_of(match.number).limits.move_ms) == told
    assert ("ann", 1) in table() and "Verified" in command("verify league")[0]


@pytest.mark.slow
def test_a_changed_copy_is_made_again_and_a_lost_one_benches_its_bot_alone():
    league = new_league("abcd", matches_per_bot=1)
    changed, lost, *_ = league.in_play()
    (league.folder / changed.entrant().path / "bot.py").write_text("raise SystemExit(1)")
    shutil.rmtree(league.folder / lost.entrant().path)
    league.upload_path(lost).rename("backup")

    def story(said):
        hear(said, "b sits out")
        wait_until(lambda: matches_by_bot().keys() == {1, 3, 4}, 120)
        Path("backup").rename(league.upload_path(lost))
        wait_until(lambda: lost.id in matches_by_bot(), 120)

    while_hosted(story)
    assert not any(match.forfeits for match in matches())


@pytest.mark.slow
def test_a_passing_fault_of_the_host_fails_no_entry_and_loses_no_match():
    league = new_league("ab", matches_per_bot=2)
    entry = league.receive("c", "bot.py", GOOD, may_be_new=True)
    Path("league/checks").write_text("a file where the folder for checks should be")
    with sqlite3.connect("league/run.sqlite") as db:
        db.execute("CREATE TRIGGER jam BEFORE INSERT ON seats BEGIN SELECT raise(ABORT, 'jammed'); END")
    db.close()

    def story(said):
        hear(said, "c, version 1, is waiting")
        assert not league.entry(entry.id).is_decided
        Path("league/checks").unlink()
        hear(said, "jammed")
        db = sqlite3.connect("league/run.sqlite")
        db.execute("DROP TRIGGER jam")
        db.close()
        hear(said, "Idle")

    while_hosted(story)
    assert [(match.number, match.forfeits) for match in matches()] == [(1, []), (2, [])]
    assert len({match.board for match in matches()}) == 2


@pytest.mark.slow
def test_a_board_that_a_kill_cut_short_is_never_dealt_again():
    league, stall = new_league("ab"), Path("stall").absolute()
    spy = f"""
import time
def look(turn):
    hand = str([turn["view"][key] for key in ("seat", "hand", "trump_card")])
    with open(os.environ["TMPDIR"] + "/seen", "w") as file:
        file.write(hand)
    while os.path.exists({str(stall)!r}):
        time.sleep(0.05)
    return move(turn, note=hand)
play(look, at=1)"""
    enter(league, "c", bot(spy))
    stall.touch()
    with Background("league", "play", "league", "--jobs", 1) as play:
        cut_short = wait_until(lambda: (seen := play.has_marked("seen")) and seen.read_text(), 120)
        play.process.kill()
        play.finish(-signal.SIGKILL)
        play.require_all_gone(30)
    stall.unlink()
    command("league play league --more 2 --jobs 1")
    hands = [cut_short, *(note for match in matches() for note in match.notes.values())]
    assert len(hands) == len(set(hands)) == 3
    assert [(match.number, match.board) for match in matches()] == [(1, 2), (2, 3)]


@pytest.mark.slow
def test_ctrl_c_keeps_what_was_played_and_prints_the_table():
    new_league("abc", matches_per_bot=1_000_000)
    with Background("league", "play", "league", "--jobs", 1, "--format", "csv") as play:
        wait_until(lambda: stored_matches("league"), 120)
        play.process.send_signal(signal.SIGINT)
        play.finish(130)
        play.require_all_gone(30)
    assert play.stdout.splitlines()[1].split(",")[4] == str(stored_matches("league"))


@pytest.mark.slow
def test_with_no_sandbox_to_be_had_a_league_neither_plays_nor_judges():
    run = functools.partial(referee, env={**os.environ, "PATH": str(Path.cwd())})
    assert "will not play on this machine" in run("league", "create", "league").stderr
    assert stat.S_IMODE(Path("league").stat().st_mode) == 0o700
    assert "sandbox needs" in run("league", "play", "league", status=3).stderr
    assert "The entry is kept" in run("submit", "sample:random", "--to", "league", status=3).stderr
    assert table() == {}
