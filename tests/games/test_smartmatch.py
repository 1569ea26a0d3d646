"""A test for each published rule, and for each point that we decided."""

from collections import Counter

import pytest

from referee.games import RuleError, load_game
from tests.games.support import NAMES, Stacked, of_type, play

GAME = load_game("smartmatch")
COLORS = ["red", "yellow", "green", "blue"]
STOCK = "yellow-500 yellow-1000 yellow-275 yellow-150 yellow-110 yellow-95 yellow-80 yellow-65 yellow-50"
SPARE = "green-5 green-10"  # a hand's other cards, which fit nothing red
B, C, D = "blue-5 blue-10 blue-35", "blue-50 blue-65 blue-80", "blue-110 blue-150 blue-275"


def position(*hands, pile="red-20", stock=STOCK, **rules):
    """Seat 0 is to play on the last card of `pile`. An empty hand is out; the stock's top is first."""
    state = load_game("smartmatch", **rules).deal(len(hands))
    state.events.clear()
    state._seen_as.clear()
    state._public_from = 0
    for seat, hand in enumerate(hands):
        state._hold(seat, hand.split())
    state._out = [seat for seat, hand in enumerate(hands) if not hand]
    state._stock, state._pile = stock.split()[::-1], pile.split()
    state._color = state._pile[-1].split("-")[0]
    state._answers = state._deck.answers(state._pile[-1], state._color)
    state._offer(0)
    return state


def each_color(card):
    return [f"{card}:{color}" for color in COLORS]


def kinds(state):
    return [event["type"] for event in state.events]


def test_the_full_deck_and_the_simple_one():
    full, simple = GAME.rules["cards"], load_game("smartmatch", deck="Simple").rules["cards"]
    amounts = [5, 10, 20, 35, 50, 65, 80, 95, 110, 150, 275, 500, 1000]
    assert [card.removesuffix("-bag") for card in full[:52]] == [f"{c}-{n}" for c in COLORS for n in amounts]
    assert [card for card in full if "bag" in card] == [
        "red-10-bag",
        "yellow-35-bag",
        "green-65-bag",
        "blue-95-bag",
    ]
    assert full[52:] == ["dragon-draw", "dragon-reverse", "dragon-extra", "dragon-skip"]
    assert simple == [card for card in full if card.split("-")[1] not in ("150", "275", "500", "1000")]
    assert len(simple) == 40


@pytest.mark.parametrize("players", [2, 3, 4, 5])
def test_five_cards_each_and_the_left_of_a_dealer_drawn_by_lot_begins(players):
    states = [GAME.deal(players, board=board) for board in range(60)]
    assert len(Counter(state.events[0]["dealer"] for state in states)) == players
    for state in states:
        view = state.view(0)
        assert (view["counts"], view["stock"], view["direction"]) == ([5] * players, 55 - 5 * players, 1)
        assert state.to_move == (state.events[0]["dealer"] + 1) % players


def test_a_wild_card_turned_up_at_the_start_goes_under_the_stock():
    hands = [f"{B} {SPARE}", f"{C} green-20 green-35"]
    state = GAME.start(2, Stacked(hands, "dragon-skip red-10-bag red-20 red-5"))
    assert (state.view(0)["top"], state.view(0)["color"], state.to_move) == ("red-20", "red", 0)
    while state.view(0)["stock"]:
        state.apply(state.legal()[-1])
    drawn = [card for event in of_type("draw", state.events) for card in event["cards"]]
    assert (drawn[0], drawn[-2:]) == ("red-5", ["dragon-skip", "red-10-bag"])


def test_a_card_matches_by_colour_or_amount_and_play_goes_clockwise():
    state = position("red-5 green-20 blue-500", "green-35 blue-20 red-35", C)
    assert state.legal() == ["red-5", "green-20", "draw"]
    assert (play(state, "green-20").to_move, state.legal()) == (1, ["green-35", "blue-20", "draw"])


def test_one_may_draw_by_choice_and_then_play_any_card_but_pass_only_after_two():
    state = position(f"red-5 {SPARE}", B, stock="red-35 red-50 red-65")
    assert play(state, "draw").legal() == ["red-5", "red-35", "draw"]
    assert play(state, "draw").legal() == ["red-5", "red-35", "red-50", "pass"]
    assert state.view(0)["drawn"] == 2
    assert (play(state, "pass").to_move, state.view(1)["drawn"]) == (1, 0)
    assert state.statistics() == [{"draws": 2, "missed calls": 0}, {"draws": 0, "missed calls": 0}]


def test_only_the_drawer_sees_the_card():
    state = play(position(B, C), "draw")
    assert state.seen_by(1) == [{"type": "draw", "seat": 0, "count": 1, "reason": "turn"}]
    assert state.seen_by(0) == [{**state.seen_by(1)[0], "cards": ["yellow-500"]}]


def test_a_bag_is_wild_and_is_answered_by_the_named_colour_or_its_amount_but_not_its_own_colour():
    state = position(f"blue-95-bag {SPARE}", "red-95 yellow-5 blue-5")
    assert state.legal() == [*each_color("blue-95-bag"), "draw"]
    assert play(state, "blue-95-bag:yellow").legal() == ["red-95", "yellow-5", "draw"]


def test_bags_and_dragons_go_on_each_other_and_a_dragon_has_no_amount():
    state = position(f"blue-95-bag {SPARE} red-10-bag red-20", f"dragon-reverse {B}")
    assert play(state, "blue-95-bag:red").legal() == [*each_color("dragon-reverse"), "draw"]
    assert play(state, "dragon-reverse:yellow").legal() == [*each_color("red-10-bag"), "draw"]


def test_dragon_draw_gives_each_opponent_still_in_two_cards_and_costs_no_turn():
    state = play(position(f"dragon-draw {SPARE}", B, "", D), "dragon-draw:blue")
    assert (state.view(0)["counts"], state.to_move, state.view(1)["drawn"]) == ([2, 5, 0, 5], 1, 0)
    assert state.legal() == [*B.split(), "draw"]


@pytest.mark.parametrize(
    ("dragon", "others", "next_seat", "direction"),
    [
        ("reverse", [B, C, D], 3, -1),
        ("reverse", [B, C, ""], 2, -1),
        ("reverse", [B], 1, -1),  # with two left, it still hands the turn over
        ("reverse", [B, ""], 1, -1),
        ("skip", [B, C, D], 2, 1),
        ("skip", ["", C, D], 3, 1),  # one who is out does not count
        ("skip", [B], 0, 1),  # with two left, it gives another turn
        ("skip", ["", C], 0, 1),
    ],
)
def test_dragon_reverse_and_dragon_skip(dragon, others, next_seat, direction):
    state = play(position(f"dragon-{dragon} {SPARE}", *others), f"dragon-{dragon}:red")
    assert (state.to_move, state.view(0)["direction"], state.view(0)["phase"]) == (
        next_seat,
        direction,
        "play",
    )


def test_the_extra_card_must_fit_the_dragon_and_has_its_own_effect():
    state = play(position("red-5 green-5 dragon-extra dragon-skip", B, C), "dragon-extra:green")
    assert (state.to_move, state.view(0)["phase"]) == (0, "extra")
    assert state.legal() == ["green-5", *each_color("dragon-skip"), "pass"]
    assert play(state, "dragon-skip:red").to_move == 2


def test_declining_the_extra_card_is_a_pass_with_no_draw():
    state = play(position(f"dragon-extra {SPARE}", B), "dragon-extra:red")
    assert state.legal() == ["pass"]
    assert (play(state, "pass").to_move, state.view(0)["counts"]) == (1, [2, 3])


@pytest.mark.parametrize(
    ("dragon", "next_seat", "counts"),
    [("extra", 1, [0, 3, 3]), ("skip", 2, [0, 3, 3]), ("reverse", 2, [0, 3, 3]), ("draw", 1, [0, 5, 5])],
)
def test_going_out_on_a_dragon_has_its_effect_but_no_extra_card(dragon, next_seat, counts):
    state = play(position(f"dragon-{dragon}", B, C), f"dragon-{dragon}:red")
    view = state.view(0)
    assert (state.to_move, view["counts"], view["phase"], view["out"]) == (next_seat, counts, "play", [0])


def test_a_play_that_leaves_one_card_is_offered_with_the_call_first():
    state = position("red-5 dragon-skip", B)
    assert state.legal()[:4] == ["red-5!", "red-5", "dragon-skip:red!", "dragon-skip:red"]
    play(state, "red-5!")
    assert state.events == [{"type": "play", "seat": 0, "card": "red-5", "color": "red", "called": True}]
    assert state.view(1)["phase"] == "play"


def test_opponents_still_in_are_asked_in_playing_order_until_one_catches():
    state = play(position("dragon-reverse green-5", B, C, "", D), "dragon-reverse:red")
    assert (state.to_move, state.legal(), state.view(4)["target"]) == (4, ["catch", "ignore"], 0)
    assert (play(state, "ignore").to_move, kinds(state)) == (2, ["play"])
    play(state, "catch")
    assert state.events[1] == {"type": "catch", "seat": 0, "by": 2}
    assert (state.to_move, state.view(4)["target"], state.view(4)["counts"]) == (4, None, [3, 3, 3, 0, 3])
    assert state.statistics()[0] == {"draws": 0, "missed calls": 1}


def test_a_missed_call_that_all_ignore_costs_nothing_and_a_skipped_player_is_asked_too():
    state = play(position("dragon-skip green-5", B, C), "dragon-skip:red")
    assert state.to_move == 1
    play(state, "ignore ignore")
    assert (state.to_move, state.view(0)["phase"], state.view(0)["counts"]) == (2, "play", [1, 3, 3])


def test_the_catch_comes_after_the_cards_draws_and_before_an_extra_card():
    state = play(position("dragon-draw green-5", B), "dragon-draw:red")
    assert (kinds(state), state.legal()) == (["play", "draw"], ["catch", "ignore"])
    state = play(position("dragon-extra green-5", B), "dragon-extra:yellow catch")
    assert (state.to_move, state.legal()) == (0, ["yellow-500", "yellow-1000", "pass"])


def test_when_the_stock_runs_out_the_pile_but_for_its_top_becomes_the_stock():
    state = play(position(B, C, pile="green-5 green-10 red-20", stock="yellow-5"), "draw")
    assert state.events[-1] == {"type": "reshuffle", "stock": 2}
    assert play(state, "draw").events[-1]["cards"] in (["green-5"], ["green-10"])
    assert state.view(0)["top"] == "red-20"


def test_a_stock_that_stayed_empty_is_made_when_a_card_is_needed():
    state = play(position(f"red-5 {SPARE}", C, stock=""), "red-5")
    assert (kinds(state), state.legal()) == (["play"], ["draw"])
    assert kinds(play(state, "draw")) == ["play", "reshuffle", "draw"]
    assert state.events[-1]["cards"] == ["red-20"]


def test_with_nothing_to_draw_one_may_pass_and_a_penalty_takes_what_there_is():
    assert position(f"red-5 {SPARE}", B, stock="").legal() == ["red-5", "pass"]
    state = play(position(f"dragon-draw {SPARE}", B, C, D, stock="yellow-5 yellow-10"), "dragon-draw:red")
    assert state.view(0)["counts"] == [2, 5, 4, 3]


def test_a_penalty_goes_on_across_a_reshuffle():
    state = play(position("red-5 green-5", B, pile="red-50 red-20", stock="yellow-5"), "red-5 catch")
    assert kinds(state) == ["play", "catch", "draw", "reshuffle", "draw"]
    assert (state.view(0)["counts"], state.view(0)["stock"]) == ([3, 3], 1)


def test_play_goes_on_until_one_is_left_and_a_score_counts_the_seats_behind():
    state = play(position("red-5", "red-35 red-50", "red-65"), "red-5 red-35!")
    assert state.to_move == 2
    assert (play(state, "red-65").to_move, state.result()) == (None, ([2, 0, 1], [1, 3, 2]))


def test_end_first_stops_at_once_and_places_the_rest_by_fewest_cards():
    state = play(position("red-5", B, SPARE, C, end="first"), "red-5")
    assert (state.to_move, state.result()) == (None, ([3, 0, 2, 0], [1, 3, 2, 3]))


@pytest.mark.parametrize("players", [2, 3, 4, 5])
def test_bots_that_only_draw_and_pass_are_cut_off_after_2000_decisions(players):
    state, decisions = GAME.deal(players), 0
    while state.to_move is not None:
        assert state.legal()[-1] in ("draw", "pass")
        state.apply(state.legal()[-1])
        decisions += 1
    counts = state.view(0)["counts"]
    assert (decisions, sum(counts)) == (2000, 55)
    assert state.result().places == [1 + sum(other < held for other in counts) for held in counts]
    assert state.scene().caption == "The game is cut off after 2,000 decisions"
    assert len(GAME.score_sheet(state.events, players).rows) <= 21


HAND = "red-5 green-5 blue-95-bag dragon-extra"


@pytest.mark.parametrize(
    ("moves", "move", "why"),
    [
        ("", "green-5", "played green-5 on red-20 but must play red, 20 or a wild card"),
        ("", "red-35", f"played red-35, which it does not hold (holds {HAND})"),
        ("", "RED 5", 'played "RED 5", which is not a move (a move is a card such as red-5, draw or pass)'),
        (
            "",
            "blue-95-bag",
            "naming no colour, but must name one of red, yellow, green, blue (blue-95-bag:red)",
        ),
        ("", "dragon-extra:pink", 'played dragon-extra, naming "pink", but must name one of'),
        ("", "red-5:blue", "only a bag or a dragon names one"),
        ("", "red-5!", "that play leaves 3 cards, not one"),
        ("", "catch", "was not asked about a missed call"),
        ("draw", "pass", "a pass comes after two draws (has drawn 1)"),
        ("draw draw", "draw", "after two draws must play or pass"),
        ("dragon-extra:red", "draw", "may only play one more card or pass"),
        ("dragon-extra:red", "green-5", "on dragon-extra but must play red or a wild card"),
        ("red-5 red-50", "red-5", "the answers are catch and ignore"),
    ],
)
def test_an_illegal_move_names_the_rule_broken(moves, move, why):
    assert why in play(position(HAND, "red-50 blue-5"), moves).explain(move)


def test_a_draw_from_nothing_is_explained():
    assert "nothing left to draw" in position(B, C, stock="").explain("draw")


@pytest.mark.parametrize(
    ("typed", "move"),
    [
        *[(typed, "red-5") for typed in ("red 5", "Red5", "r5", "5 kr red", "5", "play red 5")],
        *[(typed, "red-5!") for typed in ("red 5!", "r5 call")],
        *[(typed, "blue-95-bag:red") for typed in ("blue 95 red", "b95 r", "bag red", "blue 95 bag red")],
        *[(typed, "dragon-extra:green") for typed in ("extra green", "dragon green", "e g")],
        ("blue 95", "blue-95-bag"),
        ("green 5", "green-5"),
        ("yellow 110", "yellow-110"),
        ("draw blue", "dragon-draw:blue"),
        ("+2 blue", "dragon-draw:blue"),
        ("turn blue", "dragon-reverse:blue"),
        ("d", "draw"),
        ("P", "pass"),
        ("nonsense", "nonsense"),
        ("", ""),
    ],
)
def test_reads_what_a_person_types(typed, move):
    assert position(HAND, B).read_move(typed) == move


def test_a_person_answers_a_missed_call_with_yes_or_no():
    state = play(position("red-5 green-5", B), "red-5")
    assert [state.read_move(typed) for typed in ("y", "c", "No", "i")] == [
        "catch",
        "catch",
        "ignore",
        "ignore",
    ]


def test_a_seats_replay_and_scene():
    state = play(position("dragon-draw green-5", B), "dragon-draw:blue")
    assert "did not call" in state.scene(1).seats[0].tags
    play(state, "catch draw")
    assert GAME.narrate(state.seen_by(0), NAMES[:2]) == [
        "ann plays dragon-draw, names blue (every opponent draws two)",
        "bob draws 2 cards for the dragon",
        "bob catches ann, who did not call",
        "ann draws yellow-275 and yellow-150 for the missed call",
        "bob draws 1 card",
    ]
    scene = state.scene(0)
    assert scene.caption == "To play: blue or a wild card; 1 drawn; play goes clockwise"
    assert [(pile.top and pile.top.label, pile.count) for pile in scene.piles] == [(None, 4), ("+2", 2)]


def test_the_sheet_ends_with_the_cards_left():
    state = GAME.deal(3)
    while state.to_move is not None:
        state.apply(state.legal()[0])
    rows = GAME.score_sheet(state.seen_by(0), 3).rows
    assert (rows[0].totals, rows[-1].totals) == ([5, 5, 5], state.view(0)["counts"])
    assert rows[-1].cells.count("out") == 2


def test_a_bad_end_is_refused():
    with pytest.raises(RuleError, match="use first or last"):
        load_game("smartmatch", end="never")


def test_a_person_is_shown_a_wild_cards_moves_as_one_and_told_how_to_call():
    state, hints = load_game("smartmatch").deal(2, "person"), set()
    listed = set()
    while state.to_move is not None:
        listed.update(state.list_moves())
        hints.add((len(state.view(state.to_move)["hand"]) == 2 and len(state.legal()) > 2, state.move_hint()))
        state.apply(state.legal()[0])
    assert any(move.endswith(":red|yellow|green|blue") for move in listed)
    assert hints == {(False, None), (True, "End a move with ! to make the call.")}
    assert load_game("smartmatch").deal(2).explain_to_person("pass").endswith("(you have drawn 0)")
