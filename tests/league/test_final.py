import csv
import datetime
import os
import shutil
import signal
import sqlite3
import stat
import sys
from pathlib import Path

import pytest

from referee.errors import HostFault
from referee.league.entries import now
from referee.league.final import FinalPlan
from referee.runs.verify import NotVerified
from referee.store.publish import publish
from referee.store.reader import Store
from tests.league.leagues import (
    GOOD,
    SEED,
    bot,
    command,
    enter,
    final_at_random,
    matches,
    matches_by_bot,
    new_league,
)
from tests.processes import Background
from tests.support import ROOT, wait_until

TALKATIVE = bot("play(lambda turn: os.write(2, b'private log') and move(turn, note='private note'))")


def gradebook():
    with open("final/gradebook.csv", encoding="utf-8-sig", newline="") as file:
        return {row["team"]: row for row in csv.DictReader(file)}


@pytest.mark.slow
def test_a_final_grades_every_team_and_can_be_published():
    league = new_league(["=ann", "bob", "gone"], python=sys.executable)
    enter(league, "Чита", TALKATIVE)
    enter(league, "stuck", bot("raise SystemExit(1)"))
    league.invite(["absent", "failing", "tardy"])
    league.remove("gone")
    league.receive("failing", "notes.txt", b"no bot")
    unchecked = league.receive("bob", "bot.py", GOOD)
    deadline = now()
    enter(league, "tardy")
    enter(league, "=ann")
    league.close_at(deadline)

    printed, said = command("league final league --matches 3 --out final --format csv")
    assert "Playing 4 matches, not 3" in said and "referee league publish league final" in said
    assert printed == Path("final/gradebook.csv").read_text(encoding="utf-8-sig")
    rows = gradebook()
    assert {team: (row["status"], row["version"], row["matches"]) for team, row in rows.items()} == {
        "'=ann": ("played", "1", "3"),
        "bob": ("played", "2", "3"),
        "Чита": ("played", "1", "3"),
        "stuck": ("played", "1", "3"),
        "gone": ("removed", "", ""),
        "absent": ("no entry", "", ""),
        "failing": ("failed check", "", ""),
        "tardy": ("late", "", ""),
    }
    assert (rows["stuck"]["rank"], rows["stuck"]["forfeits_crash"]) == ("4", "3")
    assert rows["bob"]["received"] == unchecked.receipt().received
    assert len({match.board for match in matches("final")}) == 4
    assert stat.S_IMODE(Path("final").stat().st_mode) == 0o700
    assert any(match.notes and any(match.logs) for match in matches("final"))

    shutil.copytree("final/public", "published")
    assert os.listdir("published") == ["run.sqlite"]
    assert not any(match.notes or any(match.logs) for match in matches("published"))
    raw = Path("published/run.sqlite").read_bytes()
    for private in (SEED, str(Path.cwd()), sys.executable, "failing", "bot.py"):
        assert private.encode() not in raw
    audit = command("verify published")[0]
    assert "Verified 4 matches" in audit and audit == command("verify final")[0]

    with sqlite3.connect("final/run.sqlite") as db:
        db.execute("UPDATE bots SET name = 'usurper' WHERE name = 'bob'")
    db.close()
    with Store(Path("final")) as store:
        publish(store, Path("published"), store.plan_as(FinalPlan))
    assert "was altered" in command("verify published", status=1)[0]


@pytest.mark.slow
def test_an_interrupted_final_is_finished_by_resume_even_with_the_league_gone():
    league, stall = new_league("ab", matches_per_bot=2), Path("stall").absolute()
    waits = (
        f"open(os.environ['TMPDIR'] + '/began', 'w')\nwhile os.path.exists({str(stall)!r}): time.sleep(0.05)"
    )
    enter(league, "c", bot(f"import time\n{waits}\nplay()"))
    league.invite(["absent"])
    stall.touch()
    with Background("league", "final", "league", "--out", "started", "--jobs", 1) as final:
        wait_until(lambda: final.has_marked("began"), 120)
        final.process.send_signal(signal.SIGINT)
        final.finish(130)
    assert "referee resume started" in final.stderr and "still open" in final.stderr
    assert not Path("started/gradebook.csv").exists() and not Path("started/public").exists()
    stall.unlink()
    shutil.rmtree("league")
    Path("started").rename("final")
    command("resume final")
    assert {team: row["matches"] for team, row in gradebook().items()} == {
        **dict.fromkeys("abc", "2"),
        "absent": "",
    }
    assert list(matches_by_bot("final/public").values()) == [2, 2, 2]


@pytest.mark.slow
def test_an_entry_that_the_host_cannot_check_is_not_passed_over_in_silence(monkeypatch):
    league = new_league("abc", matches_per_bot=1)
    league.receive("rusty", "bot.rs", b"fn main() {}", now() - datetime.timedelta(hours=1), may_be_new=True)
    for name in ("PATH", "HOME", "CARGO_HOME", "RUSTUP_HOME"):
        monkeypatch.setenv(name, str(Path.cwd()))
    with pytest.raises(HostFault, match="could not check the last entry of rusty"):
        command("league final league --out final")
    command("league final league --out final --skip-unchecked")
    assert gradebook()["rusty"]["status"] == "not checked"


def test_an_altered_final_gives_no_gradebook_and_is_not_published():
    league = new_league("ab")
    enter(league, "c", (ROOT / "sample_bots/random_bot.py").read_bytes())
    final_at_random(league)
    before = gradebook()
    assert {team: row["copy_of"] for team, row in before.items()} == {
        "a": "",
        "b": "",
        "c": "sample:random, by its contents",
    }
    with sqlite3.connect("final/run.sqlite") as db:
        db.execute("UPDATE seats SET place = 4 - place, score = 99 - score")
    db.close()
    for line in ("resume final", "league publish league final"):
        with pytest.raises(NotVerified, match="Match 1 was altered"):
            command(line)
    assert gradebook() == before and league.published_final() is None
