import csv
import io
import itertools
import json
from pathlib import Path
from random import Random
from types import SimpleNamespace

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from benchmarks import boards
from referee.games import load_game, places_by
from referee.output.blocks import as_markdown, as_text
from referee.output.grids import csv_grid
from referee.records.match import Forfeit, MatchRecord
from referee.records.settings import Settings
from referee.runs.compare.kind import CompareResult
from referee.runs.compare.text import keeping_sign
from referee.stats.comparison import (
    Comparison,
    ComparisonResult,
    DealScorer,
    Question,
    find_first_difference,
)


def match(moves="abc", scores=(10, 10, 10), forfeits=(), board=1):
    """Three seats move in turn. `forfeits` are (seat, at)."""
    return MatchRecord(
        *(board, board, (0, 1, 2), list(scores), places_by(scores), [], [], []),
        moves=list(moves),
        movers=[index % 3 for index in range(len(moves))],
        micros=[],
        notes={},
        forfeits=[Forfeit(seat, "crash", at, "exited") for seat, at in forfeits],
    )


def judge(pairs, score_range=(0, 100), **question):
    comparison = Comparison(3, score_range, identical_after=20, question=Question(**question))
    for new, old in pairs:
        if not comparison.is_settled:
            comparison.add(new, old, seat=0)
    return comparison


def told(comparison, format, new="new"):
    result = ComparisonResult(comparison, new, "old", ["a", "b", "a"], 3, comparison.matches, is_over=True)
    plan = SimpleNamespace(matches=0)
    shown = CompareResult(SimpleNamespace(folder=Path("`run"), names=dict, count=int, plan=plan), (), result)
    if format in ("json", "csv"):
        return json.dumps(shown.data()) if format == "json" else csv_grid(*shown.sheet())
    return (as_markdown if format == "markdown" else as_text)(shown.blocks())


@pytest.mark.parametrize(
    ("new", "old", "first_difference"),
    [
        (match(), match(), None),
        (match("abcd"), match("abcxy"), (3, 0, "d", "x")),
        (match("abc"), match("axc"), (1, 1, "b", "x")),
        (match(forfeits=[(0, 0)]), match(), (0, 0, None, "a")),
        (match("abcde"), match("abcdx", forfeits=[(0, 3)]), (3, 0, "d", None)),
        (match("xbcd", forfeits=[(0, 3)]), match("abcd"), (0, 0, "x", "a")),
        (match("x", forfeits=[(0, 0)]), match("a"), (0, 0, None, "a")),
        (match(forfeits=[(0, 0)]), match(forfeits=[(0, 0)]), None),
    ],
)
def test_the_first_difference_in_a_move_or_a_forfeit_is_the_parting(new, old, first_difference):
    assert find_first_difference(new, old) == first_difference


def test_the_difference_is_of_margins_over_the_mean_of_the_others():
    comparison = judge([(match("x", (50, 20, 31)), match("a", (60, 70, 40)))])
    assert comparison.test.mean == (50 - 25.5) - (60 - 55)


def test_a_game_with_no_score_range_is_judged_by_places():
    comparison = judge([(match("x", (10**9, 0, 1)), match("a", (0, 1, 2)))] * 99, score_range=None)
    assert (comparison.test.verdict, comparison.test.mean) == ("better", 3)
    assert "+3.0 places per match" in told(comparison, "table")


def test_the_bound_leaves_room_for_a_forfeits_score_of_0():
    assert judge([], score_range=(90, 100)).test.bound == 200


def test_bots_that_never_part_are_identical_early():
    comparison = judge([(match(), match())] * 99)
    data = json.loads(told(comparison, "json"))
    keys = ("verdict", "identical", "matches", "difference", "low", "high")
    assert [data[key] for key in keys] == ["undecided", True, 20, 0, None, None]
    assert (
        told(comparison, "table")
        == "new and old play identically: they never differed in a move in 20 matches, "
        "at a table of 3 against a and b."
    )


def test_one_different_move_is_enough_not_to_be_identical():
    comparison = judge([(match("xbc"), match())] + [(match(), match())] * 99)
    assert (comparison.identical, comparison.is_settled, comparison.matches) == (False, False, 200)


def test_a_difference_in_the_field_is_not_blamed_on_new_or_old():
    comparison = judge([(match("axc", (0, 9, 9)), match())] * 30)
    assert (comparison.identical, comparison.boards_parted, comparison.boards_strayed) == (False, 0, 30)
    assert "the field's seat 1 chose x against new and chose b against old" in told(comparison, "table")
    assert judge([(match("axc"), match())] + [(match(), match())] * 30).identical


def test_forfeits_in_the_field_are_reported():
    comparison = judge([(match(forfeits=[(1, 1), (2, 2)]), match(forfeits=[(1, 1)]))])
    assert "The field had 3 forfeits." in told(comparison, "table")


def test_the_five_worst_boards_are_listed_worst_first():
    scores = [9, 2, 30, 5, 2, 8, 7, 10]
    comparison = judge((match("x", (score, 10, 10), board=b), match()) for b, score in enumerate(scores, 1))
    assert [(board.number, board.difference) for board in comparison.worst_boards] == [
        (2, -8), (5, -8), (4, -5), (7, -3), (6, -2)
    ]  # fmt: skip


def test_every_format_gives_the_same_result_and_keeps_names_as_text():
    comparison = judge([(match("x", (0, 90, 90), forfeits=[(0, 0)]), match())] * 99)
    name = "=a|\x1b[0m"
    data = json.loads(told(comparison, "json", name))
    matches, pairs = data["matches"], data["matches"] // 2
    assert (data["verdict"], data["new_forfeits"]["crash"], data["new"]) == ("worse", pairs, name)
    assert told(comparison, "table", name).splitlines()[-1] == (
        f"=a|\\x1b[0m is worse than old after {matches} matches: -100.0 points per match (95% interval "
        f"{data['low']} to {data['high']}), at a table of 3 against a and b; "
        f"=a|\\x1b[0m forfeited {pairs} matches ({pairs} crash)."
    )
    (row,) = csv.DictReader(io.StringIO(told(comparison, "csv", name)))
    assert (row["verdict"], float(row["high"]), row["new"]) == ("worse", data["high"], "'=a|\\x1b[0m")
    assert "=a\\|" in told(comparison, "markdown", name) and "`` referee replay '`run' --match" in told(
        comparison, "markdown"
    )
    assert all(
        "\x1b" not in told(comparison, format, name) for format in ("table", "markdown", "csv", "json")
    )


def test_no_boards_give_no_figures():
    assert "nothing to judge" in told(judge([]), "table")
    data = json.loads(told(judge([]), "json"))
    assert (data["verdict"], data["identical"], data["low"]) == ("undecided", False, None)


def test_a_limit_near_0_keeps_its_side():
    assert list(map(str, map(keeping_sign, [4.126, 0.0031, -0.0004, -0.0]))) == [
        "4.13",
        "0.003",
        "-0.0004",
        "0.0",
    ]


def steady(gain):
    return [(match("x", (50 + gain, 50, 50)), match("a", (50, 50, 50)))] * 3000


@pytest.mark.parametrize(
    ("pairs", "require", "met"),
    [
        (steady(20), "better", True),
        (steady(-20), "better", False),
        (steady(-2), "no-worse", True),
        (steady(-20), "no-worse", False),
        ([(match(), match())] * 99, "no-worse", True),
        ([(match(), match())] * 99, "better", False),
    ],
)
def test_a_gate_stops_once_it_is_settled_either_way(pairs, require, met):
    comparison = judge(pairs, require=require, margin=10)
    assert (comparison.is_settled, comparison.requirement_met) == (True, met)
    assert ("Requirement met" if met else "Requirement not met") in told(comparison, "table")
    assert not judge(pairs[: comparison.matches // 2 - 1], require=require, margin=10).is_settled


def crashed(at=0, scores=(0, 50, 50)):
    return match("abcdef", scores, forfeits=[(0, at)])


FINE = match("abcdef", (50, 50, 50))


@pytest.mark.parametrize("require", ["better", "no-worse"])
@pytest.mark.parametrize(
    ("pairs", "reason"),
    [
        ([(crashed(), crashed())], "more than half"),
        ([(crashed(3, (0, 0, 0)), crashed())], "more than half"),
        ([(crashed(), crashed())] * 9 + [(FINE, FINE)], "more than half"),
        ([(crashed(3, (0, 0, 0)), match("abcdef", (0, 90, 90)))], "more than half"),
        ([(crashed(), FINE)] + [(FINE, FINE)] * 19, "rule out that new is better"),
        # The field differs first, which hides that NEW and OLD differ.
        ([(match("axcdef", forfeits=[(0, 3)]), FINE)] + [(FINE, FINE)] * 19, "rule out that new is better"),
    ],
)
def test_no_margin_lets_forfeits_through_a_gate(pairs, reason, require):
    comparison = judge(pairs * 200, require=require, margin=500)
    assert (comparison.is_settled, comparison.requirement_met) == (True, False)
    assert reason in told(comparison, "table").splitlines()[-1]


@pytest.mark.parametrize("require", ["better", "no-worse"])
def test_a_better_bot_that_forfeits_once_fails_only_a_strict_gate_and_at_once(require):
    pairs = [*steady(20)[:2], (crashed(), FINE), *steady(20)]
    assert judge(pairs, require=require).requirement_met
    strict = judge(pairs, require=require, strict=True)
    assert (strict.is_settled, strict.matches, strict.requirement_met) == (True, 6, False)
    assert "--strict allows no forfeit" in told(strict, "table")


@pytest.mark.parametrize("score_range", [(0, 100), (-100, 0), None])
def test_by_match_a_forfeit_is_no_better_than_the_worst_loss(score_range):
    low, high = score_range or (0, 1)
    quits, loses = crashed(scores=(0, low, low)), match("x", (low, high, high))
    assert judge([(quits, loses)], score_range).test.mean <= 0


def test_a_gate_that_is_still_open_is_not_met():
    assert judge(steady(20)[:3], require="better").requirement_met is False
    assert judge(steady(20)).requirement_met is None


def test_precision_plays_on_past_the_verdict():
    plain, precise = judge(steady(20)), judge(steady(20), precision=10)
    low, high = precise.test.interval()
    assert precise.is_settled and precise.matches > plain.matches
    assert 9 < high - low <= 10


def real_boards(bot, number=6):
    new, old = (boards.play(boards.OH_WELL, player, number) for player in (bot, boards.load_bot()))
    comparison = Comparison.of(boards.OH_WELL)
    for one, other in zip(new, old, strict=True):
        comparison.add(one, other, one.board % 4)
    return comparison, new, old


def test_the_costliest_deal_is_named_with_the_move_where_they_parted_in_it():
    usual = boards.load_bot()

    def careless_in_deal_3(turn):
        return turn.legal[-1] if turn.view["deal"] == 3 else usual(turn)

    comparison, new, old = real_boards(careless_in_deal_3)
    assert comparison.by == "deal" and comparison.worst_boards
    assert "in deal 3" in told(comparison, "table") and "--deal 3" in told(comparison, "table")
    for board in comparison.worst_boards:
        assert board.costliest_deal.number == 3
        assert board.costliest_deal.difference == pytest.approx(board.difference)
        at, seat, new_move, old_move = board.costliest_deal.first_difference
        assert (at // 56, seat, new_move) == (2, board.seat, "13")
        assert (new[board.number - 1].moves[at], old[board.number - 1].moves[at]) == (new_move, old_move)


def test_a_forfeit_costs_more_than_any_play_in_every_deal():
    usual = boards.load_bot()
    quitting, new, old = real_boards(lambda turn: None if turn.view["deal"] == 2 else usual(turn))
    reckless, *_ = real_boards(lambda turn: turn.legal[-1])
    assert quitting.test.mean < reckless.test.mean < 0
    assert all(difference == -risks[0] < 0 for difference, risks in boards.by_deal(new, old))
    worst = quitting.worst_boards[0]
    assert (worst.costliest_deal.number, worst.costliest_deal.first_difference.new_move) == (2, None)


def test_a_forfeit_gains_nothing_when_the_other_forfeits_too():
    scorer = DealScorer(boards.OH_WELL)
    assert scorer.weigh(None, None)[0] == 0
    assert scorer.weigh([-14, 3], None)[0] > 0


@given(*[st.lists(st.integers(-14, 23), min_size=1, max_size=20)] * 2)
def test_no_way_of_playing_does_worse_than_a_forfeit(new, old):
    assume(min(itertools.accumulate(new)) >= -122)  # by then, the others have won the match
    scorer = DealScorer(boards.OH_WELL)
    assert scorer.weigh(None, old)[0] <= scorer.weigh(new, old)[0]


def test_a_loss_within_the_margin_is_told_in_one_sentence_with_the_table():
    comparison = judge(steady(-2), require="no-worse", margin=2.5)
    assert (comparison.test.verdict, comparison.requirement_met) == ("worse", True)
    text = told(comparison, "table")
    assert "is worse" not in text and text.count("Requirement") == 1
    assert text.splitlines()[-1].startswith(
        "Requirement met: new is no worse than old, within a margin of 2.5"
    )
    assert text.endswith("at a table of 3 against a and b.")


@pytest.mark.parametrize("by", ["deal", "match"])
def test_fewer_points_are_a_lead_where_the_lowest_score_wins(by):
    game = load_game("hearts")
    comparison = Comparison.of(Settings("hearts", game.rules, 4, "1"), by)

    def match_of(board, seat_0):
        state, random, moves, movers = game.deal(4, "1", board), Random(1), [], []
        while (seat := state.to_move) is not None:
            moves.append(random.choice(state.legal()) if seat == 0 and seat_0 else state.quick_move(random))
            movers.append(seat)
            state.apply(moves[-1])
        return MatchRecord(board, board, (0, 1, 2, 3), *state.result(), [], [], [], moves, movers, [], {}, [])

    for board in range(1, 16):
        comparison.add(match_of(board, None), match_of(board, "at random"), 0)
    assert comparison.test.mean > 10
