import json
import runpy
from itertools import islice
from random import Random

import pytest

from referee.bot import Bot, Start, Turn
from referee.games import load_game
from tests.games.support import Stacked, play, turns
from tests.support import ROOT, referee

RANDOM, HEURISTIC, MONTECARLO = (
    runpy.run_path(str(ROOT / "sample_bots" / f"{name}_bot.py"))
    for name in ("random", "heuristic", "montecarlo")
)


class Seat:
    """Hands a bot what the referee would, without a process."""

    def __init__(self, bot, game, state, seat, time_ms=1000):
        hello = {"game": game.name, "players": state.players, "rules": game.rules, "limits": {}}
        self.match = Start(hello, {"seat": seat, "seed": seat + len(str(state.events))})
        self.bot, self.state, self.time_ms, self.told = bot, state, time_ms, 0
        if isinstance(bot, Bot):
            bot.start(self.match)

    def reply(self):
        state, seat = self.state, self.match.seat
        message = {"legal": state.legal(), "view": state.view(seat), "events": state.seen_by(seat, self.told)}
        self.told = len(state.events)
        choose = self.bot.move if isinstance(self.bot, Bot) else self.bot
        reply = choose(Turn(self.match, {**message, "time_ms": self.time_ms}))
        return reply if isinstance(reply, tuple) else (reply, None)


def match(game, bots, board, time_ms=1000):
    state = game.deal(len(bots), "samples", board)
    state.events.append({"type": "forfeit", "seat": 0})
    seats = [Seat(bot, game, state, seat, time_ms) for seat, bot in enumerate(bots)]
    while state.to_move is not None:
        state.apply(seats[state.to_move].reply()[0])
    return state


@pytest.mark.parametrize(("name", "matches", "share"), [("oh-well", 40, 0.8), ("smartmatch", 200, 0.4)])
def test_heuristic_beats_three_random_bots(name, matches, share):
    game, wins = load_game(name), 0
    for board in range(matches):
        bots = [RANDOM["choose"]] * 4
        bots[board % 4] = HEURISTIC["choose"]
        wins += match(game, bots, board).result().places[board % 4] == 1
    assert wins >= share * matches


def test_random_draws_only_when_it_must():
    game = load_game("smartmatch")
    state = game.deal(4)
    seats = [Seat(RANDOM["choose"], game, state, seat) for seat in range(4)]
    draws = 0
    while state.to_move is not None:
        move, _ = seats[state.to_move].reply()
        assert move not in ("draw", "pass") or state.legal() == [move]
        draws += move == "draw"
        state.apply(move)
    assert draws


@pytest.mark.parametrize(
    ("name", "rules", "players"),
    [
        *[("oh-well", {"target": 1}, players) for players in range(3, 8)],
        *[("oh-well", {"hand_sizes": [7, 2, 1], "hook": True, "must_trump": False}, n) for n in (3, 7)],
        *[("smartmatch", {}, players) for players in range(2, 6)],
        *[("smartmatch", {"deck": "simple", "end": "first"}, players) for players in (2, 5)],
    ],
)
def test_all_three_play_legally_under_any_rules_and_clock(name, rules, players):
    for board, time_ms in enumerate((0, 10, 20)):
        bots = [MONTECARLO["MonteCarlo"](), HEURISTIC["choose"], *[RANDOM["choose"]] * 5][:players]
        assert 1 in match(load_game(name, **rules), bots, board, time_ms).result().places


@pytest.mark.parametrize("players", range(3, 8))
@pytest.mark.parametrize("rules", [{}, {"must_trump": False}, {"hand_sizes": [6]}], ids=str)
def test_montecarlo_samples_only_hands_that_fit_what_it_has_seen(players, rules):
    """A sample fits if the deal so far, played again from those hands, is legal and looks the same."""
    game = load_game("oh-well", **rules)
    state = game.deal(players, "voids")
    size = len(state.view(0)["hand"])
    moves = list(islice(turns(state), players * (size - 1)))
    seat, player = state.to_move, MONTECARLO["OhWellPlayer"](game.rules, players)
    for event in state.seen_by(seat):
        player.observe(event)
    assert any(player.voids)

    deal, plays = state.events[0], [event for event in state.events if event["type"] == "play"]
    samples = list(islice(player.sample_hands(state.view(seat), Random(1)), 20))
    for hands in samples:
        assert hands[seat] == state.view(seat)["hand"]
        dealt = [hand + [play["card"] for play in plays if play["seat"] == n] for n, hand in enumerate(hands)]
        dealt = dealt[deal["dealer"] + 1 :] + dealt[: deal["dealer"] + 1]
        dealt[-1].sort(key=lambda card: card == deal["trump_card"])
        following = deal["trump_card"] if "hand_sizes" in rules else ""
        again = game.start(players, Stacked([" ".join(hand) for hand in dealt], following))
        assert again.view(0)["trump_card"] == deal["trump_card"]
        assert len({card for hand in dealt for card in hand}.union([deal["trump_card"]])) == (
            players * size + bool(following)
        )
        play(again, " ".join(moves))


def test_montecarlo_makes_a_fixed_number_of_play_outs_unless_its_clock_is_short():
    game = load_game("oh-well", hand_sizes=[3])

    def note(time_ms):
        state = game.deal(3)
        return Seat(MONTECARLO["MonteCarlo"](), game, state, state.to_move, time_ms).reply()[1]

    assert note(None) == note(60_000)
    assert note(None).endswith("over 75 samples")  # each tried with four bids
    assert int(note(100).split()[-2]) <= 37


def test_montecarlo_bids_a_sure_hand_exactly():
    game = load_game("oh-well", hand_sizes=[3])
    state = game.start(3, Stacked(["AS KS QS", "2H 3H 4H", "2D 3D 4D"], "2S"))
    assert Seat(MONTECARLO["MonteCarlo"](), game, state, 0).reply()[0] == "3"


@pytest.mark.parametrize("options", [["--rule", "hand_sizes=4,2"], ["--game", "smartmatch"]], ids=str)
def test_as_processes_they_never_forfeit(options):
    bots = ["sample:random", "sample:heuristic", "sample:montecarlo"]
    done = referee("run", "--bots", *bots, *options, "--matches", 1, "--strict", "--format", "json")
    assert [sum(row["forfeits"].values()) for row in json.loads(done.stdout)["standings"]] == [0, 0, 0]
