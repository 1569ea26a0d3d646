"""A tracker's samples against the true match, and against counting."""

import itertools
import json
from collections import Counter
from random import Random

import pytest

from referee.games import Luck, load_game
from referee.games.tracking import rearrange_to_fit
from referee.games.tricks import DECK
from referee.games.tricks.dealing import Dealer
from tests.games.support import Stacked, of_type, play
from tests.games.watchers import WATCHERS

TABLES = [
    *(("oh-well", players, {"target": 12}) for players in range(3, 8)),
    ("oh-well", 4, {"target": 12, "must_trump": False}),
    ("oh-well", 5, {"hook": True, "hand_sizes": [10, 3, 1]}),
    ("hearts", 4, {"target": 45}),
    *(("smartmatch", players, {}) for players in range(2, 6)),
    ("smartmatch", 5, {"deck": "simple"}),
    ("smartmatch", 3, {"deck": "simple", "end": "first"}),
]


def tracked(game, players, seed, forfeits=0):
    """Play at random. At each turn of a bot, and at the end, yield the state, the seat and its tracker."""
    state, chance = game.deal(players, seed), Random(seed)
    trackers = [game.tracker(players, seat) for seat in range(players)]
    told, stand_ins = [0] * players, set()

    def tell(seat):
        trackers[seat].observe(json.loads(json.dumps(state.seen_by(seat, told[seat]))))
        told[seat] = len(state.events)
        return state, seat, trackers[seat]

    while (seat := state.to_move) is not None:
        if seat not in stand_ins and len(stand_ins) < forfeits and chance.random() < 0.1:
            stand_ins.add(seat)
            state.events.append({"type": "forfeit", "seat": seat})
        legal = state.legal()
        if seat in stand_ins:
            legal = legal[:1]
        else:
            yield tell(seat)
            if legal[-1] in ("draw", "pass") and chance.random() < 0.8:
                legal = legal[:-1] or legal
        state.apply(chance.choice(legal))
    yield from map(tell, range(players))


def check_story(game, sample):
    """Under the rules, each move in the sample's events was legal from its hands, and a stand-in's first."""
    players = sample.players
    watchers = [WATCHERS[game.name](game.rules, players, seat) for seat in range(players)]
    stories, stand_ins = [sample.seen_by(seat) for seat in range(players)], set()
    for index, event in enumerate(sample.events):
        kind, seat = event["type"], event.get("seat")
        if kind == "forfeit":
            stand_ins.add(seat)
        elif kind in ("play", "pass") or event.get("reason") == "turn":
            legal = watchers[seat].ask()[1]
            legal = watchers[seat].ask()[1] if "catch" in legal else legal
            cards = [move.rstrip("!").partition(":")[0] for move in legal]
            is_made_up = (game.name, kind) == ("hearts", "pass")
            assert event.get("card", kind) in (cards[:1] if seat in stand_ins and not is_made_up else cards)
        for watcher, story in zip(watchers, stories, strict=True):
            watcher.see(story[index])


@pytest.mark.parametrize(("name", "players", "rules"), TABLES)
@pytest.mark.parametrize("forfeits", [1, *(pytest.param(n, marks=pytest.mark.slow) for n in (0, 6))])
def test_a_sample_shows_the_seat_what_the_match_does_and_breaks_no_rule(name, players, rules, forfeits):
    game, random = load_game(name, **rules), Random(1)
    for state, seat, tracker in tracked(game, players, forfeits, min(forfeits, players - 1)):
        sample = tracker.sample(random)
        assert (sample.to_move, sample.view(seat)) == (state.to_move, state.view(seat))
        assert (sample.legal(), sample.seen_by(seat)) == (state.legal(), state.seen_by(seat))
        assert (sample.parts(), sample.statistics()) == (state.parts(), state.statistics())
        assert sample.scene(seat) == state.scene(seat)
        if random.random() < 0.1:
            while sample.to_move is not None:
                sample.apply(sample.quick_move(random))
                if len(sample.events) == len(state.events) + 1:
                    check_story(game, sample)
            WATCHERS[name].check_cards(sample, game.rules)


@pytest.mark.parametrize("name", ["oh-well", "smartmatch", "hearts"])
def test_samples_follow_their_random_alone_and_do_not_disturb_each_other(name):
    game = load_game(name)
    _, _, tracker = next(itertools.islice(tracked(game, 4, 3), 9, None))

    def finished(seed):
        state = tracker.sample(Random(seed))
        while state.to_move is not None:
            state.apply(state.legal()[0])
        return state.events

    first, other, again = finished(1), finished(2), finished(1)
    assert first == again
    assert all(a != b for a, b in zip(of_type("deal", first), of_type("deal", other), strict=False))


@pytest.mark.parametrize("name", ["oh-well", "smartmatch", "hearts"])
def test_a_tracker_ignores_event_types_and_keys_that_it_does_not_know(name):
    game, unknown = load_game(name), {"type": "chat", "text": "hi"}
    state, tracker, told = game.deal(4, "new"), game.tracker(4, 0), 0
    for _ in range(150):
        if state.to_move == 0:
            events = [{"mood": 1, **event} for event in state.seen_by(0, told)]
            tracker.observe([unknown, *events, unknown])
            told, sample = len(state.events), tracker.sample(Random(1))
            assert (sample.view(0), sample.legal()) == (state.view(0), state.legal())
        if state.to_move is not None:
            state.apply(state.legal()[0])
    assert told


def assert_uniform(counts, cases, within):
    assert set(counts) == set(cases)
    distance = sum(abs(count / counts.total() - 1 / len(cases)) for count in counts.values()) / 2
    assert distance < within


def deals_that_fit(cards, needs, barred):
    edges = list(itertools.pairwise([0, *itertools.accumulate(needs)]))
    deals = {tuple(frozenset(order[a:b]) for a, b in edges) for order in itertools.permutations(cards)}
    return {deal for deal in deals if not any(hand & bars for hand, bars in zip(deal, barred, strict=True))}


@pytest.mark.parametrize("voids", [("C", "D", "H"), ("CD", "", ""), ("H", "H", "C"), ("", "", "")])
def test_every_deal_that_fits_the_voids_is_equally_likely(voids):
    cards, needs, random = ["2C", "3C", "4C", "2D", "3D", "2H", "2S"], [2, 2, 1], Random(1)
    dealer = Dealer(cards, needs, list(map(set, voids)))
    cases = deals_that_fit(cards, needs, [{card for card in cards if card[1] in void} for void in voids])
    counts = Counter(tuple(map(frozenset, dealer.deal(random)[:3])) for _ in range(40 * len(cases)))
    assert_uniform(counts, cases, 0.08)  # chance alone gives 0.063


def test_deals_that_fit_a_stand_in_are_nearly_equally_likely():
    cards, needs, random = list("abcdef"), [2, 2, 2], Random(1)
    barred, counts = [set("abc"), set("ad"), set()], Counter()
    for _ in range(3000):
        random.shuffle(cards)
        rearrange_to_fit(cards, [bars for bars in barred for _ in range(2)], random)
        counts[frozenset(cards[:2]), frozenset(cards[2:4]), frozenset(cards[4:])] += 1
    assert_uniform(counts, deals_that_fit(cards, needs, barred), 0.05)


@pytest.mark.parametrize("seed", range(4))
def test_late_in_a_deal_the_samples_are_exactly_the_hands_that_the_rules_allow(seed):
    game, random = load_game("oh-well", hand_sizes=[13]), Random(1)
    state, seat, tracker = next(itertools.islice(tracked(game, 4, seed), 4 + 44, None))
    deal, others = state.events[0], [other for other in range(4) if other != seat]
    moves = [str(event.get("bid", event.get("card"))) for event in state.events if len(event) == 3]
    held = {other: state.view(other)["hand"] for other in others}

    def replays(rest):
        hands = [list(hand) for hand in deal["hands"]]
        for other, cards in zip(others, rest, strict=True):
            hands[other] = [card for card in hands[other] if card not in held[other]] + list(cards)
        if deal["trump_card"] not in hands[deal["dealer"]]:
            return False
        hands[deal["dealer"]].sort(key=deal["trump_card"].__eq__)
        try:
            from_left = hands[deal["dealer"] + 1 :] + hands[: deal["dealer"] + 1]
            return bool(play(game.start(4, Stacked(map(" ".join, from_left))), " ".join(moves)))
        except ValueError:
            return False

    cases = set(filter(replays, deals_that_fit(itertools.chain(*held.values()), [2] * 3, [set()] * 3)))
    samples = (tracker.sample(random) for _ in range(60 * len(cases)))
    counts = Counter(tuple(frozenset(sample.view(other)["hand"]) for other in others) for sample in samples)
    assert_uniform(counts, cases, 0.1)


def test_after_a_reshuffle_the_stock_holds_only_cards_from_the_pile():
    game, random, checked = load_game("smartmatch", deck="simple"), Random(1), 0
    for state, _, tracker in tracked(game, 5, 2):
        if of_type("reshuffle", state.events):
            WATCHERS["smartmatch"].check_cards(tracker.sample(random), game.rules)
            checked += 1
    assert checked > 20


def test_each_unseen_smartmatch_card_is_as_likely_as_any_other_to_be_in_a_hand():
    game, random = load_game("smartmatch", deck="simple"), Random(1)
    state, seat, tracker = next(tracked(game, 2, 1))
    counts = Counter(card for _ in range(1000) for card in tracker.sample(random).view(1 - seat)["hand"])
    assert_uniform(counts, set(game.rules["cards"]) - {*state.view(seat)["hand"], state.view(0)["top"]}, 0.05)


def test_a_play_out_gives_the_points_of_the_deal_under_way_and_changes_nothing():
    state = load_game("oh-well", hand_sizes=[1, 2, 1]).start(3, Luck("x"))
    while len(state.parts()) < 1:
        state.apply(state.legal()[0])
    before = json.dumps(state.events)
    assert sum(state.play_out("0", Random(1))) % 10 == 2
    assert json.dumps(state.events) == before and set(state.view(0)["hand"]) < set(DECK)


@pytest.mark.parametrize("name", ["oh-well", "smartmatch", "hearts"])
def test_misuse_is_explained(name):
    game = load_game(name)
    state = game.deal(4)
    with pytest.raises(ValueError, match="no seat 4"):
        game.tracker(4, 4)
    with pytest.raises(ValueError, match="observe"):
        game.tracker(4, 0).sample(Random())
    with pytest.raises(ValueError, match="seen_by"):
        game.tracker(4, 0).observe(state.events)
    with pytest.raises(ValueError, match="each once"):
        game.tracker(4, 0).observe(state.seen_by(0) * 2)
