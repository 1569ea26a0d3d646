from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from referee.games import RuleError, load_game
from tests.games.support import NAMES, Stacked, finished, of_type, play

HANDS = ["2H KH 7C", "AC 3S 4S", "5D 9D QC"]  # with 6S turned up: spades are trumps


def small_deal(hands=HANDS, **rules):
    game = load_game("oh-well", hand_sizes=[len(hands[0].split())], **rules)
    return game.start(len(hands), Stacked(hands, "6S"))


@pytest.mark.parametrize(("players", "size"), [(3, 17), (4, 13), (5, 10), (6, 8), (7, 7)])
def test_a_full_deal_leaves_the_turned_card_with_a_dealer_who_moves_left(players, size):
    deals = of_type("deal", finished(load_game("oh-well").deal(players)).events)
    for number, deal in enumerate(deals):
        assert [len(hand) for hand in deal["hands"]] == [size] * players
        assert deal["trump_card"] in deal["hands"][deal["dealer"]]
        assert deal["dealer"] == (deals[0]["dealer"] + number) % players
    # The cards set aside differ from deal to deal, and are not the lowest.
    assert len({card for deal in deals for hand in deal["hands"] for card in hand}) == 52


def test_the_first_dealer_is_drawn_by_lot():
    game = load_game("oh-well")
    dealers = Counter(game.deal(4, board=board).view(0)["dealer"] for board in range(400))
    assert sorted(dealers) == [0, 1, 2, 3]
    assert min(dealers.values()) > 70


def test_a_board_deals_the_same_cards_however_they_are_played():
    first, second = (of_type("deal", finished(load_game("oh-well").deal(4), seed).events) for seed in (1, 2))
    assert first[:8] == second[:8]


def test_in_a_small_deal_the_next_card_is_turned_up_and_is_nobodys():
    deal = small_deal().events[0]
    assert deal["trump_card"] == "6S"
    assert deal["hands"] == [["7C", "2H", "KH"], ["AC", "3S", "4S"], ["QC", "5D", "9D"]]


def test_hand_sizes_may_hold_the_full_hand_where_the_dealer_keeps_the_card():
    deals = of_type("deal", finished(load_game("oh-well", hand_sizes="13, 12 1").deal(4)).events)
    assert [len(deal["hands"][0]) for deal in deals] == [13, 12, 1]
    assert [deal["trump_card"] in deal["hands"][deal["dealer"]] for deal in deals] == [True, False, False]


def test_any_total_of_bids_is_allowed_but_for_the_hook():
    assert play(small_deal(), "1 1").legal() == ["0", "1", "2", "3"]
    assert play(small_deal(hook=True), "1").legal() == ["0", "1", "2", "3"]
    assert play(small_deal(hook=True), "1 1").legal() == ["0", "2", "3"]
    assert play(small_deal(hook=True), "3 1").legal() == ["0", "1", "2", "3"]


def test_follow_suit_or_else_trump_or_else_play_anything():
    assert play(small_deal(), "0 0 0 7C").legal() == ["AC"]
    assert play(small_deal(), "0 0 0 KH").legal() == ["3S", "4S"]
    assert play(small_deal(), "0 0 0 KH 3S").legal() == ["QC", "5D", "9D"]
    assert play(small_deal(must_trump=False), "0 0 0 KH").legal() == ["AC", "3S", "4S"]


def test_there_is_no_duty_to_overtrump():
    assert play(small_deal(["2H 3H", "9S 2C", "2S AS"]), "0 0 0 2H 9S").legal() == ["2S", "AS"]


def test_a_trick_scores_one_and_an_exact_bid_ten_even_a_bid_of_none():
    state = play(small_deal(), "1 3 0  KH 3S 5D  AC QC 7C  4S 9D 2H")
    assert state.result() == ([0, 13, 10], [3, 1, 2])
    assert state.statistics() == [
        {"exact bids": 0, "overbids": 1, "underbids": 0},
        {"exact bids": 1, "overbids": 0, "underbids": 0},
        {"exact bids": 1, "overbids": 0, "underbids": 0},
    ]
    state = play(small_deal(), "0 1 0  KH 3S 5D  AC QC 7C  4S 9D 2H")
    assert state.result() == ([10, 3, 10], [1, 3, 1])  # under hand_sizes the top place may be shared
    assert state.statistics()[1] == {"exact bids": 0, "overbids": 0, "underbids": 1}


@settings(max_examples=60)
@given(players=st.integers(3, 7), target=st.integers(1, 30), seed=st.integers(0, 2**32))
def test_a_match_ends_with_the_first_deal_that_leaves_one_leader_at_the_target(players, target, seed):
    state = finished(load_game("oh-well", target=target).deal(players, seed), seed)
    totals = [sorted(event["scores"]) for event in of_type("score", state.events)]
    decided = [total[-1] >= target and total[-1] > total[-2] for total in totals]
    assert decided == [False] * (len(totals) - 1) + [True]
    assert state.result().scores == state.events[-1]["scores"]


@pytest.mark.parametrize(("players", "seed"), [(3, 158), (4, 4), (5, 67), (6, 67), (7, 1)])
def test_a_tie_at_100_is_played_off(players, seed):
    state = load_game("oh-well").deal(players, seed)
    while state.to_move is not None:
        state.apply(state.legal()[0])
    *_, tied, last = (sorted(event["scores"]) for event in of_type("score", state.events))
    assert tied[-1] == tied[-2] >= 100
    assert last[-1] > last[-2]
    assert state.result().places.count(1) == 1


@pytest.mark.parametrize(
    ("moves", "move", "why"),
    [
        ("", "4", "bid 4 but a bid is a number from 0 to 3"),
        ("", "-1", 'bid "-1" but a bid is a number from 0 to 3'),
        ("", "KH", "played KH but must bid first, from 0 to 3"),
        ("1 1", "1", "bid 1 but the dealer may not make the bids add up to 3 (the hook rule)"),
        ("0 0 0", "AS", "played AS, which it does not hold (holds 7C 2H KH)"),
        ("0 0 0", "10h", 'played "10h", which is not a card (write TH)'),
        (
            "0 0 0",
            "\x1b[2J",
            r'played "\x1b[2J", which is not a card (a card is a rank and a suit, such as TD)',
        ),
        ("0 0 0 7C", "3S", "played 3S but must follow clubs (holds AC)"),
        ("0 0 0 KH", "AC", "played AC but has no hearts, so must play a trump (holds 3S 4S)"),
    ],
)
def test_an_illegal_move_names_the_rule_broken(moves, move, why):
    assert play(small_deal(hook=True), moves).explain(move) == why


@pytest.mark.parametrize(
    ("typed", "move"),
    [
        *[(typed, "QH") for typed in ("qh", " Q H ", "hq", "Q♥", "queen of hearts")],
        *[(typed, "TH") for typed in ("10h", "h10", "th", "10 ♥")],
        ("ace spade", "AS"),
        ("03", "3"),
        ("bid 0", "0"),
        ("what", "what"),
    ],
)
def test_reads_what_a_person_types(typed, move):
    assert small_deal().read_move(typed) == move


def test_a_seats_replay_and_score_sheet():
    game = load_game("oh-well", hand_sizes=[3])
    state = play(small_deal(), "1 3 0  KH 3S 5D  AC")
    assert game.score_sheet(state.events, 3).rows == []
    state.events.append({"type": "forfeit", "seat": 2})
    play(state, "QC 7C  4S 9D 2H")
    assert game.narrate(state.seen_by(0), NAMES[:3]) == [
        "# Deal 1: 3 cards each, spades are trumps",
        "cy deals and turns up 6S",
        "Hand      7C   2H KH",
        "Bids      ann 1  bob 3  cy 0",
        "Trick 1   ann KH  bob 3S  cy 5D  -> bob",
        "Trick 2   bob AC",
        "cy forfeits; a stand-in plays on",
        "Trick 2   cy QC  ann 7C  -> bob",
        "Trick 3   bob 4S  cy 9D  ann 2H  -> bob",
        "ann       bid  1, took  0:  +0 =   0",
        "bob       bid  3, took  3: +13 =  13  exact",
        "cy        bid  0, took  0: +10 =  10  exact",
    ]
    (row,) = game.score_sheet(state.events, 3).rows
    assert ([cell.split() for cell in row.cells], row.totals) == (
        [["0/1", "0"], ["3/3", "13"], ["0/0", "10"]],
        [0, 13, 10],
    )


def test_a_finished_trick_stays_in_the_scene_until_the_next_lead():
    state = play(small_deal(), "1 3 0  KH 3S 5D")
    scene = state.scene(0)
    assert scene.caption == "Deal 1 of 1, trick 2 of 3: spades are trumps"
    assert [seat.played.card for seat in scene.seats] == ["KH", "3S", "5D"]
    assert [seat.tags for seat in scene.seats] == [[], ["took the last trick"], ["dealer"]]
    assert scene.seats[1].figures == {"bid": "3", "tricks": "1", "score": "0"}
    assert [seat.played and seat.played.label for seat in play(state, "AC").scene(0).seats] == [
        None,
        "A",
        None,
    ]


def test_the_score_range_holds_a_perfect_last_deal():
    assert load_game("oh-well").score_range(4) == (0, 122)
    assert load_game("oh-well", hand_sizes=[3, 1]).score_range(4) == (0, 24)


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ({"taget": 50}, "no rule 'taget'. Did you mean target?"),
        *[
            ({"target": bad}, "whole number from 1 to 10000")
            for bad in (0, -5, "1e3", 10**10, "9" * 5000, "")
        ],
        ({"hook": "maybe"}, "true or false"),
        *[({"hand_sizes": bad}, "sizes from 1 to 17") for bad in ("0", "18", "7,x")],
        *[({"hand_sizes": bad}, "1 to 1000 deals") for bad in (",", [1] * 1001)],
        ({"hand_sizes": "3", "target": 50}, "target would have no effect"),
    ],
)
def test_bad_rules_are_refused(rules, message):
    with pytest.raises(RuleError, match=message):
        load_game("oh-well", **rules)


@pytest.mark.parametrize(("players", "message"), [(2, "3 to 7"), (8, "3 to 7"), (5, "hold at most 10")])
def test_a_table_must_fit_the_rules(players, message):
    with pytest.raises(RuleError, match=message):
        load_game("oh-well", hand_sizes=[1, 11]).check_players(players)
