"""Bots written from protocol.md alone, on each language's usual msgpack library."""

import subprocess
from pathlib import Path

import pytest

from tests.support import exported, referee, unavailable

HERE = Path(__file__).resolve().parent
NOTE_PREFIXES = {"bot.mjs": "js: ", "bot.cpp": "c++: ", "bot.rb": "ruby: "}
PROBES = {
    "apt-get install nodejs npm": ["node", "--version"],
    "npm install --prefix tests/clients --no-package-lock": ["node", "-e", "require('@msgpack/msgpack')"],
    "apt-get install g++ libmsgpack-cxx-dev": ["g++", "-E", "-xc++", "-include", "msgpack/version.hpp", "-"],
    "apt-get install ruby ruby-msgpack": ["ruby", "-e", "require 'msgpack'"],
}


@pytest.fixture(scope="module")
def libraries():
    for install, probe in PROBES.items():
        try:
            subprocess.run(probe, cwd=HERE, stdin=subprocess.DEVNULL, capture_output=True, check=True)
        except (FileNotFoundError, subprocess.CalledProcessError):
            unavailable(f"needs `{install}`")


@pytest.mark.parametrize(
    ("game", "rules"),
    [("oh-well", ["--rule", "hand_sizes=17,5,1"]), ("smartmatch", [])],
    ids=["oh-well", "smartmatch"],
)
def test_stock_libraries_share_a_table(libraries, game, rules):
    """The JavaScript and Ruby bots also crash if the events that they saw disagree with their view."""
    bots = [HERE / name for name in NOTE_PREFIXES]
    flags = ["--matches", 3, "--seed", "clients", "--move-time", "10s", "--start-time", "60s", "--jobs", 1]
    referee("run", "--bots", *bots, "--game", game, *rules, *flags, "--strict", "--out", "run")

    matches = exported("run")
    assert len(matches) == 3
    for match in matches:
        assert match["forfeits"] == []
        assert {match["seats"][move["seat"]] for move in match["moves"]} == set(NOTE_PREFIXES)
        for move in match["moves"]:
            assert move["note"].startswith(NOTE_PREFIXES[match["seats"][move["seat"]]])
