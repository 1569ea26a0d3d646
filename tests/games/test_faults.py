"""An outside game with a bug, with negative scores, or with rules that change."""

import json
import os

import pytest

from referee.games import Result, load_game, places_by
from referee.games.faults import fingerprint
from referee.games.sweep import CHECKS, first_fault
from referee.records.replay import final_result
from tests.games.high_card import HighCard, HighCardState
from tests.games.support import finished
from tests.games.test_registry import HIGH_CARD, install, referee
from tests.web.sites import serving

RUN = ["run", "--game", "high-card", "--bots", "sample:random", "sample:random", "--matches", 4, "--jobs", 1]
VIEW = '"stakes": self.stakes}'


def edited(old, new):
    assert old in HIGH_CARD
    return HIGH_CARD.replace(old, new)


@pytest.fixture
def installer(tmp_path, monkeypatch):
    def put(source, version="1.0"):
        site = tmp_path / f"site-{len(list(tmp_path.glob('site-*')))}"
        site.mkdir()
        install(site, "high-card", source, {"high-card": "high_card:HighCard"}, version)
        monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(site), *filter(None, [earlier])]))

    earlier = os.environ.get("PYTHONPATH")
    return put


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        (VIEW, '"stakes": set(self.stakes)}', "view['stakes'] is a set"),
        (VIEW, '"stakes": {1: 2}}', "has the key 1"),
        ('"type": "stake", ', "", "has no type"),
        ('return ["1", "2"]', "return [1, 2]", "must give one or more strings"),
        (
            'luck.shuffled(range(1, top + 1), "deal")',
            "__import__('random').sample(range(999), 9)",
            "one seed",
        ),
        ("len(self.stakes) if len(self.stakes) < self.players else None", "7", "to_move is 7"),
        (
            "len(self.stakes) if len(self.stakes) < self.players else None",
            "[0, None][move == '2']",
            "not end",
        ),
        ("places_by(scores)", "places_by([-score for score in scores])", "lowest_wins is False"),
        ("2 + stake if", "2.5 + stake if", "not an integer"),
        (
            "        self.stakes = [*",
            "        self.cards.append(0)\n        self.stakes = [*",
            "later became",
        ),
        ("raise IllegalMove(self.explain(move))", "return", "took the illegal move"),
        ("    def legal(", "    def copy(self):\n        return self\n\n    def legal(", "copy did not"),
        (
            "    def start(",
            "    def describe(self, e, n):\n        return e['x']\n\n    def start(",
            "KeyError",
        ),
    ],
)
def test_the_sweep_finds_each_kind_of_bug(old, new, fault, monkeypatch):
    monkeypatch.setattr("referee.games.faults.MOST_DECISIONS", 200)
    exec(edited(old, new), module := {})
    game = module["HighCard"]({"top": 10})
    assert any(fault in (first_fault(check, game, 3) or "") for check in CHECKS.values())


def test_the_sweep_passes_a_game_with_only_the_required_methods():
    assert not any(first_fault(check, HighCard({"top": 10}), 3) for check in CHECKS.values())


def test_a_game_that_draws_nothing_gets_a_table_from_its_views():
    state = HighCard({"top": 1000}).deal(2)
    state.apply("2")
    assert [seat.figures for seat in state.scene().seats] == [{"card": str(card)} for card in state.cards]
    assert state.scene(1).caption == f"card: {state.cards[1]}; stakes: 2"
    assert str(state.cards[0]) not in repr(state.scene(1))


def test_a_forfeit_never_scores_best_where_scores_are_negative():
    class Debts(HighCardState):
        def result(self):
            return Result([-3, -9, -5], places_by([-3, -9, -5]))

    game = HighCard({"top": 10})
    state = finished(game.deal(3))
    state.__class__ = Debts
    assert final_result(state, [0], game) == ([-9, -9, -5], [3, 2, 1])


def test_the_fingerprint_is_fixed_and_follows_the_rules():
    """Stored runs hold fingerprints, so the way to make one must never change."""
    assert fingerprint(HighCard({"top": 10}), 3) == "a95ef73905968601"
    assert fingerprint(load_game("oh-well"), 4) != fingerprint(load_game("oh-well", must_trump=False), 4)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        (VIEW, '"stakes": set(self.stakes)}', "view['stakes'] is a set, which cannot be sent to a bot"),
        (VIEW, '"stakes": self.steaks}', "view (high_card.py, line "),
        ("best = max(self.cards)", "best = max([])", "result (high_card.py, line "),
    ],
)
def test_a_games_bug_is_one_line_that_names_the_game(installer, old, new, said):
    installer(edited(old, new))
    (line,) = referee(*RUN, "--quiet", status=2).stderr.splitlines()
    assert line.startswith("The game high-card has a bug: ") and said in line
    assert said in referee("games", "--check", "high-card", status=1).stdout


@pytest.mark.slow
def test_the_check_finds_moves_that_follow_the_order_of_a_set(installer):
    installer(edited('return ["1", "2"]', 'return list({"1", "2", "3", "4", "5", "6"})'))
    assert "order of a set" in referee("games", "--check", "high-card", status=1).stdout


@pytest.mark.slow
def test_a_changed_game_is_named_and_never_mixed_with_the_old_one(installer):
    installer(HIGH_CARD)
    referee(*RUN, "--out", "run")
    installer(edited("2 + stake if", "3 + stake if"), "1.1")
    for command in (["verify", "run"], ["replay", "run", "--match", 1], ["resume", "run", "--matches", 8]):
        assert "played with version 1.0, and version 1.1 plays" in referee(*command, status=2).stderr
    assert json.loads(referee("table", "run", "--format", "json").stdout)["matches"] == 4
    installer(edited("Stake 1 or 2", "Bet 1 or 2"), "1.2")
    referee("resume", "run", "--matches", 8)
    referee("verify", "run")


@pytest.mark.slow
def test_a_change_that_escapes_the_fingerprint_is_not_called_an_alteration(installer):
    installer(HIGH_CARD)
    referee(*RUN, "--out", "run", "--seed", 1)
    rare = "        self.cards[0] += 99 * (luck._key == Luck('1', 1)._key)\n        self.stakes = []"
    installer(
        "from referee.games import Luck\n"
        + edited("        self.stakes = []", rare).replace("2 + s", "best // 99 + 2 + s")
    )
    said = referee("verify", "run", status=1).stdout
    assert "the game high-card has probably changed" in said and "altered" not in said


@pytest.mark.slow
def test_a_games_bug_in_a_served_page_is_that_line_too(installer):
    installer(
        edited("    def start(", "    def describe(self, e, n):\n        return e['x']\n\n    def start(")
    )
    referee(*RUN, "--out", "run")
    with serving("run") as client:
        answer = client.get("matches/1")
        assert client.get("").status_code == 200
    assert answer.status_code == 500
    assert "The game high-card has a bug: describe (high_card.py, line " in answer.text
