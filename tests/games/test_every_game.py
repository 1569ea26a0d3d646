"""What holds for every built-in game, at every table size, under each set of house rules."""

import hashlib
import json
import os
import random
from itertools import islice
from pathlib import Path

import msgpack
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from wcwidth import wcswidth

from referee.games import IllegalMove, Luck, load_game
from referee.games.registry import BUILT_IN
from referee.games.sweep import CHECKS, first_fault
from tests.games.support import NAMES, finished, turns
from tests.games.watchers import WATCHERS

HOUSE_RULES = {
    "oh-well": [{}, {"target": 25, "must_trump": False}, {"hook": True, "hand_sizes": [7, 3, 1]}],
    "smartmatch": [{}, {"deck": "simple"}, {"end": "first"}],
    "hearts": [{}, {"target": 50}, {"target": 1}],
}
GAMES = {name: [load_game(name, **rules) for rules in HOUSE_RULES[name]] for name in BUILT_IN}
every_table = pytest.mark.parametrize(
    ("name", "players"),
    [(name, n) for name, game in BUILT_IN.items() for n in range(game.min_players, game.max_players + 1)],
)
every_game = pytest.mark.parametrize("name", BUILT_IN)
seeds = st.integers(0, 2**32)


@every_table
@pytest.mark.parametrize("check", CHECKS.values())
def test_the_sweep_finds_no_fault(name, players, check):
    assert first_fault(check, GAMES[name][1 + players % 2], players) is None


@every_table
@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in (1, 2, 3))])
def test_events_alone_rebuild_each_view_and_legal_list_and_cards_are_conserved(name, players, seed):
    for game in GAMES[name]:
        state = game.deal(players, seed)
        watchers = [WATCHERS[name](game.rules, players, seat) for seat in range(players)]
        told = [0] * players
        for _ in turns(state, seed):
            seat = state.to_move
            for event in state.seen_by(seat, told[seat]):
                watchers[seat].see(event)
            told[seat] = len(state.events)
            assert state.legal()
            assert (state.view(seat), state.legal()) == watchers[seat].ask()
        for seat, watcher in enumerate(watchers):
            for event in state.seen_by(seat, told[seat]):
                watcher.see(event)
        WATCHERS[name].check_cards(state, game.rules)
        scores, places = state.result()
        assert places == [
            1 + sum(game.sign * other > game.sign * score for other in scores) for score in scores
        ]
        assert min(scores) >= game.score_range(players)[0]


class Tampered(Luck):
    """Honest luck, but for the shuffles in `orders`. It keeps each shuffle that it makes."""

    def __init__(self, seed, orders=()):
        super().__init__(seed)
        self.orders = dict(orders)

    def shuffled(self, items, label):
        return list(self.orders.setdefault(label, super().shuffled(items, label)))


def cards_seen(open_events, seat):
    for event in open_events:
        yield from (event[key] for key in ("card", "top", "trump_card") if key in event)
        yield from event["hands"][seat] if "hands" in event else []
        yield from event.get("cards", []) if event.get("seat") == seat else []


def sent_to(state, seat):
    return state.to_move, state.view(seat), state.to_move == seat and state.legal()


@every_table
@settings(max_examples=15)
@given(seed=seeds, data=st.data())
def test_changing_hidden_cards_changes_nothing_that_a_seat_is_sent_or_shown(name, players, seed, data):
    game = data.draw(st.sampled_from(GAMES[name]))
    seat, length = data.draw(st.integers(0, players - 1)), data.draw(st.integers(1, 130))
    luck = Tampered(str(seed))
    state = game.start(players, luck)
    moves = list(islice(turns(game.deal(players, seed), seed), length))
    shuffled_at = dict.fromkeys(luck.orders, 0)
    for move in moves:
        events_before = len(state.events)
        state.apply(move)
        shuffled_at = dict.fromkeys(luck.orders, events_before) | shuffled_at

    orders = {}
    for label, order in luck.orders.items():
        seen = {
            *cards_seen(state.events[shuffled_at[label] :], seat),
            *WATCHERS[name].turned_up(order, state),
        }
        hidden = [card for card in order if card not in seen]
        swaps = dict(zip(hidden, random.Random(seed).sample(hidden, len(hidden)), strict=True))
        orders[label] = [swaps.get(card, card) for card in order]

    real, other = game.start(players, Luck(str(seed))), game.start(players, Tampered(str(seed), orders))
    for move in moves:
        assert sent_to(real, seat) == sent_to(other, seat)
        if move not in other.legal():  # an opponent's new hand must follow a suit that its old one lacked
            break
        real.apply(move)
        other.apply(move)
    assert real.seen_by(seat) == other.seen_by(seat)
    assert real.scene(seat) == other.scene(seat)


@every_table
def test_what_was_handed_out_never_changes(name, players):
    game = GAMES[name][1]
    state = game.deal(players, "kept")
    kept, told = [], 0
    for _ in turns(state):
        seat = state.to_move
        message = [state.view(seat), state.legal(), state.seen_by(seat, told), state.events[told:]]
        kept.append((message, msgpack.packb(message)))
        told = len(state.events)
    assert all(msgpack.packb(message) == sent for message, sent in kept)


@every_table
def test_any_mix_of_stand_ins_ends_and_the_hooks_bear_forfeits(name, players):
    for stand_ins in range(1, players + 1):
        game = GAMES[name][1 + stand_ins % 2]
        state, chance = game.deal(players, stand_ins), random.Random(0)
        state.events += [{"type": "forfeit", "seat": seat} for seat in range(stand_ins)]
        while state.to_move is not None:
            state.apply(state.legal()[0] if state.to_move < stand_ins else chance.choice(state.legal()))
        assert "ann forfeits; a stand-in plays on" in game.narrate(state.seen_by(0), NAMES[:players])
        assert len(game.score_sheet(state.events, players).rows[-1].totals) == players
        assert len(state.statistics()) == len(state.scene().seats) == players


@every_game
@settings(max_examples=40)
@given(seed=seeds, length=st.integers(0, 40), data=st.data())
def test_an_illegal_move_changes_nothing_and_is_explained_in_safe_text(name, seed, length, data):
    state = GAMES[name][0].deal(4, seed)
    moves = list(islice(turns(state, seed), length + 1))
    near_misses = st.tuples(
        st.sampled_from(moves + state.view(0)["hand"]), st.sampled_from(["", "!", ":", ":\x1b"])
    )
    texts = st.lists(st.integers(0, 0x7F) | st.integers(0, 0xD7FF)).map(
        lambda codes: "".join(map(chr, codes))
    )
    move = data.draw(near_misses.map("".join) | texts | texts.map(lambda text: text * 5000))
    assert isinstance(state.read_move(move), str)
    if move not in state.legal():
        before = (len(state.events), sent_to(state, state.to_move or 0))
        with pytest.raises(IllegalMove):
            state.apply(move)
        assert (len(state.events), sent_to(state, state.to_move or 0)) == before
        assert state.explain(move).isprintable()
        assert len(state.explain(move)) < 300


@every_game
def test_no_move_follows_the_end(name):
    state = finished(GAMES[name][0].deal(4))
    assert state.legal() == []
    with pytest.raises(IllegalMove, match="after the end"):
        state.apply("0")


@every_table
def test_a_scene_shows_a_seat_its_own_hand_alone_and_a_person_can_type_each_move(name, players):
    state = GAMES[name][2].deal(players, "scene")
    for move in islice(turns(state), 60):
        seat = state.to_move
        assert state.read_move(f" {move.swapcase()} ") == move
        for other, (shown, opened) in enumerate(
            zip(state.scene(seat).seats, state.scene().seats, strict=True)
        ):
            hand = state.view(other)["hand"]
            assert [face.card for face in opened.hand] == hand
            assert shown.hand == (opened.hand if other == seat else [None] * len(hand))


@every_table
@pytest.mark.parametrize("stem", ["a-very-long-bots-name", "漢字" * 5])
def test_a_replay_fits_100_columns_open_or_from_a_seat(name, players, stem):
    game = GAMES[name][1]
    state = finished(game.deal(players, "wide"))
    names = [f"{stem}{seat}" for seat in range(players)]
    for events in (state.events, state.seen_by(1)):
        one_by_one = [line for event in events for line in game.describe(event, names)]
        assert max(map(wcswidth, game.narrate(events, names) + one_by_one)) <= 98


def playthrough(game, players):
    """Moves come from Luck, as `random` may change between Python versions."""
    state, chooser, digest = game.deal(players, "golden"), Luck("moves"), hashlib.sha256()
    step = 0
    while (seat := state.to_move) is not None:
        digest.update(json.dumps([state.view(seat), state.legal()], sort_keys=True).encode())
        legal = [move for move in state.legal() if move != "draw"] or ["draw"]
        state.apply(legal[chooser.below(len(legal), str(step := step + 1))])
    seen = [state.seen_by(seat) for seat in range(players)]
    digest.update(json.dumps([seen, state.events, state.result()], sort_keys=True).encode())
    return state, f"{players} players: {step} decisions, {state.result()}, {digest.hexdigest()[:16]}"


@every_game
def test_the_golden_playthrough_is_unchanged(name):
    """A change here breaks the replays of stored runs. UPDATE_GOLDEN=1 writes the file afresh."""
    game = GAMES[name][0]
    lines = [playthrough(game, players)[1] for players in range(game.min_players, game.max_players + 1)]
    players = max(3, game.min_players)
    lines += game.narrate(playthrough(game, players)[0].events, NAMES[:players])
    golden = Path(__file__).parent / "golden" / f"{name}.txt"
    if os.environ.get("UPDATE_GOLDEN"):
        golden.write_text("\n".join(lines) + "\n")
    assert lines == golden.read_text().splitlines()
