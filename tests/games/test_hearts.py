"""Hearts against OpenSpiel's `hearts`, which others wrote, and what that does not cover."""

import random

import pytest

from referee.games import load_game
from referee.games.tricks import DECK
from referee.records.replay import final_result
from referee.selfplay import play, sample_bot, sample_lacks
from tests.games.support import Stacked, finished, of_type, turns
from tests.support import unavailable


def action(card):
    return "23456789TJQKA".index(card[0]) * 4 + "CDHS".index(card[1])


class Lopsided(Stacked):
    """Hands of few suits, which bring out the rare rules: only hearts held, and the moon."""

    def __init__(self, chance):
        self.chance = chance

    def shuffled(self, items, label):
        spread = self.chance.choice([1, 8, 25])
        cards = sorted(items, key=lambda card: DECK.index(card) + self.chance.gauss(0, spread))
        return [cards[13 * seat + index] for index in range(13) for seat in range(4)]


@pytest.mark.parametrize("matches", [10, pytest.param(250, marks=pytest.mark.slow)])
def test_each_deal_agrees_with_openspiel_on_each_mover_legal_set_and_score(matches):
    try:
        import pyspiel
    except ImportError:
        unavailable("needs the Python package open-spiel")
    game, oracle, chance, moons = load_game("hearts"), pyspiel.load_game("hearts"), random.Random(1), 0
    deals = 0
    for board in range(matches):
        ours = game.start(4, Lopsided(chance)) if board % 2 else game.deal(4, "oracle", board)
        while ours.to_move is not None:
            deal, theirs = of_type("deal", ours.events)[-1], oracle.new_initial_state()
            theirs.apply_action([1, 3, 2, 0][(deal["deal"] - 1) % 4])  # left, right, across, none
            for cards in zip(*deal["hands"], strict=True):
                for card in cards:
                    theirs.apply_action(action(card))
            while not theirs.is_terminal():
                assert theirs.current_player() == ours.to_move
                assert theirs.legal_actions() == sorted(map(action, ours.legal()))
                move = chance.choice(ours.legal())
                ours.apply(move)
                theirs.apply_action(action(move))
            assert len(ours.parts()) == deal["deal"]
            assert [26 - points for points in theirs.returns()] == ours.parts()[-1].points
            moons += sum(ours.parts()[-1].points) == 78
            deals += 1
    assert moons and deals > 8 * matches


def test_a_match_ends_at_the_target_unless_the_lowest_total_is_shared():
    went_on = 0
    for board in range(40):
        state = finished(load_game("hearts", target=10).deal(4, "end", board))
        *earlier, last = [event["scores"] for event in of_type("score", state.events)]
        assert max(last) >= 10 and last.count(min(last)) == 1
        assert state.result().places[last.index(min(last))] == 1
        assert all(max(scores) < 10 or scores.count(min(scores)) > 1 for scores in earlier)
        went_on += any(max(scores) >= 10 for scores in earlier)
    assert went_on


def test_a_forfeit_gets_the_worst_score_and_the_last_place():
    game = load_game("hearts")
    state = finished(game.deal(4))
    winner = state.result().places.index(1)
    scores, places = final_result(state, [winner], game)
    assert (scores[winner], places[winner]) == (125, 4)


def test_a_sample_keeps_the_passed_cards_where_they_went():
    game, chance = load_game("hearts"), random.Random(1)
    state, tracker = game.deal(4), game.tracker(4, 0)
    for _ in turns(state):
        if state.to_move == 0 and state.view(0)["phase"] == "play":
            break
    tracker.observe(state.seen_by(0))
    held = set(state.view(0)["passed"]) & set(state.view(1)["hand"])
    hands = [set(tracker.sample(chance).view(1)["hand"]) for _ in range(40)]
    assert held and set.intersection(*hands) == held


def test_each_rule_that_bars_a_card_is_named():
    state, reasons = load_game("hearts").start(4, Lopsided(random.Random(2))), set()
    for _ in turns(state):
        barred = set(state.view(state.to_move)["hand"]) - set(state.legal())
        reasons |= {state.explain(card).split(" but ")[1].split(" (")[0] for card in barred}
    assert reasons >= {
        "must lead the lowest club",
        "must follow clubs",
        "may not play a heart or QS on the first trick",
        "may not lead a heart until a heart or QS has been played",
    }


@pytest.mark.parametrize(
    ("better", "worse", "target"),
    [("heuristic", "random", 300), pytest.param("search", "heuristic", 250, marks=pytest.mark.slow)],
)
def test_the_samples_play_to_lose_few_points(better, worse, target):
    state = play(load_game("hearts", target=target), [*map(sample_bot, [better, worse, worse, worse])])
    assert state.result().places[0] == 1


def test_the_sample_that_does_not_know_hearts_is_named():
    lacks = [
        sample_lacks(name, load_game("hearts"), 4) for name in ("random", "heuristic", "search", "montecarlo")
    ]
    assert lacks == [None, None, None, "does not know hearts"]
