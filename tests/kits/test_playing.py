"""The kits as `referee new` writes them, built and played by the referee."""

import runpy
from collections import Counter
from pathlib import Path
from random import Random
from types import SimpleNamespace

import pytest

from referee.bots.build.prepare import prepare
from referee.bots.spec import resolve_bots
from referee.games import load_game
from referee.tools.kits import LANGUAGES, write_kit
from tests.kits.talking import READY, TOOLS, converse, end, hello, start, turn
from tests.support import exported, need, referee

PATIENT = ["--seed", "kits", "--move-time", "20s", "--start-time", "60s", "--strict", "--jobs", "1"]


def python_strategy(game):
    """The move and the note that the kit in ./python gives for a view."""
    choose = runpy.run_path("python/bot.py")["choose"]

    def move_and_note(view, legal):
        reply = choose(SimpleNamespace(game=game, view=view, legal=legal))
        return reply if isinstance(reply, tuple) else (reply, None)

    return move_and_note


def play_all_six(game, *options):
    """Every decision of a run with no forfeit, in which each kit did just what the Python one would."""
    for language in LANGUAGES:
        need(*TOOLS[language])
        write_kit(language, Path(language))
    referee("run", "--bots", *LANGUAGES, "--game", game, "--no-duplicate", "--out", "run", *PATIENT, *options)
    decisions = exported("run", "--decisions")
    assert {decision["bot"] for decision in decisions} == set(LANGUAGES)
    choose = python_strategy(game)
    for decision in decisions:
        assert (decision["move"], decision["note"]) == choose(decision["view"], decision["legal"]), decision
    return decisions


@pytest.mark.slow
def test_all_six_play_alike_at_one_oh_well_table():
    decisions = play_all_six("oh-well", "--rule", "hook=true", "--rule", "target=40", "--matches", "2")
    assert [sorted(match["seats"]) for match in exported("run")] == [sorted(LANGUAGES)] * 2
    assert {decision["bot"] for decision in decisions if decision["note"]} == set(LANGUAGES)


def test_all_six_play_alike_at_smartmatch_and_always_call():
    decisions = play_all_six("smartmatch", "--table-size", "5", "--matches", "4")
    assert {decision["bot"] for decision in decisions if decision["move"].endswith("!")} == set(LANGUAGES)
    assert {decision["bot"] for decision in decisions if ":" in decision["move"]} == set(LANGUAGES)
    assert not any(decision["move"] + "!" in decision["legal"] for decision in decisions)


@pytest.mark.parametrize(("game", "matches"), [("oh-well", 15), ("smartmatch", 90)])
def test_the_shared_strategy_beats_random_play(game, matches):
    write_kit("python", Path("python"))
    choose, luck, wins = python_strategy(game), Random(1), 0
    for board in range(matches):
        state, seat = load_game(game).deal(players=3, board=board), board % 3
        while state.to_move is not None:
            legal = state.legal()
            state.apply(choose(state.view(seat), legal)[0] if state.to_move == seat else luck.choice(legal))
        wins += state.result().places[seat] == 1
    assert wins > matches / 2


@pytest.fixture(params=LANGUAGES)
def say(request):
    """Send messages to a fresh process of a kit, and get its replies and its log."""
    need(*TOOLS[request.param])
    write_kit(request.param, Path("kit"))
    Path("run").mkdir()
    (entrant,) = resolve_bots(["kit"], Path("run"))
    program = prepare(entrant, Path("run"), python=None, sandbox=False)
    return lambda *messages: converse(program.argv, messages, cwd=program.cwd, env=program.env)


def test_an_unknown_game_is_played_by_the_seed_alone_and_unknown_words_are_ignored(say):
    legal = ["north", "south", "öst"]
    news = {"news": {"deep": [1, None, "x"]}}

    def match(seed, more):
        turns = [turn(number, legal, events=[{"type": "rain"}], **more) for number in range(60)]
        return [start(seed) | more, {"type": "weather"} | more, *turns, end() | more]

    replies, _ = say(hello("compass") | news, *match(2**31 - 1, {}), *match(1, {}), *match(2**31 - 1, news))
    assert len(replies) == 1 + 3 * 61 and replies[0] == replies[1] == replies[62] == replies[123] == READY
    first, other, again = ([reply["move"] for reply in replies[at : at + 60]] for at in (2, 63, 124))
    assert first == again != other
    assert set(first) == set(legal) and min(Counter(first + other).values()) > 20


def test_what_a_strategy_prints_goes_to_its_log(say):
    view = {
        "phase": "bid",
        "deal": 7,
        "trump": "S",
        "hand": ["AC", "KD", "QH", "7S", "8S"],
        "bids": [None] * 4,
    }
    replies, log = say(hello(), start(), turn(1, list("012345"), view=view))
    assert replies == [READY, READY, {"type": "move", "id": 1, "move": "3", "note": "3 strong cards"}]
    assert log == "deal 7: 3 strong cards\n"


def test_a_silent_rival_is_caught(say):
    view = {"phase": "catch", "hand": ["red-20"]}
    replies, _ = say(hello("smartmatch"), start(), turn(1, ["catch", "ignore"], view=view))
    assert replies[-1]["move"] == "catch"


@pytest.mark.parametrize("module_system", ["module", "commonjs"])
def test_the_javascript_kit_runs_inside_any_node_project(module_system):
    need("node")
    Path("package.json").write_text(f'{{"type": "{module_system}"}}')
    write_kit("javascript", Path("kit"))
    assert converse(["node", "kit/bot.js"], [hello()]) == ([READY], "")
