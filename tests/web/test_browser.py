"""The pages in headless Chromium: from disk, and from a league that is playing."""

import dataclasses
import json
from pathlib import Path

import pytest
from playwright.sync_api import expect

from referee.games import Game, State
from referee.games.oh_well import OhWell
from referee.games.oh_well.state import OhWellState
from referee.games.registry import BUILT_IN
from referee.store.reader import Store
from referee.text import printable
from referee.tools.debug import seat_bytes
from referee.web.names import short_names
from tests.league.leagues import GOOD, bot, new_league, zipped
from tests.web.sites import HOSTILE, TOO_WIDE, first_match, from_disk, serving, stored_run

OVERLAPS = """() => {
  const parts = [...document.querySelectorAll(".felt :is(#caption, .plate, .hand, .tag, .spot, .pile)")];
  const felt = document.querySelector(".felt").getBoundingClientRect();
  const boxes = parts.map((part) => part.getBoundingClientRect());
  const meet = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1
    && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 1;
  const outside = (box) => box.width && (box.left < felt.left || box.right > felt.right);
  const isBad = (box, at) => outside(box) || boxes.slice(0, at).some((earlier) => meet(earlier, box));
  return parts.filter((_, at) => isBad(boxes[at], at)).map((part) => part.className);
}"""


class HiddenOwnHand(OhWell):
    """Hides what the viewer does not expect: a seat sees the others' cards, and not its own."""

    name = "hidden-own-hand"

    class Match(OhWellState):
        def scene(self, seat=None):
            scene = super().scene()
            if seat is not None:
                own = scene.seats[seat]
                scene.seats[seat] = dataclasses.replace(own, hand=[None] * len(own.hand), tags=["me"])
            return scene

    def start(self, players, luck):
        return self.Match(self, players, luck)


class Undrawn(OhWell):
    name = "undrawn"
    describe, score_sheet, running_sheet = Game.describe, Game.score_sheet, Game.running_sheet

    class Match(OhWellState):
        scene, closing_scene = State.scene, State.closing_scene

    def start(self, players, luck):
        return self.Match(self, players, luck)


@pytest.fixture(autouse=True)
def more_games(monkeypatch):
    for game in (HiddenOwnHand, Undrawn):
        monkeypatch.setitem(BUILT_IN, game.name, game)


def as_the_viewer_has_it(scene):
    data = dataclasses.asdict(scene)
    for seat in data["seats"]:
        seat["figures"] = [list(figure) for figure in seat["figures"].items()]
    return data


@pytest.mark.parametrize(
    ("game", "rules"),
    [
        ("oh-well", {"hand_sizes": "3,2"}),
        ("smartmatch", {"end": "first"}),
        (HiddenOwnHand.name, {"hand_sizes": 2}),
    ],
)
@pytest.mark.slow
def test_every_frame_from_every_seat_is_what_the_game_draws_and_says(page, game, rules):
    folder = stored_run("run", game, **rules)
    replay, names = first_match(folder)
    names, state, expected, told = list(map(short_names(frozenset(names)).get, names)), replay.state, [], 0

    def note_frame():
        nonlocal told
        for seat in (None, 0, 1, 2):
            events = state.events[told:] if seat is None else state.seen_by(seat, told)
            lines = [line for event in events for line in replay.game.describe(event, names)]
            rows = [dataclasses.asdict(row) for row in replay.game.score_sheet(state.events, 3).rows]
            expected.append([as_the_viewer_has_it(state.scene(seat)), lines, rows])
        told = len(state.events)

    for _ in replay.steps():
        note_frame()
    note_frame()
    page.goto(from_disk(folder))
    shown = page.evaluate(
        """JSON.stringify(frames.byMove.flatMap((at) => [null, 0, 1, 2].map((seat) => [
          frames.scene(at, seat),
          [...(frames.closings.has(at - 1) ? frames.lines(at - 1, seat) : []), ...frames.lines(at, seat)],
          frames.rows(at),
        ])))"""
    )
    assert json.loads(shown) == expected


def test_a_replay_steps_scrubs_plays_and_links_to_one_move(page):
    folder = stored_run("run", hand_sizes="3,2")
    page.goto(from_disk(folder) + "#move=4&seat=1")
    counter = page.locator("#counter")
    expect(counter).to_have_text("4 / 21")
    expect(page.locator(".bottom .seat")).to_have_attribute("data-seat", "1")
    expect(page.locator(".bottom .back, .top .card:not(.back)")).to_have_count(0)
    expect(page.locator(".spot .card")).to_have_attribute("title", first_match(folder)[0].record.moves[3])
    assert page.locator('[data-seat="0"] .name').get_attribute("title") == printable(HOSTILE)

    for key, move in [("ArrowRight", 5), ("PageDown", 12), ("Shift+ArrowLeft", 3), ("End", 21), ("Home", 0)]:
        page.keyboard.press(key)
        expect(counter).to_have_text(f"{move} / 21")
    page.select_option("#seat", "")
    expect(page.locator(".hand .card:not(.back)")).to_have_count(9)
    page.fill("#scrub", "17")
    page.wait_for_url("**#move=17")
    page.select_option("#speed", "40")
    page.click("#play")
    expect(counter).to_have_text("21 / 21")
    expect(page.locator("#sheet tbody tr")).to_have_count(2)
    expect(page.locator("#race polyline")).to_have_count(3)


def test_a_game_that_does_not_draw_is_shown_by_its_views_and_told_in_words(page):
    page.goto(from_disk(stored_run("run", Undrawn.name, hand_sizes=1)) + "#move=999&seat=nonsense")
    expect(page.locator("#story")).to_contain_text("bot3: bid bid=")
    expect(page.locator(".tag.result")).to_have_count(3)
    expect(page.locator("#sheet")).to_be_hidden()


@pytest.mark.parametrize(
    ("game", "players"),
    [("oh-well", 3), ("oh-well", 4), ("oh-well", 7), ("smartmatch", 5)],
)
def test_nothing_overlaps_on_a_phone_a_tablet_or_a_projector(page, game, players):
    rules = {"hand_sizes": 52 // players} if game == "oh-well" else {"end": "first"}
    page.goto(from_disk(stored_run("run", game, players, **rules)))
    for width, height in [(320, 640), (800, 1100), (1080, 720), (1920, 1080)]:
        page.set_viewport_size({"width": width, "height": height})
        for frame in (2 * players, 9999):
            page.evaluate(f"seeAs(null); jump({frame})")
            assert page.evaluate(OVERLAPS) == [], (width, frame)
            assert not page.evaluate(TOO_WIDE)


def test_no_page_is_wider_than_a_phone(page):
    root = from_disk(stored_run("run", players=7, hand_sizes=1), "index").removesuffix("index.html")
    page.set_viewport_size({"width": 320, "height": 740})
    for place in ("index", "head-to-head", "matches", "bots/1", "bots/2", "write-a-bot", "docs/protocol"):
        page.goto(f"{root}{place}.html")
        assert not page.evaluate(TOO_WIDE), place


@pytest.mark.slow
def test_an_uploaded_zip_enters_the_table_and_its_replay_ends_on_the_stored_score(page):
    league = new_league("ab", matches_per_bot=2)
    token = league.invite(["ann"])["ann"]
    source = bot("os.write(2, b'<img src=x>'); play(lambda turn: move(turn, note='<b>why</b>'))")
    Path("mine.zip").write_bytes(zipped({"mine/bot.py": source}))
    Path("broken/.git").mkdir(parents=True)
    Path("broken/.git/big").write_bytes(bytes(league.limits.upload_bytes))
    Path("broken/bot.py").write_bytes(b"oops <b>(\n" + GOOD)

    with serving(league.folder) as client:
        spectator = page.context.new_page()
        spectator.goto(str(client.base_url))
        expect(spectator.locator("tbody .bot .name")).to_have_text(["a", "b"])

        page.bring_to_front()  # a tab behind another cannot choose a folder
        page.goto(f"{client.base_url}team")
        for typed, outcome in [("wrong", "text=no such token"), (token, "#upload")]:
            page.fill("#token", typed)
            page.keyboard.press("Enter")
            expect(page.locator(outcome)).to_be_visible()
        page.set_input_files("#file", "mine.zip")
        expect(page.locator(".status")).to_have_text(["In play"])
        page.set_input_files("#folder", "broken")
        expect(page.locator(".status")).to_have_text(["Failed", "In play"])
        expect(page.locator(".checks .fail pre")).to_contain_text("oops <b>(")

        spectator.bring_to_front()
        row = spectator.locator(".standings tbody tr", has_text="ann")  # with no reload
        expect(row.locator("circle")).to_have_count(1)
        spectator.close()

        page.click("text=Matches")
        page.click("text='Match 1'")
        replay, names = first_match(league.folder)
        record, seat = replay.record, names.index("ann")
        expect(page.locator("#private pre")).to_have_text(["<img src=x>"])
        for mover in record.movers:
            expect(page.locator("#asides .note", has_text="<b>why</b>")).to_have_count(int(mover == seat))
            page.keyboard.press("ArrowRight")
        expect(page.locator("#sheet tbody tr:last-child b")).to_have_text(list(map(str, record.scores)))
        for number, score in enumerate(record.scores):
            expect(page.locator(f'[data-seat="{number}"] .figures')).to_contain_text(f"score {score}")

        with page.expect_download() as download, Store(league.folder) as store:
            page.click("text=Download what it was sent")
            sent = seat_bytes(store.settings, record, seat)
        assert download.value.path().read_bytes() == sent


def test_the_table_can_be_read_at_every_width(page):
    names = [f"The Rather Long Name of Team Number {number}" for number in range(7)]
    root = from_disk(stored_run("run", players=7, matches=12, names=names, hand_sizes=1), "index")
    page.goto(root)
    cramped = """() => [...document.querySelectorAll(".standings tbody :is(.name, .plot)")]
      .some((part) => part.getBoundingClientRect().width < 130)"""
    for width in range(320, 1921, 16):
        page.set_viewport_size({"width": width, "height": 768})
        assert not page.evaluate(cramped) and not page.evaluate(TOO_WIDE), width
