import json
import shlex
from dataclasses import replace
from pathlib import Path

import pytest

from benchmarks.boards import load_bot
from referee.errors import BadInput
from referee.runs.tune import TunePlan
from referee.runs.tune.cma import Parameter
from referee.runs.tune.command import read_parameter
from referee.runs.tune.matches import plan_tuning, stages_of
from referee.runs.verify import verify
from referee.store.writer import StoreWriter
from tests.processes import PLAIN, SHORT, write_bot
from tests.runs.in_process import ONE_DEAL, create, play, result_of, table_of
from tests.stats.results import entrants
from tests.support import referee

HEURISTIC = load_bot()


def shifts_its_bid(entrant, turn):
    """By the variable SHIFT. It crashes where RISK is over 7."""
    variables = dict(entrant.variables)
    if float(variables.get("RISK", 0)) > 7:
        return None
    move = HEURISTIC(turn)
    if turn.view["phase"] != "bid":
        return move
    return min(turn.legal, key=lambda bid: abs(int(bid) - int(move) - float(variables.get("SHIFT", 0))))


def begin(folder, *texts, matches=500):
    parameters = [read_parameter(text, {}) for text in texts]
    start, *field = entrants(["start", "a", "b"])
    start = replace(start, variables=tuple(sorted((name, str(value)) for name, *_, value in parameters)))
    return create(folder, [start, *field], plan_tuning(ONE_DEAL, parameters, 2, matches))


def told(store):
    return " ".join(table_of(store, "table").split())


def test_it_finds_the_good_value_and_reports_what_is_ignored_or_crashes():
    with begin("run", "SHIFT=-4.0:4:3", "UNUSED=1:9", "RISK=0:10:2", matches=700) as store:
        play(store, shifts_its_bid)
        result, text = result_of(store).tuning, told(store)
        assert abs(result.best["SHIFT"]) < 1 and result.gained and result.matches <= 700
        assert (result.ignored, result.best["UNUSED"]) == (["UNUSED"], 5)
        assert result.spec.startswith("start,RISK=") and result.spec in text
        assert "seems to ignore UNUSED" in text
        (bad,) = json.loads(table_of(store, "json"))["forfeits_at"]
        assert bad["name"] == "RISK" and 7 < bad["low"] <= bad["high"] == 10
        assert verify(store, None).matches == result.matches
        assert all(table_of(store, format) for format in ("csv", "markdown"))

        # Each stage has its own boards, and all its candidates play all of them.
        stages = stages_of(store.plan_as(TunePlan))
        for stage in stages[:-1]:
            rows = store.seat_results(stage.after + 1, stage.last)
            played = {(row.bot, row.board) for row in rows if row.bot not in (1, 2)}
            assert played == {(bot, board) for bot in stage.bots for board in stage.boards}
        boards = [board for stage in stages for board in stage.boards]
        assert len(set(boards)) == len(boards)


def test_the_result_is_the_same_on_more_tables_and_after_stops():
    with begin("whole", "SHIFT=-3:3:2", matches=120) as store:
        play(store, shifts_its_bid)
        whole = result_of(store).tuning
    begin("parts", "SHIFT=-3:3:2", matches=120).close()
    for stop_after in (5, 7, 40, 35, None):
        with StoreWriter(Path("parts")) as store:
            assert not result_of(store).tuning.is_over and "not" in told(store)
            play(store, shifts_its_bid, tables=3, stop_after=stop_after)
            parts = result_of(store).tuning
            verify(store, None)
    assert (parts.best, parts.rounds) == (whole.best, whole.rounds)
    assert parts.confirmation.history() == whole.confirmation.history() != []


@pytest.mark.parametrize(
    ("text", "searched", "said"),
    [
        ("UNUSED=0:1", False, "the bot ignores every variable"),
        ("RISK=8:10", False, "the bot forfeited every match"),
        ("SHIFT=0:3:0", True, "Keep the start values"),
    ],
)
def test_it_says_when_nothing_was_gained(text, searched, said):
    with begin("run", text, matches=200) as store:
        play(store, shifts_its_bid)
        result = result_of(store).tuning
        assert (result.is_over, result.gained, bool(result.rounds)) == (True, False, searched)
        assert "Nothing was gained" in told(store) and said in told(store)


@pytest.mark.parametrize(
    ("text", "expected"),
    [("N=1:8", (1, 8, 4)), ("N=1.0:8", (1.0, 8.0, 4.5)), ("N=-1e-3:1e-3:0", (-0.001, 0.001, 0.0))],
)
def test_a_parameter_is_whole_if_its_limits_are_written_whole(text, expected):
    assert repr(read_parameter(text, {})) == repr(Parameter("N", *expected))


def test_the_start_may_come_from_the_bots_name():
    assert read_parameter("N=1:8", {"N": "7"}).start == 7


@pytest.mark.parametrize(
    "text", ["N", "N=1", "1N=1:2", "N=a:b", "N=2:1", "N=1:1", "N=0:inf", "N=nan:1", "N=1:8:9", "N=1:8:2.5"]
)
def test_a_bad_parameter_is_refused(text):
    with pytest.raises(BadInput, match=f"--param {text}: "):
        read_parameter(text, {})


@pytest.mark.parametrize("variables", [1, 3, 40])
def test_the_plan_keeps_within_its_matches_and_leaves_some_for_the_check(variables):
    parameters = [Parameter(f"P{number}", 0, 1, 0) for number in range(variables)]
    with pytest.raises(BadInput, match="at least") as refusal:
        plan_tuning(ONE_DEAL, parameters, 2, 10)
    least = int(str(refusal.value).split("at least ")[1].split()[0])
    for matches in (*range(least, least + 30), 3000):
        check = stages_of(plan_tuning(ONE_DEAL, parameters, 2, matches))[-1]
        assert check.after <= 0.8 * matches and matches - 1 <= check.last <= matches


@pytest.mark.slow
def test_the_command_tunes_a_real_bot_and_resumes_past_one_that_cannot_start():
    source = """import os
from plain import *
BID = int(os.environ["BID"])
assert BID != 2
play(lambda turn: move(turn, move=turn["legal"][BID + 1 if turn["view"]["phase"] == "bid" else 0]))
"""
    command = ["tune", write_bot("my bot.py", source), "--param", "BID=-1:2:1", "--field", PLAIN, *SHORT]
    done = referee(*command, "--max-matches", 20, "--seed", "tune", "--move-time", "none", "--out", "run")
    assert "Round 1 of 1" in done.stderr and "with BID=2 had a forfeit" in " ".join(done.stdout.split())
    assert referee("table", "run").stdout == done.stdout
    more = referee("resume", "run", "--matches", 30, "--format", "json")
    data = json.loads(more.stdout)
    assert "The check gets up to 16" in more.stderr
    assert (data["matches"], data["confirmation"]["matches"]) == (30, 16)
    assert data["spec"].endswith(f"my bot.py,BID={data['best']['BID']}")
    referee("verify", "run")


@pytest.mark.slow
def test_a_gain_is_over_the_bot_as_it_was_named_and_its_name_runs_as_it_stands():
    source = """import os
from plain import *
BID = min(3, round(float(os.environ.get("BID", os.environ["USUAL"]))))
play(lambda turn: move(turn, move=turn["legal"][BID if turn["view"]["phase"] == "bid" else 0]))
"""
    bot = write_bot("my bot.py", source)
    flags = ["--field", PLAIN, *SHORT, "--seed", "tune", "--move-time", "none", "--jobs", 1]
    search = ["--param", "BID=1.0:6.0", "UNUSED=1:3", "--max-matches", 400, *flags, "--format", "json"]
    good, bad = (json.loads(referee("tune", f"{bot},USUAL={usual}", *search).stdout) for usual in (0, 3))
    assert good["start"] == {"BID": None, "UNUSED": None} and good["ignored"] == ["UNUSED"]
    assert not good["gained"]  # though the middle of the range is far worse than the best values
    assert bad["gained"] and bad["spec"] == f"{bot},USUAL=3,BID={bad['best']['BID']}"
    name = referee("table").stdout.splitlines()[-1]
    referee("compare", *shlex.split(name), PLAIN, *flags, "--max-matches", 2, "--strict")
