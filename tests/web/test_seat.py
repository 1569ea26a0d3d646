"""`referee play --web`: what the page is sent, who may move, and whole matches in a browser."""

import contextlib
import itertools
import json
import random
import re
from pathlib import Path

import httpx
import pytest
import trio
from playwright.sync_api import expect

from referee.games import load_game
from referee.records.entrant import Entrant
from referee.web.seat import BrowserPerson
from tests.games import high_card
from tests.games.test_registry import install
from tests.processes import PLAIN, Background
from tests.support import referee
from tests.web.sites import SEED, TOO_WIDE

CARD = re.compile(r"\b(?:[2-9TJQKA][CDHS]|(?:red|yellow|green|blue)-\d+|dragon-[a-z]+)\b")
ONE_DEAL = ["--bots", PLAIN, PLAIN, "--rule", "hand_sizes=5"]
WAITING = "#turn.yours, #choices a"


@contextlib.contextmanager
def playing(*flags, seed=SEED):
    """The address of a real `referee play --web`, which must stop cleanly afterwards."""
    with Background("play", "--web", "--seed", seed, *flags) as command:
        address = command.process.stdout.readline().strip()
        assert re.fullmatch(r"http://127\.0\.0\.1:\d+/", address), command.process.stderr.read()
        yield address
        command.process.terminate()
        command.finish(status=130)
        command.require_all_gone()


def all_that_is_sent(game, state, seat, choose):
    """The server's answer in each position, while `state` is in that position."""
    person = BrowserPerson(game, [Entrant(1, "bot", "file", "", "", "")] * (state.players - 1), seat)
    person.state = state
    trio.run(person.begin, {})
    while True:
        yield person.news()
        if state.to_move is None:
            return
        state.apply(choose(state.legal()))
        person.see_move()


@pytest.mark.parametrize(
    ("name", "rules"), [("oh-well", {"hand_sizes": "7,3"}), ("hearts", {"target": 1}), ("smartmatch", {})]
)
@pytest.mark.parametrize("seat", [0, 2])
def test_the_page_is_sent_no_card_that_a_bot_in_that_seat_would_not_be(name, rules, seat):
    game = load_game(name, **rules)
    state, known, withheld = game.deal(4, SEED), set(), set()
    for news in itertools.islice(all_that_is_sent(game, state, seat, random.Random(1).choice), 120):
        known |= set(CARD.findall(json.dumps([state.seen_by(seat), state.view(seat)])))
        sent = set(CARD.findall(json.dumps(news)))
        assert set(CARD.findall(str(state.view(seat)["hand"]))) <= sent <= known
        withheld |= set(CARD.findall(json.dumps(state.events))) - known
    assert len(withheld) > 10


def test_the_others_cards_change_nothing_that_the_page_is_sent():
    def sent(cards):
        game = high_card.HighCard({"top": 10})
        luck = type("Luck", (), {"shuffled": lambda *_: cards})()
        answers = all_that_is_sent(game, game.start(3, luck), 1, min)
        return [json.dumps(news | {"id": "", "version": ""}) for news in answers]

    assert sent([1, 5, 9]) == sent([8, 5, 2]) != sent([1, 6, 9])


def test_a_port_is_refused_without_web():
    assert "Add --web" in referee("play", "--port", 0, status=2).stderr


def next_turn(client):
    news = client.get("/api/table").json()
    while not (news["turn"] or "outcome" in news):
        news = client.get("/api/table", params={"after": news["version"]}).json()
    return news


def test_only_our_page_can_move_and_the_replay_waits_for_the_end():
    with playing(*ONE_DEAL) as address, httpx.Client(base_url=address, trust_env=False, timeout=60) as client:
        news = next_turn(client)
        move = {"version": news["version"], "move": "0"}
        for headers in [{"origin": "http://127.0.0.1:1"}, {"origin": "null"}, {"host": "example.org"}]:
            assert client.post("/api/move", params=move, headers=headers).status_code == 403
            assert client.get("/api/table", headers=headers).status_code == 403
        assert client.get("/api/move", params=move).status_code == 405
        assert client.post("/api/move", params={"move": "0"}).status_code == 409
        refused = client.post("/api/move", params=move | {"move": "9"})
        assert refused.json()["error"] == "You bid 9 but a bid is a number from 0 to 5."
        for place in ["/matches/1", "/table.json", "/api/matches/1/remarks", "/api/matches/1/seats/1/input"]:
            assert client.get(place).status_code == 404
        front = client.get("/")
        assert "frame-ancestors 'none'" in front.headers["content-security-policy"]
        assert SEED not in front.text + json.dumps(news)
        assert next_turn(client) == news

        while news["turn"]:
            move = {"version": news["version"], "move": news["turn"]["moves"][0][0]}
            assert client.post("/api/move", params=move).status_code == 200
            assert client.post("/api/move", params=move).status_code == 409
            news = next_turn(client)
        for place in ["/matches/1", "/matches", "/bots/1", "/bots/2", "/head-to-head", "/write-a-bot"]:
            assert client.get(place).status_code == 200
        assert client.get("/matches/1", headers={"host": "example.org"}).status_code == 403
        taken = referee("play", "--web", "--port", client.base_url.port, status=2)
        assert "is in use" in taken.stderr


def sit(page, address, pace="instant"):
    page.goto(address)
    page.select_option("#pace", label=pace)
    page.wait_for_selector(WAITING)


def hand(page):
    return page.locator(".bottom .card").evaluate_all("cards => cards.map(card => card.title)")


def play_out(page, move):
    while page.wait_for_selector(WAITING) and not page.locator("#choices a").count():
        assert not page.evaluate(TOO_WIDE)
        move()


def click_something(page):
    page.locator(
        "#choices button" if page.locator(".chosen").count() else ".legal, #choices button"
    ).first.click()


def test_a_match_by_mouse_with_a_refusal_a_reload_and_the_replay(page):
    with playing(*ONE_DEAL, "--seat", 1, seed=1) as address:
        sit(page, address)
        assert hand(page) == load_game("oh-well", hand_sizes="5").deal(3, 1).view(1)["hand"]
        assert page.locator(".card.back").count() == 10
        named = (
            """moves => moves.map(move => cardOf(move, ["red-5", "red-50", "QS"].map(card => ({card}))))"""
        )
        moves = {"red-50!": "red-50", "red-5:blue": "red-5", "drop QS": "QS", "red-500": None}
        assert page.evaluate(named, list(moves)) == list(moves.values())
        page.get_by_role("button", name="Rules").click()
        expect(page.locator("#rules li")).to_have_text(load_game("oh-well", hand_sizes="5").how_to_play())
        page.keyboard.press("Escape")
        page.get_by_role("button", name="2", exact=True).click()
        while page.wait_for_selector(".legal") and not page.locator(".illegal").count():
            click_something(page)
        held, wrong = hand(page), page.locator(".illegal").first
        wrong.click(force=True)
        expect(page.locator("#advice")).to_contain_text(f"You played {wrong.get_attribute('title')} but")
        table = page.inner_text("#felt")
        page.reload()
        page.wait_for_selector(".legal")
        assert (hand(page), page.inner_text("#felt")) == (held, table)
        page.locator(".legal").first.dblclick(delay=150)
        page.wait_for_selector(WAITING)
        assert len(hand(page)) == len(held) - 1
        play_out(page, lambda: click_something(page))
        expect(page.locator("#prompt")).to_have_text(re.compile("You (win|take|share)"))
        expect(page.locator("#sheet tbody td").nth(1)).to_contain_text("/2")
        page.get_by_role("link", name="Watch the replay").click()
        expect(page.locator(".hand .card:not(.back)")).to_have_count(15)


@pytest.mark.slow
def test_hearts_by_keyboard_alone(page):
    with playing("--game", "hearts", "--rule", "target=1") as address:
        sit(page, address, "quick")
        held = hand(page)
        page.locator("#pace").blur()
        page.keyboard.press("ArrowRight")
        for to_go in (3, 2, 1):
            expect(page.locator("#advice")).to_contain_text(f"{to_go} to go")
            page.keyboard.press("Enter")
        expect(page.locator(".card.new")).to_have_count(3)
        assert set(held) - set(hand(page)) == set(held[:3])
        page.wait_for_selector(WAITING)
        page.eval_on_selector("#pace", "pace => pace.value = 0")
        play_out(page, lambda: page.keyboard.press("Space"))
        page.keyboard.press("Enter")
        expect(page.locator("h1")).to_have_text("Match 1")


@pytest.mark.slow
def test_smartmatch_on_a_phone_with_a_colour_a_call_and_a_catch(browser):
    Path("quiet.py").write_text(
        "from referee.bot import run\n"
        "run(lambda turn: next(move for move in turn.legal if not move.endswith('!')))\n"
    )
    phone = {"viewport": {"width": 360, "height": 640}, "has_touch": True, "is_mobile": True}
    flags = ["--game", "smartmatch", "--bots", "quiet.py", "quiet.py"]
    with playing(*flags, seed=23) as address, browser.new_context(**phone) as context:
        page, pressed = context.new_page(), []

        def tap():
            if page.locator(".legal").count() and not page.locator(".chosen").count():
                return page.locator(".legal").first.tap()
            expect(page.locator("#turn")).to_be_in_viewport(ratio=0.95)
            pressed.append(page.locator("#choices button").first.inner_text())
            page.locator("#choices button").first.tap()

        sit(page, address)
        play_out(page, tap)
        assert {"red", "call “last card”", "catch"} <= set(pressed)


@pytest.mark.slow
def test_an_outside_game_is_drawn_in_the_general_way(page, tmp_path, monkeypatch):
    install(tmp_path, "high-card", Path(high_card.__file__).read_text(), {"high-card": "high_card:HighCard"})
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    with playing("--game", "high-card", "--bots", "sample:random") as address:
        sit(page, address)
        own = high_card.HighCard({"top": 10}).deal(2, SEED).cards[0]
        expect(page.locator("#caption")).to_contain_text(f"card: {own}")
        page.locator("#pace").blur()
        page.keyboard.type("2\n")
        expect(page.locator("#story")).to_contain_text("human: stake stake=2")
        expect(page.locator(".tag.result")).to_have_count(2)


@pytest.mark.slow
def test_a_forfeit_is_explained_at_the_end_and_an_old_tab_follows_a_new_match(page):
    Path("wrong.py").write_text("from referee.bot import run\nrun(lambda turn: '<b>no</b>')\n")
    with playing("--bots", "wrong.py", PLAIN, "--rule", "hand_sizes=2") as address:
        sit(page, address)

        def move():
            assert "<b>no" not in page.request.get(f"{address}api/table").text()
            click_something(page)

        play_out(page, move)
        expect(page.locator("#advice")).to_contain_text('wrong forfeits: illegal move. It bid "<b>no</b>"')
    expect(page.locator("#prompt")).to_have_text("No connection.")
    with playing(*ONE_DEAL, "--port", httpx.URL(address).port):
        expect(page.locator(".bottom .card")).to_have_count(5)
