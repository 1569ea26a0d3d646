"""`league grade`. Matches are of one card each, so that a bot is just its way of bidding."""

import csv
import dataclasses
import datetime
import json
import random
import shutil
import signal
import sqlite3
import stat
from collections import defaultdict
from pathlib import Path

import pytest
import trio

from referee.errors import BadInput
from referee.games import load_game
from referee.league.entries import now
from referee.league.service import League
from referee.records.match import Forfeit, MatchRecord
from referee.records.replay import final_result
from referee.records.settings import Settings
from referee.runs.grade.matches import grading_of
from referee.runs.grade.result import GradeComparison
from referee.store.reader import PublicStore, Store
from tests.league.leagues import bot, command, enter, matches, no_probes, write
from tests.processes import Background
from tests.support import need, wait_until

BIDS = {
    "rash": "'1'",
    "timid": "'0'",
    "sharp": "str(int(view['hand'][0][1] == view['trump']))",
    "illegal": "'9'",
}
GRADE = "league grade league --out grades --format json"
BASELINES = "--baseline pass=rash.py --baseline B=timid.py"


def bidder(style, remark=""):
    choose = f"lambda view, legal: {BIDS[style]} if view['phase'] == 'bid' else legal[0]"
    return bot(f"# {remark}\nchoose = {choose}\nplay(lambda t: move(t, move=choose(t['view'], t['legal'])))")


def league_of(*options, **teams):
    command(
        "league create league --table-size 3 --rule hand_sizes=1 --move-time 30s --start-time 60s", *options
    )
    league = League(Path("league"))
    for team, style in teams.items():
        enter(league, team, bidder(style, team))
    for style in BIDS:
        write(f"{style}.py", bidder(style))
    return league


def match_of(settings, fixture, choosers):
    state = settings.load_game().deal(settings.players, settings.seed, fixture.board)
    moves, movers, micros, forfeits = [], [], [], {}
    while (seat := state.to_move) is not None:
        legal = state.legal()
        choice = choosers[seat](state.view(seat), legal)
        if choice not in legal:
            forfeits.setdefault(seat, Forfeit(seat, "illegal", len(moves), "played a move that is not legal"))
        moves.append(legal[0] if seat in forfeits else choice)
        movers.append(seat)
        micros.append(None if seat in forfeits else 50)
        state.apply(moves[-1])
    by_seat = (*final_result(state, forfeits), state.statistics(), [""] * len(choosers), [1] * len(choosers))
    return MatchRecord(*fixture, *by_seat, moves, movers, micros, {}, list(forfeits.values()))


class TablesInThisProcess:
    """Plays the bidders with no processes. Its tables finish their matches in a random order."""

    sitting_seconds = 0.5

    def __init__(self, settings, folder, tables):
        self.settings, self.folder, self.tables = settings, folder, tables

    def chooser(self, entrant):
        path = self.folder / entrant.path
        source = (path if path.is_file() else path / "bot.py").read_text()
        return eval(source.partition("choose = ")[2].partition("\n")[0])

    async def play(self, sitting, deliver):
        choosers = {bot: self.chooser(entrant) for bot, entrant in sitting.entrants.items()}
        for fixture in sitting.fixtures:
            for _ in range(random.randrange(1, 9)):
                await trio.lowlevel.checkpoint()
            deliver(match_of(self.settings, fixture, [choosers[bot] for bot in fixture.seats]))

    async def try_bot(self, entrant): ...
    async def finish(self): ...
    def signal_tables(self, number): ...
    def close(self): ...


@pytest.fixture
def quick(monkeypatch):
    """No bot processes, and the same boards for every grading."""
    monkeypatch.setattr("referee.runs.driver.LocalExecutor", TablesInThisProcess)
    monkeypatch.setattr("referee.league.grading.secrets", type("Fixed", (), {"token_hex": lambda size: "a"}))
    with no_probes():
        yield lambda **teams: league_of("--no-sandbox", **teams)


def graded(line=f"{GRADE} {BASELINES}", *more):
    return {team["team"]: team for team in json.loads(command(line, *more)[0])["teams"]}


def gradebook():
    with open("grades/gradebook.csv", encoding="utf-8-sig", newline="") as file:
        return {row["team"]: row for row in csv.DictReader(file)}


def alter(*statements):
    shutil.rmtree("altered", ignore_errors=True)
    shutil.copytree("grades", "altered")
    with sqlite3.connect("altered/run.sqlite") as db:
        for statement in statements:
            assert db.execute(statement).rowcount
    db.close()
    return command("verify altered", status=1)[0]


def test_every_invited_team_has_a_row_and_reaches_the_strongest_baseline_that_it_beats(quick):
    league = quick(ace="sharp", twin="sharp", copy="timid", poor="rash", quitter="illegal", gone="sharp")
    command(
        "league invite league --from", write("roster.csv", "team,ID,B_verdict\nace,0041,=1+1\nabsent,7,\n")
    )
    league.remove("gone")
    league.set_status(league.receive("failing", "notes.txt", b"no bot", may_be_new=True), "failed")
    deadline = now()
    enter(league, "tardy", bidder("sharp"))
    league.close_at(deadline)

    teams = graded(f"{GRADE} --baseline B=timid.py pass=rash.py")
    rows = gradebook()
    assert {team: (row["status"], row["reached"], row["B_verdict"]) for team, row in rows.items()} == {
        "ace": ("played", "B", "better"),
        "twin": ("played", "B", "better"),
        "copy": ("played", "pass", "undecided"),
        "poor": ("played", "", "worse"),
        "quitter": ("played", "", "worse"),
        "gone": ("removed", "", ""),
        "absent": ("no entry", "", ""),
        "failing": ("failed check", "", ""),
        "tardy": ("late", "", ""),
    }
    assert (rows["ace"]["ID"], rows["ace"]["roster_B_verdict"]) == ("0041", "'=1+1")
    assert rows["quitter"]["forfeits"] == rows["quitter"]["forfeits_illegal"] == rows["quitter"]["matches"]
    assert teams["ace"]["baselines"] == teams["twin"]["baselines"] and teams["absent"]["baselines"] == {}
    assert list(teams["ace"]["baselines"]) == ["pass", "B"]
    assert teams["copy"]["baselines"]["B"]["identical"] and teams["copy"]["baselines"]["B"]["matches"] == 30
    against = teams["ace"]["baselines"]["B"]
    assert 0 < against["low"] < against["difference"] < against["high"]

    assert json.loads(command("table grades --format json")[0])["teams"] == list(teams.values())
    assert command("table grades --format csv")[0] == Path("grades/gradebook.csv").read_text("utf-8-sig")
    assert "Not graded (late): tardy" in command("table grades")[0]
    assert stat.S_IMODE(Path("grades").stat().st_mode) == 0o700 and not Path("grades/public").exists()

    # A board has one seat for all who are graded, and the same baselines in the others.
    tables = defaultdict(list)
    with Store(Path("grades")) as store:
        for match in store.matches():
            names = [store.names()[bot] for bot in match.seats]
            tables[match.board].append(tuple(name if "(opponent" in name else None for name in names))
    assert all(len(set(seen)) == 1 and seen[0].count(None) == 1 for seen in tables.values())
    assert len(tables[1]) == 5 + 2


def test_a_result_depends_on_neither_classmates_nor_tables_nor_the_order_of_baselines(quick):
    league = quick(ace="sharp")
    alone = graded("league grade league --out alone --format json --jobs 1", *BASELINES.split())["ace"]
    enter(league, "poor", bidder("rash"))
    assert graded(f"{GRADE} --jobs 9 --baseline B=timid.py --baseline pass=rash.py")["ace"] == alone


@pytest.mark.slow
def test_late_and_corrected_entries_play_only_their_own_matches(quick):
    league = quick(early="timid", fixed="rash", gone="rash")
    deadline = now()
    enter(league, "tardy", bidder("timid"))
    league.close_at(deadline)
    first, before = graded(), matches("grades")
    assert graded() == first and matches("grades") == before

    for team in ("tardy", "fixed", "early"):
        league.extend(team, now() + datetime.timedelta(days=1))
    enter(league, "fixed", bidder("timid"))
    enter(league, "early", bidder("timid", "early"))  # the same file again
    league.remove("gone")
    league.rename("early", "prompt")
    teams = graded(GRADE)
    assert teams["tardy"]["baselines"] == teams["fixed"]["baselines"] == first["early"]["baselines"]
    assert (teams["prompt"]["version"], teams["prompt"]["baselines"]) == (2, first["early"]["baselines"])
    assert (teams["gone"]["status"], teams["gone"]["baselines"]) == ("removed", {})
    with Store(Path("grades")) as store:
        names, later = store.names(), matches("grades")[len(before) :]
    assert {names[bot] for match in later for bot in match.seats if "(" not in names[bot]} == {
        "tardy",
        "fixed",
    }
    own = [(bot, match.board) for match in matches("grades") for bot in match.seats if bot < 2]
    assert len(own) == len(set(own))

    league.use("fixed", 1)
    assert graded(GRADE)["fixed"]["baselines"] == first["fixed"]["baselines"]
    assert f"Verified {len(before) + len(later):,} matches" in command("verify grades")[0]


def test_the_limit_can_rise_but_not_fall(quick):
    quick(ace="sharp")
    printed, said = command(f"{GRADE} {BASELINES} --max-matches 3")
    (ace,) = json.loads(printed)["teams"]
    assert (ace["reached"], ace["matches"], ace["baselines"]["B"]["verdict"]) == (None, 3, "undecided")
    assert "cannot tell the baselines pass and B apart" in said
    with pytest.raises(BadInput, match="up to 3 matches"):
        command(f"{GRADE} --max-matches 2")
    at_once = graded(f"league grade league --out other --format json {BASELINES}")
    assert graded("resume grades --matches 400 --format json") == at_once


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("", "Name a bot to grade against"),
        ("--baseline sample:random", "takes LABEL=BOT"),
        ("--baseline rash.py,DEPTH=4", "takes LABEL=BOT"),
        ("--baseline B=", "takes LABEL=BOT"),
        ("--baseline B=rash.py b=timid.py", "label b is given twice"),
        ("--baseline A=rash.py B=./rash.py", "A and B are the same bot"),
        ("--baseline A=nowhere.py", "no such file"),
        ("--baseline A=rash.py", "no entry in play"),
        ("--baseline A=rash.py --public", "Uploads are still open"),
        ("--baseline A=rash.py --out league", "not a grading of league"),
    ],
)
def test_bad_input_leaves_nothing_behind(quick, arguments, words):
    quick()
    with pytest.raises(BadInput, match=words):
        command(f"{GRADE} {arguments}")
    assert not Path("grades").exists()


def test_a_grading_keeps_its_baselines_and_its_league(quick):
    quick(ace="sharp")
    graded(f"{GRADE} {BASELINES} --max-matches 2")
    with pytest.raises(BadInput, match="has the baselines pass, B"):
        command(f"{GRADE} --baseline B=timid.py")
    with pytest.raises(BadInput, match="another bot as B"):
        command(f"{GRADE} --baseline pass=rash.py B=sharp.py")
    write("timid.py", bidder("sharp"))
    assert not graded(f"{GRADE} --max-matches 40")["ace"]["baselines"]["B"]["identical"]
    shutil.rmtree("league")
    quick(ace="sharp")
    with pytest.raises(BadInput, match="not a grading of league"):
        command(GRADE)


def test_a_baseline_that_forfeits_is_reported(quick):
    quick(ace="sharp")
    assert "The baseline pass forfeited" in command(f"{GRADE} --baseline pass=illegal.py --quiet")[1]


def test_verify_finds_a_removed_or_altered_match_or_grade(quick):
    quick(ace="sharp", poor="rash")
    graded(f"{GRADE} {BASELINES} --max-matches 20")
    plan = "UPDATE meta SET value = json_set(value, {}) WHERE key = 'plan'"
    for number in (len(matches("grades")), 5):
        removal = (
            f"DELETE FROM matches WHERE number = {number}",
            f"DELETE FROM seats WHERE match = {number}",
        )
        assert f"Match {number} was removed" in alter(*removal)
        for line in ("table altered", "resume altered"):
            with pytest.raises(BadInput, match=f"match {number} was stored, and is gone"):
                command(line)
    assert "Match 5 was altered" in alter("UPDATE seats SET score = score + 1 WHERE match = 5")
    assert "Match 5 was altered: its board" in alter("UPDATE seats SET board = 21 WHERE match = 5")
    assert "its matches give another" in alter(plan.format("'$.verdicts[1].result.difference', 99"))
    assert "grade of poor was altered" in alter(
        plan.format("'$.teams[1].bot', json_extract(value, '$.teams[0].bot')")
    )


def test_the_public_copy_has_aliases_and_ends_late_grading(quick):
    league = quick(ace="sharp")
    command(
        "league invite league --from", write("roster.csv", "team,Email\nace,private@example.org\nabsent,\n")
    )
    graded(f"{GRADE} {BASELINES} --max-matches 20")
    command("league set league --anonymous")
    league.close_at(now())
    ace = graded(f"{GRADE} --public")["ace"]
    alias = league.team("ace").alias
    assert gradebook()["ace"]["alias"] == ace["alias"] == alias

    (public,) = json.loads(command("table grades/public --format json")[0])["teams"]
    assert (public["team"], public["baselines"]) == (alias, ace["baselines"])
    assert "Verified" in command("verify grades/public")[0]
    raw = Path("grades/public/run.sqlite").read_bytes()
    assert not any(private.encode() in raw for private in ('"ace"', "absent", "private@", str(Path.cwd())))
    with PublicStore(Path("grades")) as store:
        assert [(team.team, team.roll.get("details")) for team in grading_of(store).teams] == [(alias, None)]

    league.extend("absent", now() + datetime.timedelta(days=1))
    enter(league, "absent", bidder("sharp"))
    with pytest.raises(BadInput, match=r"no longer secret.*new entry of absent"):
        command(GRADE)


def test_neither_ids_nor_the_order_of_play_follow_the_order_of_the_teams(quick):
    teams = [f"t{number:02}" for number in range(12)]
    quick(**dict.fromkeys(teams, "timid"))
    graded(f"{GRADE} --baseline pass=rash.py --max-matches 1 --jobs 1")
    with Store(Path("grades")) as store:
        names = store.names()
    played = [names[bot] for match in matches("grades") for bot in match.seats if names[bot] in teams]
    assert sorted(played) == teams != played and [name for name in names.values() if name in teams] != teams


def test_by_match_a_forfeit_is_no_better_than_the_last_place():
    settings = Settings("smartmatch", load_game("smartmatch").rules, 4, "seed")
    last = MatchRecord(1, 1, (0, 1, 2, 3), [0, 1, 2, 3], [4, 3, 2, 1], [], [], [], [], [], [], {}, [])
    # Its stand-in went out first, and so left the others fewer points.
    forfeit = dataclasses.replace(last, scores=[0, 0, 1, 2], forfeits=[Forfeit(0, "crash", 0, "exited")])
    comparison = GradeComparison.of(settings)
    comparison.add(forfeit, last, 0)
    assert comparison.by == "match" and comparison.result().difference < 0


@pytest.mark.slow
def test_in_the_sandbox_a_baseline_must_start_and_an_entry_that_does_not_forfeits():
    need("bwrap")
    league = league_of(copy="timid")
    enter(league, "stuck", bot("raise SystemExit(1)"))
    league.receive("waiting", "bot.py", bidder("sharp"), may_be_new=True)
    write("dead.py", bot("raise SystemExit(1)"))
    with pytest.raises(BadInput, match=r"A \(baseline\) did not start"):
        command(f"{GRADE} --baseline B=timid.py A=dead.py")
    assert not Path("grades").exists()
    teams = graded(f"{GRADE} --baseline B=timid.py --max-matches 4")
    assert [(team["matches"], team["forfeits"]["crash"]) for team in teams.values()] == [
        (4, 0),
        (4, 4),
        (4, 0),
    ]
    with Store(Path("grades")) as store:
        assert store.settings.sandbox and store.settings.seed != league.settings().seed


@pytest.mark.slow
def test_an_interrupted_grading_is_finished_by_resume_even_with_the_league_gone():
    league = league_of("--no-sandbox", first="timid")
    stall = Path("stall").absolute()
    waits = "import os, time\nopen(os.environ['TMPDIR'] + '/began', 'w')\n"
    waits += f"while os.path.exists({str(stall)!r}): time.sleep(0.05)"
    enter(league, "second", waits.encode() + b"\n" + bidder("timid"))
    stall.touch()
    with Background(*f"{GRADE} --baseline pass=rash.py --jobs 1".split()) as grading:
        wait_until(lambda: grading.has_marked("began"), 120)
        grading.process.send_signal(signal.SIGINT)
        grading.finish(130)
    assert "referee resume grades" in grading.stderr and not Path("grades/gradebook.csv").exists()
    assert not graded("table grades --format json")["second"]["finished"]
    assert "unfinished" in command("verify grades")[0]
    stall.unlink()
    shutil.rmtree("league")
    teams = graded("resume grades --format json")
    assert teams["first"]["baselines"] == teams["second"]["baselines"]
    assert gradebook()["second"]["reached"] == "pass"
