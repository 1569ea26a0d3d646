import itertools
import json
import shlex
import signal
from collections import Counter
from pathlib import Path

import pytest

from referee.cli.main import dispatch
from referee.errors import BadInput
from referee.records.settings import Settings
from referee.runs.compare.matches import full_field, paired_fixtures
from tests.processes import PLAIN, SHORT, Background, stored_matches, write_bot
from tests.stats.results import entrants
from tests.support import BOTS, exported, referee, wait_until

AGAINST_PLAIN = ["--field", PLAIN, *SHORT, "--seed", "compare", "--move-time", "none"]
# It bids every trick, which a bot that plays its first legal card seldom makes.
GREEDY = """import os, time
from plain import *
def choose(turn):
    while os.path.exists("wait"):
        time.sleep(0.01)
    return move(turn, move=turn["legal"][-1 if turn["view"]["phase"] == "bid" else 0])
play(choose)
"""


def result(*arguments):
    return json.loads(referee(*arguments, "--format", "json").stdout)


def margin(match, seat):
    scores = match["scores"]
    return scores[seat] - (sum(scores) - scores[seat]) / (len(scores) - 1)


def test_both_take_the_same_seat_among_the_same_field():
    settings = Settings("oh-well", {}, 4, "seats")
    fixtures = list(itertools.islice(paired_fixtures(settings, entrants("nocdefg")), 800))
    assert [fixture.number for fixture in fixtures] == list(range(1, 801))
    for board, (new, old) in enumerate(zip(fixtures[::2], fixtures[1::2], strict=True), start=1):
        assert new.board == old.board == board
        assert len(set(new.seats)) == 4 and 1 not in new.seats
        assert old.seats == tuple(bot or 1 for bot in new.seats)
    assert min(Counter(new.seats.index(0) for new in fixtures[::2])[seat] for seat in range(4)) > 70
    assert min(Counter(bot for new in fixtures[::2] for bot in new.seats)[bot] for bot in range(2, 7)) > 200


def test_a_short_field_is_repeated_and_a_long_one_kept():
    assert full_field("ab", 4) == list("aba")
    assert full_field("abcde", 4) == list("abcde")
    assert full_field([], 3) == ["sample:heuristic", "sample:heuristic"]


@pytest.mark.slow
def test_a_verdict_is_the_same_whatever_the_jobs_and_after_a_resume():
    greedy = write_bot("greedy.py", GREEDY)
    command = ["compare", greedy, f"old={PLAIN}", *AGAINST_PLAIN, "--out", "run"]
    whole = result(*command, "--jobs", 1)
    assert (whole["verdict"], whole["identical"]) == ("worse", False)
    assert whole["low"] < whole["difference"] < whole["high"] < 0

    matches = exported("run")
    differences = [
        margin(new, new["seats"].index("greedy")) - margin(old, old["seats"].index("old"))
        for new, old in zip(matches[: whole["matches"] : 2], matches[1 : whole["matches"] : 2], strict=True)
    ]
    assert whole["difference"] == pytest.approx(sum(differences) / len(differences), abs=0.0051)
    assert [board["difference"] for board in whole["worst_boards"]] == sorted(differences)[:5]
    worst = whole["worst_boards"][0]
    assert (worst["parted"]["new_move"], worst["parted"]["old_move"]) == ("3", "0")
    assert f"board {worst['board']}." in referee(*shlex.split(worst["replay_new"])[1:]).stdout
    Path("run").rename("whole")

    # With NEW held up, OLD's matches are stored ahead of their partners.
    Path("wait").touch()
    with Background(*command, "--jobs", 3, "--max-matches", 11) as run:
        wait_until(lambda: stored_matches("run"), seconds=120)
        run.process.send_signal(signal.SIGINT)
        run.finish(status=130)
    assert "nothing to judge" in run.stdout and "referee resume run" in run.stderr
    Path("wait").unlink()

    short = referee("resume", "run")
    assert short.stdout.splitlines()[-1].startswith("greedy against old is undecided after 10 matches: ")
    assert "referee resume run --matches 20" in short.stderr
    resumed = result("resume", "run", "--matches", 2000, "--jobs", 2)
    assert resumed | {"played": whole["played"]} == whole

    greedy.write_text("# Its author has moved on.")
    again = referee("resume", "run", "--matches", 3000, "--quiet")
    assert "--matches adds none" in again.stderr
    assert again.stdout.splitlines()[-1] == (
        f"greedy is worse than old after {whole['matches']} matches: {whole['difference']} points per match "
        f"(95% interval {whole['low']} to {whole['high']}), at a table of 3 against plain."
    )
    referee("verify", "run")


@pytest.mark.slow
def test_two_random_bots_get_the_same_seeds_and_so_are_identical():
    data = result("compare", "sample:random", "sample:random", "--game", "smartmatch", "--table-size", 2)
    assert (data["verdict"], data["identical"], data["matches"]) == ("undecided", True, 60)


@pytest.mark.parametrize(("flags", "status"), [([], 0), (["--require", "no-worse"], 1), (["--strict"], 1)])
def test_a_new_bot_that_forfeits_fails_a_gate(flags, status, capsys):
    command = [
        "compare",
        BOTS / "exits.py",
        PLAIN,
        *AGAINST_PLAIN,
        "--max-matches",
        2,
        "--jobs",
        1,
        "--quiet",
    ]
    assert dispatch([*map(str, command), *flags]) == status
    assert "; exits forfeited 1 match (1 crash).\n" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--max-matches 1", "at least 2"),
        ("--no-duplicate", "the same boards"),
        ("--margin 2", "only to --require no-worse"),
        ("--require no-worse --margin=-1", "not a number of points"),
        ("--precision nan", "not a number of points"),
        ("--precision 0", "interval's width"),
        ("--game smartmatch --by deal", "not scored deal by deal"),
    ],
)
def test_bad_input_is_refused_before_any_play(flags, cause):
    with pytest.raises(BadInput, match=cause):
        dispatch(["compare", str(PLAIN), str(PLAIN), *flags.split()])
    assert not Path("results").exists()


@pytest.mark.slow
def test_a_gate_lets_the_same_code_pass_early_but_plays_on_for_other_code_with_the_same_moves():
    one, other = (write_bot(f"{name}.py", f"{GREEDY}# {name}") for name in ("one", "other"))
    gate = [*AGAINST_PLAIN, "--require", "no-worse", "--margin", 1, "--jobs", 1]
    same, changed = (result("compare", one, old, *gate) for old in (one, other))
    assert all(each["identical"] and each["requirement_met"] for each in (same, changed))
    assert same["matches"] == 60 and 120 < changed["matches"] < 2000
    assert not json.loads(
        referee("compare", one, other, *gate, "--max-matches", 80, "--format", "json", status=1).stdout
    )["requirement_met"]


def test_the_default_margin_is_the_games():
    options = ["--game", "smartmatch", "--require", "no-worse", "--max-matches", 2, "--format", "json"]
    done = referee("compare", PLAIN, "sample:heuristic", *options, status=1)
    assert json.loads(done.stdout)["margin"] == 0.05
