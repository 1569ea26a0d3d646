import json
import os
import re
import shlex
import subprocess
import sys
import tomllib

import pytest

from referee.games import RuleError, all_games, find_game
from tests import support
from tests.support import ROOT

MANUAL = (ROOT / "docs" / "games.md").read_text()
HIGH_CARD = (ROOT / "tests" / "games" / "high_card.py").read_text()


def referee(*arguments, **options):
    """In a process of its own, which reads PYTHONPATH as it starts."""
    return support.referee(*arguments, env=os.environ, **options)


def examples(language):
    return re.findall(rf"```{language}\n(.*?)```", MANUAL, re.DOTALL)


def install(site, package, source, entry_points, version="1.0"):
    """What an installer leaves behind."""
    module = package.replace("-", "_")
    (site / f"{module}.py").write_text(source)
    record = site / f"{module}-{version}.dist-info"
    record.mkdir()
    (record / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {package}\nVersion: {version}\n")
    lines = [f"{name} = {target}" for name, target in entry_points.items()]
    (record / "entry_points.txt").write_text("\n".join(["[referee.games]", *lines]))


@pytest.fixture
def site(tmp_path, monkeypatch):
    """The manual's game and a bare one, installed beside a package that fails to import."""
    site = tmp_path / "site"
    site.mkdir()
    project = tomllib.loads(examples("toml")[0])["project"]
    install(site, project["name"], examples("python")[0], project["entry-points"]["referee.games"])
    install(site, "high-card", HIGH_CARD, {"high-card": "high_card:HighCard"})
    install(site, "rotten", "import no_such_module", {"rot": "rotten:Rot", "oh-well": "rotten:Rot"})
    monkeypatch.setenv("PYTHONPATH", str(site), prepend=os.pathsep)
    return site


@pytest.mark.slow
def test_the_manuals_commands_check_and_play_its_game(site):
    check, run = (shlex.split(line)[1:] for line in examples("sh")[0].splitlines())
    assert referee(*check).stdout.endswith("eights passed.\n")
    assert "search" in referee(*run, "--matches", 1, "--rule", "deals=1", "--strict").stdout
    assert "expects to gain" in referee("replay", "--match", 1).stdout


@pytest.mark.slow
def test_a_game_with_only_the_required_methods_plays_with_every_sample_bot(site):
    command = ["run", "--game", "high-card", "--bots", "sample:random", "sample:random", "sample:heuristic"]
    done = referee(*command, "sample:montecarlo", "--matches", 8, "--jobs", 2, "--strict", "--format", "json")
    table = json.loads(done.stdout)
    assert (table["game"], table["matches"], table["decisions"]) == ("high-card", 8, 32)
    assert "montecarlo: stake stake=1" in referee("replay", "--match", 1).stdout
    assert "has no tracker" in referee("review", "--bot", "montecarlo").stdout
    referee(
        "run", "--game", "high-card", "--bots", "sample:search", "sample:random", "--strict", "--matches", 2
    )
    assert "cannot search" in referee("replay", "--match", 1).stdout


def test_play_shows_no_hand_in_a_game_that_has_none(site):
    text = referee("play", "--game", "high-card", "--bots", "sample:random", input="1\n").stdout
    assert "Your moves 1 2" in text and "Your hand" not in text


def test_games_lists_all_that_load_and_names_the_broken(site):
    done = referee("games")
    assert "oh-well (the default): Oh Well, 3 to 7 players" in done.stdout
    assert "smartmatch: SmartMatch, 2 to 5 players" in done.stdout
    assert "high-card: High Card, 2 to 4 players" in done.stdout
    assert re.findall(r"^  (\w+=\S+)", done.stdout, re.MULTILINE) == [
        *(
            "target=100",
            "must_trump=true",
            "hook=false",
            "hand_sizes=none",
            "deck=full",
            "end=last",
            "target=100",
            "deals=4",
            "top=10",
        )
    ]
    assert max(map(len, done.stdout.splitlines())) <= 100
    assert done.stderr == (
        "The game rot cannot be loaded: rotten:Rot raised ModuleNotFoundError: No module named "
        "'no_such_module'. Fix or uninstall the package rotten.\n"
    )


@pytest.mark.parametrize(
    ("package", "source", "fault"),
    [
        ("odd_a", "Odd = 3", "is not a subclass of referee.games.Game"),
        ("odd_b", "raise SystemExit(1)", "raised SystemExit"),
        (
            "odd_c",
            "from referee.games import Game\nclass Odd(Game): name = 'odd'",
            "lacks title, min_.*, start",
        ),
        ("odd_d", "from referee.games.oh_well import OhWell as Odd", "has the name 'oh-well'"),
    ],
)
def test_a_faulty_plug_in_is_explained(tmp_path, monkeypatch, package, source, fault):
    install(tmp_path, package, source, {"odd": f"{package}:Odd"})
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(RuleError, match=fault):
        find_game("odd")
    assert "odd" not in all_games()


@pytest.mark.parametrize(("typed", "meant"), [("Oh Well", "oh-well"), ("smartmach", "smartmatch")])
def test_a_misspelt_game_gets_the_nearest_name(typed, meant):
    with pytest.raises(RuleError, match=f"Did you mean {meant}"):
        find_game(typed)


def test_the_manuals_example_runs_without_a_scan_for_plug_ins():
    program = examples("python")[1] + "import sys; assert 'importlib.metadata' not in sys.modules"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert done.stdout.startswith("Result(scores=[")
    assert "# Deal 2" in done.stdout
