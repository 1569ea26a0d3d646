"""Reviews of stored runs. The matches are played and stored in-process."""

import contextlib
import dataclasses
import itertools
import json
import os
import runpy
import shlex
import signal
import subprocess
from random import Random

import psutil
import pytest

from referee.errors import BadInput
from referee.games import Situation, load_game
from referee.games.oh_well import OhWell
from referee.records import replay
from referee.records.match import Forfeit
from referee.records.review import Pattern
from referee.selfplay import sample_bot
from referee.store.reader import Store
from referee.store.reviews import save_review, saved_review
from referee.system.workers import Workers
from referee.tools.review import costs as review_costs
from referee.tools.review.patterns import clearest_weakness, find_patterns
from referee.tools.review.reviewing import review
from tests.selfplay.storing import played, stored
from tests.support import REFEREE, ROOT, referee, wait_until

SHORT = load_game("oh-well", hand_sizes=[4, 3])
HEURISTICS = [sample_bot("heuristic")] * 3


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return stored(tmp_path_factory.mktemp("run"), SHORT, [sample_bot("random"), *HEURISTICS], 3)


def reviewed(folder, name="bot0", jobs=1, **options):
    with Store(folder) as store, contextlib.closing(Workers(jobs)) as workers:
        return review(store, name, workers, **{"top": 2, **options})


def printed(*arguments):
    return referee(*arguments).stdout


@pytest.mark.slow
def test_it_finds_the_bids_and_cards_planted_in_montecarlo(tmp_path):
    blunderer = runpy.run_path(str(ROOT / "benchmarks" / "blunderer.py"))["Blunderer"]()
    stored(tmp_path, load_game("oh-well", hand_sizes=[13] * 3), [blunderer, *HEURISTICS], 4)
    with Store(tmp_path) as store:
        notes = {(record.number, at): note for record in store.matches() for at, note in record.notes.items()}
    planted = {place: note for place, note in notes.items() if note.startswith("planted")}
    found = [(each.match, each.at) for each in reviewed(tmp_path, top=len(planted)).costliest]
    assert {planted[place] for place in found if place in planted} == {"planted bid", "planted play"}
    # Most planted cards cost less than the quick player's own error, so they are not reported.
    assert {place for place, note in planted.items() if note == "planted bid"} <= set(found)
    assert len(planted.keys() & found) > len(found) / 2


def test_a_finding_names_a_stored_move_and_a_legal_better_one_whatever_the_cores(run):
    found = reviewed(run)
    assert found.complete and len(found.costliest) == 2
    assert found.costliest[0].cost >= found.costliest[1].cost
    assert reviewed(run, jobs=2) == found
    with Store(run) as store:
        for each in found.costliest:
            again = replay.Replay(store.settings, store.match(each.match))
            next(at for at in again.steps() if at == each.at)
            assert (again.state.to_move, again.record.moves[each.at]) == (each.seat, each.move)
            assert each.deal == again.state.view(0)["deal"]
            assert each.better in again.state.legal() and 0 < each.low <= each.cost <= each.high


def first_bid(board):
    """A task for the first decision of a match, made by a bot that bids all its cards."""
    settings, record = played(SHORT, [lambda turn: turn.legal[-1]] * 4, board)
    return review_costs.Decisions(settings, record, record.movers[0], [0], 100, float("inf"), "1")


def test_cards_that_the_seat_could_not_see_change_nothing(monkeypatch):
    task = first_bid(1)
    honest, before = review_costs.confirm(task), replay.Replay(task.settings, task.record).state.events[0]

    class Swapped(replay.Luck):
        def shuffled(self, items, label):
            cards = super().shuffled(items, label)
            cards[1:16:4], cards[20:24] = cards[20:24], cards[1:16:4]  # the next seat's hand
            return cards

    monkeypatch.setattr(replay, "Luck", Swapped)
    assert replay.Replay(task.settings, task.record).state.events[0] != before
    assert honest is not None and review_costs.confirm(task) == honest


def test_a_move_that_only_luck_favours_is_not_reported(monkeypatch):
    task = first_bid(1)
    noise = lambda self, move, random: [random.randrange(20)] * 4  # noqa: E731
    monkeypatch.setattr(type(SHORT.deal(4)), "play_out", noise)
    tasks = [task._replace(record=dataclasses.replace(task.record, number=n), samples=16) for n in range(30)]
    suspects = [review_costs.choose(each)[0] for each in tasks]
    assert max(suspects).cost > 2
    for each, suspect in zip(tasks, suspects, strict=True):
        assert review_costs.confirm(each._replace(better=suspect.better, samples=100)) is None


def test_cards_with_none_left_between_them_are_equal_and_others_are_not():
    game = load_game("oh-well", hand_sizes=[13])
    state = game.deal(4, 1)
    for _ in range(4):
        state.apply(state.quick_move(Random(1)))
    tracker = game.tracker(4, state.to_move)
    tracker.observe(state.seen_by(state.to_move))
    pairs = list(itertools.combinations(state.legal(), 2))
    touching = {(a, b) for a, b in pairs if a[1] == b[1] and a[0] + b[0] in "23456789TJQKA"}
    equal = {pair for pair in pairs if review_costs.are_equal(tracker, *pair, Random(1))}
    assert touching and touching <= equal and all(a[1] == b[1] for a, b in equal)


def test_only_costs_that_stand_clear_of_the_gap_between_equal_moves_are_reported(run, monkeypatch):
    honest, choose = reviewed(run, top=6).costliest, review_costs.choose
    bias = honest[2].low
    monkeypatch.setattr(review_costs, "choose", lambda task: (choose(task)[0], bias))
    found = reviewed(run, top=6)
    assert found.bias == bias and found.costliest == [each for each in honest if each.low > bias] != honest


def test_a_plan_that_the_quick_player_finds_after_only_one_of_two_equal_cards_is_no_gain():
    game, random, gaps = load_game("oh-well", hand_sizes=[5]), Random(1), []
    for board in range(300):
        state = game.deal(4, 1, board)
        for _ in range(5):
            state.apply(state.quick_move(random))
        for a, b in itertools.pairwise(state.legal()):
            if a[1] == b[1] and a[0] + b[0] in "23456789TJQKA":
                gaps.append(review_costs._gain(state, state.to_move, a, b, random))
                assert review_costs._lent_gain(state, state.to_move, a, b, random) == 0
    assert any(gaps)


def test_patterns_count_each_deal_once_per_heading_and_leave_out_a_stand_in():
    settings, record = played(SHORT, [lambda turn: turn.legal[0], *HEURISTICS], 1)
    rows = find_patterns(settings, [record], 0).rows
    assert [(row.value, sum(row.bot.values())) for row in rows if row.by == "bid"] == [(0, 2)]
    for heading in ("trumps held", "bidding position"):
        counts = [row.bot for row in rows if row.by == heading]
        assert sum(count["exact"] for count in counts) == record.statistics[0]["exact bids"]
        assert sum(count["over"] for count in counts) == record.statistics[0]["underbids"]
    record.forfeits.append(Forfeit(0, "crash", 25, "ended"))
    assert sum(sum(row.bot.values()) for row in find_patterns(settings, [record], 0).rows) == 3


@pytest.mark.parametrize(
    ("own", "field", "said"),
    [
        (
            (55, 43, 2),
            (165, 129, 6),
            "With 5, it goes over its bid 43% of the time and falls under its bid 2%",
        ),
        ((20, 38, 42), (210, 45, 45), "falls under its bid 42% of the time"),
        ((50, 28, 22), (150, 75, 75), None),
        ((70, 30, 0), (210, 90, 0), None),  # as after a bid of 0
        ((0, 5, 0), (200, 50, 50), None),
    ],
)
def test_a_weakness_is_named_only_if_luck_cannot_explain_it(own, field, said):
    row = Pattern("trumps", 5, *(dict(zip(OhWell.outcomes, side, strict=True)) for side in (own, field)))
    sentence = clearest_weakness({Situation("trumps", 5, "With 5"): row}, OhWell.outcomes)
    assert sentence is None if said is None else said in sentence


def test_the_command_saves_what_it_prints_and_its_replay_commands_work(run):
    data = json.loads(printed("review", run, "--bot", "bot0", "--top", 1, "--format", "json"))
    assert data == {"schema": 1, **dataclasses.asdict(saved_review(run, 0))}
    text = printed("review", run, "--bot", "bot0", "--top", 1, "--match", 2)
    assert "trumps held" in text and "estimates" in text and "built-in quick player" in text
    assert saved_review(run, 0).match is None
    (command,) = [shlex.split(line) for line in text.splitlines() if "referee replay" in line]
    assert "match 2" in printed(*command[1:])


def test_a_review_that_cannot_be_saved_or_read_is_passed_over(run, tmp_path):
    found = reviewed(run, match=1, top=1)
    path = save_review(tmp_path, found)
    assert (saved_review(tmp_path, 0), saved_review(tmp_path, 1)) == (found, None)
    whole = path.read_text()
    for damaged in (whole[:99], "[]", "7", whole.replace('"at": ', '"at": "<b>", "x": '), "[" * 9999):
        path.write_text(damaged)
        assert saved_review(tmp_path, 0) is None
    assert save_review(path, found) is None


def test_a_short_time_gives_a_review_that_says_so(run):
    text = printed("review", run, "--bot", "bot1", "--time", "1ms", "--jobs", 1)
    assert "raise --time" in " ".join(text.split()) and "in its latest 1 match" in text


def test_smartmatch_is_reviewed_and_a_game_with_no_tracker_gets_its_patterns(tmp_path, monkeypatch):
    def never_calls(turn):
        return next(move for move in turn.legal if "!" not in move)

    game = load_game("smartmatch", deck="simple", end="first")
    stored(tmp_path, game, [never_calls, HEURISTICS[0]], 1)
    (found,) = reviewed(tmp_path, top=1).costliest
    assert found.better.endswith("!")
    monkeypatch.setattr(type(game), "tracker", lambda *_: None)
    text = printed("review", tmp_path, "--bot", "bot0", "--jobs", 1)
    assert "missed calls" in text and "has no tracker" in text


def test_a_wrong_bot_or_match_is_explained(run):
    with pytest.raises(BadInput, match="Did you mean bot0"):
        reviewed(run, "bott0")
    with pytest.raises(BadInput, match="no match 9"):
        reviewed(run, match=9)


@pytest.mark.slow
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_no_worker_outlives_the_command(tmp_path, how):
    stored(tmp_path, load_game("oh-well"), [*HEURISTICS, HEURISTICS[0]], 30)
    command = [*REFEREE, "review", tmp_path, "--bot", "bot0", "--jobs", "2"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True) as process:
        assert process.stderr.readline().startswith("Reviewing")
        workers = psutil.Process(process.pid).children()
        (os.killpg if how == signal.SIGINT else os.kill)(process.pid, how)
        assert process.stderr.read() == ""
    assert process.returncode == (130 if how == signal.SIGINT else -9)
    wait_until(lambda: not any(map(is_alive, workers)))
    assert not (tmp_path / "reviews").exists()


def is_alive(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False
