import json
import re

import pytest

from referee.bot import Bot
from referee.errors import BadInput
from referee.games import IllegalMove, load_game
from referee.selfplay import play, sample_bot
from tests.support import ROOT, exported, referee


@pytest.mark.parametrize(
    ("name", "rule", "value"),
    [("oh-well", "hand_sizes", "3,2"), pytest.param("smartmatch", "end", "first", marks=pytest.mark.slow)],
)
def test_it_plays_the_match_that_a_run_does(name, rule, value):
    bots = [f"sample:{each}" for each in ("random", "heuristic", "montecarlo", "search")]
    flags = ["--game", name, "--rule", f"{rule}={value}", "--seed", "x", "--move-time", "9s", "--jobs", 1]
    referee("run", "--bots", *bots, *flags, "--matches", 2, "--no-duplicate", "--strict", "--out", "run")
    match = exported("run")[1]
    state = play(load_game(name, **{rule: value}), list(map(sample_bot, match["seats"])), "x", match["board"])
    replay = referee("replay", "run", "--match", 2, "--format", "json")
    assert state.events == json.loads(replay.stdout)["events"]


def test_a_bot_is_told_all_that_its_seat_sees_and_cannot_change_the_match():
    class Scribbler(Bot):
        def start(self, match):
            self.events = []
            match.rules.clear()

        def move(self, turn):
            self.events += turn.events
            turn.view["hand"].clear()
            return turn.legal.pop(0), "a note"

        def end(self, result):
            self.events += result.events

    game, bot, first = load_game("oh-well", target=20), Scribbler(), lambda turn: turn.legal[0]
    state = play(game, [first, bot, first])
    assert bot.events == state.seen_by(1)
    assert state.events == play(game, [first] * 3).events


@pytest.mark.parametrize(
    ("bots", "error", "words"),
    [
        ([lambda turn: 99] * 3, IllegalMove, r"seat \d bid \"99\" but"),
        ([lambda turn: None] * 3, TypeError, "returned None"),
        ([Bot] * 3, TypeError, "instances"),
        (["sample:random"] * 3, TypeError, "sample_bot"),
        ([Bot()] * 3, ValueError, "one per seat"),
        ([Bot()], BadInput, "3 to 7 players"),
    ],
)
def test_misuse_is_explained(bots, error, words):
    with pytest.raises(error, match=words):
        play(load_game("oh-well"), bots)


def test_an_unknown_sample_is_explained():
    with pytest.raises(BadInput, match="Did you mean search"):
        sample_bot("serch")


@pytest.mark.slow
def test_search_outscores_heuristic():
    game, lead = load_game("oh-well", hand_sizes=[7, 7]), 0
    for board in range(20):
        heuristics = [sample_bot("heuristic")] * 3
        for sign, bot in ((1, sample_bot("search")), (-1, sample_bot("heuristic"))):
            lead += sign * play(game, [bot, *heuristics], "search", board).result().scores[0]
    assert lead > 40


@pytest.mark.slow
def test_the_manuals_examples_run():
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "search.md").read_text(), re.DOTALL)
    assert len(examples) == 4
    for example in examples:
        exec(example, {"__name__": "example"})
