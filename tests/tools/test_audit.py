"""`referee audit`, on real bots."""

import json
import shlex
import shutil
from pathlib import Path

import pytest

from referee.tools.audit.choices import agreement
from tests.league.leagues import bot, enter, new_league
from tests.processes import PLAIN, SHORT
from tests.support import ROOT, referee

OWN = "from referee.bot import run\nrun(lambda turn: turn.legal[len(turn.legal) // 2])\n"
DISGUISED = """from referee import bot as kit
def decide(question):
    options = list(question.legal)
    while len(options) > 2:
        options = options[1:-1]
    return options.pop()
kit.run(decide)
"""
RARE_EDIT = """turns = []
    def edited(turn):
        turns.extend(turn.legal[1:2])
        move = choose(turn)
        move = move if isinstance(move, str) else move[0]
        return min(turn.legal, key=move.__eq__) if len(turns) == 70 else move
    run(edited)"""


def audit(folder, *flags):
    return json.loads(referee("audit", folder, "--format", "json", *flags).stdout)


def copies(data):
    return {(*sorted(lead["bots"]), lead["same"], lead["like"]) for lead in data["copies"]}


@pytest.mark.slow
@pytest.mark.parametrize(("role", "direction"), [("thrower", "for"), ("forfeiter", "against")])
def test_a_real_cheat_is_found_with_its_evidence(role, direction):
    program = ROOT / "benchmarks" / "colluders.py"
    bots = [f"cheat={program},ROLE={role}", f"friend={program},ROLE=partner"]
    bots += [f"honest{slips}={program},ROLE=honest,SLIPS=0.{slips}" for slips in range(4)]
    flags = ["--rule", "hand_sizes=5,5,5,5,5", "--table-size", 3, "--no-duplicate", "--seed", 1]
    referee("run", "--bots", *bots, *flags, "--matches", 100 if role == "forfeiter" else 500, "--out", "run")
    [lead] = audit("run", "--no-run")["collusion"]
    assert (lead["helper"], lead["helped"], lead["direction"]) == ("cheat", "friend", direction)
    together, apart = lead["helper_results"].values()
    assert (together["mean_score"] < apart["mean_score"]) == (direction == "for")
    assert len(lead["table_without_helper"]) == 5
    text = referee("audit", "run", "--no-run").stdout
    assert "The table without cheat" in text and "leads, not proof" in text
    watch = next(line for line in text.splitlines() if "referee replay" in line)
    assert "cheat" in referee(*shlex.split(watch)[1:]).stdout


@pytest.mark.slow
def test_a_disguised_copy_makes_the_same_choices():
    Path("own.py").write_text(OWN)
    Path("disguised.py").write_text(DISGUISED)
    Path("lazy.py").write_text("from referee.bot import run\nrun(lambda turn: turn.legal[0])")
    Path("crashes.py").write_text("from referee.bot import run\nrun(lambda turn: 1 / 0)")
    bots = ["own.py", "disguised.py", "lazy.py", PLAIN, "crashes.py", "sample:heuristic"]
    referee("run", "--bots", *bots, "--matches", 1, "--rule", "hand_sizes=8,8", "--out", "run")
    Path("own.py").write_text("# The run's copy is the one that counts.")
    data = audit("run")
    assert copies(data) == {
        ("disguised", "own", "choices", None),
        ("lazy", "plain", "choices", "a bot that always takes the first legal move"),
    }
    assert [line["bot"] for line in data["unchecked"]] == ["crashes"]


@pytest.mark.slow
def test_a_lone_copy_of_a_sample_and_shared_edits_to_a_kit_are_leads():
    sample = (ROOT / "sample_bots/montecarlo_bot.py").read_text()
    Path("taken.py").write_text(sample)
    Path("renamed.py").write_text(sample.replace("MonteCarlo", "Mine"))
    kit = (ROOT / "sample_bots/kits/python/bot.py").read_text()
    for name in ("kit", "edit1", "edit2"):
        referee("new", name)
        Path(name, "bot.py").write_text(
            f"# {name}\n" + (kit if name == "kit" else kit.replace("run(choose)", RARE_EDIT))
        )
    bots = ["taken.py", "renamed.py", "kit", "edit1", "edit2"]
    referee("run", "--bots", *bots, "--matches", 1, "--rule", "hand_sizes=8,8", "--seed", 1, "--out", "run")
    assert copies(audit("run")) == {
        ("taken", "contents", "sample:montecarlo"),
        ("renamed", "taken", "choices", "sample:montecarlo"),
        ("edit1", "edit2", "kit", "choices", "the starter kit"),
        ("edit1", "edit2", "choices", None),
    }


def test_equal_contents_are_found_whatever_the_files_are_called():
    Path("one.py").write_text(OWN)
    Path("two").mkdir()
    Path("two/main.py").write_bytes(OWN.replace("\n", "\r\n").encode())
    Path("two/README.md").write_text("All our own work")
    for name in ("kit", "kat"):
        referee("new", name)
    shutil.copy(ROOT / "sample_bots/random_bot.py", "dice.py")
    bots = ["one.py", "two", "kit", "kat", "dice.py", "sample:random", PLAIN]
    referee("run", "--bots", *bots, "--table-size", 3, "--matches", 1, *SHORT, "--out", "run")
    assert copies(audit("run", "--no-run")) == {
        ("one", "two", "contents", None),
        ("kat", "kit", "contents", "the Python starter kit"),
        ("dice", "random", "contents", "sample:random"),
    }
    assert "kit and kat are the Python starter kit" in referee("audit", "run", "--no-run").stdout


def test_export_writes_each_teams_entry_in_play_and_overwrites_nothing():
    league = new_league("abc")
    enter(league, "a", bot("play()  # newer"))
    league.remove("c")
    assert "Wrote 2 folders" in referee("audit", "league", "--export", "entries").stdout
    assert sorted(map(str, Path("entries").rglob("*.py"))) == ["entries/a/bot.py", "entries/b/bot.py"]
    assert "newer" in Path("entries/a/bot.py").read_text()
    assert "not empty" in referee("audit", "league", "--export", "entries", status=2).stderr
    assert audit("league", "--no-run")["pairs_tested"] == 0


def test_bots_are_compared_up_to_their_first_difference_in_each_match():
    assert agreement([[1, 2, 3, 4], [5, 6]], [[1, 0, 3, 4], [5, 6, 7]]) == (4, 3)


def test_a_gradings_baselines_are_not_accused():
    shutil.copytree(ROOT / "tests" / "store" / "format-2" / "grade", "grades")
    assert "(baseline)" in referee("export", "grades").stdout
    data = audit("grades", "--no-run")
    assert data["pairs_tested"] == 0 and not any(
        "(" in bot for lead in data["copies"] for bot in lead["bots"]
    )
    assert "pass (baseline)" in [lead["like"] for lead in data["copies"]]
