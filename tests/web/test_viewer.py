"""What a replay shows and hides, and how it is steered, in headless Chromium."""

import dataclasses
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from referee.records.match import Forfeit
from referee.records.replay import Replay, final_result
from referee.records.review import Finding, Patterns, Review
from referee.store.reviews import save_review
from referee.store.writer import StoreWriter
from tests.league.leagues import bot, write
from tests.support import referee, wait_until
from tests.web.sites import add_matches, first_match, from_disk, random_match, serving_folder, stored_run

NOTE = "a long note " * 16


@pytest.fixture(scope="module")
def forfeited(tmp_path_factory):
    """The address of a match with one note, at move 20, and its forfeit, at move 7."""
    folder = stored_run(tmp_path_factory.mktemp("host") / "run", matches=0, hand_sizes="9,9")
    with StoreWriter(folder) as store:
        record = random_match(store.settings, 1, (1, 2, 3))
        seat = record.movers[7]
        at = next(at for at in range(20, 24) if record.movers[at] != seat)
        record.forfeits = [Forfeit(seat, "illegal", 7, "played 2C, which it does not hold (holds 3D TD)")]
        record.micros = [None if at >= 7 and mover == seat else 50 for at, mover in enumerate(record.movers)]
        record.scores, record.places = final_result(Replay(store.settings, record).finish(), [seat])
        record.logs = [f"stderr of seat {seat}" for seat in range(3)]
        record.notes = {7: "surely legal", at: NOTE}
        store.add(record)
        store.commit()
    with serving_folder(folder) as address:
        yield f"{address}matches/1", seat, at


def test_a_finished_deal_is_a_step_of_its_own_and_links_keep_their_meaning(page):
    folder = stored_run("run", hand_sizes="3,2")
    events = first_match(folder)[0].finish().events
    first_deal, score = events[0], next(event for event in events if event["type"] == "score")
    page.goto(from_disk(folder) + "#move=12")
    expect(page.locator("#caption")).to_contain_text("Deal 2 of 2, bidding")
    expect(page.locator(".spot .card")).to_have_count(0)
    page.keyboard.press("ArrowLeft")
    page.wait_for_url("**#move=12&end=1")
    page.reload()
    expect(page.locator("#caption")).to_contain_text("Deal 1 is over")
    expect(page.locator(".spot .card")).to_have_count(3)
    expect(page.locator(".hand .card")).to_have_count(0)
    expect(page.locator(".pile .card")).to_have_attribute("title", first_deal["trump_card"])
    for seat, (bid, tricks) in enumerate(zip(score["bids"], score["tricks"], strict=True)):
        expect(page.locator(f'[data-seat="{seat}"] .figures')).to_contain_text(f"bid {bid}tricks {tricks}")
    assert "Deal 2" not in page.inner_text("#story")


def test_a_seat_sees_no_other_seats_reason_notes_or_stderr(page, forfeited):
    address, seat, _ = forfeited
    other = (seat + 1) % 3
    page.goto(f"{address}#move=7&seat={seat}")
    expect(page.locator("#asides")).to_contain_text("holds 3D TD")
    expect(page.locator("#asides")).to_contain_text("on its illegal move: “surely legal”")
    page.select_option("#seat", str(other))
    expect(page.locator("#private details:visible")).to_have_count(1)
    shown = page.inner_text("body") + page.inner_html("#marks")
    assert "forfeits" in shown
    assert [secret for secret in ("3D TD", "surely legal", f"stderr of seat {seat}") if secret in shown] == []


def test_a_forfeited_seat_ends_with_only_the_score_that_counts(page, forfeited):
    address, seat, _ = forfeited
    page.goto(f"{address}#move=999")
    shown = page.inner_text(f'[data-seat="{seat}"]')
    assert ("3rd, score 0" in shown, shown.count("score")) == (True, 1)
    expect(page.locator("#sheet tbody tr:last-child b").nth(seat)).to_have_text("0")


@pytest.mark.parametrize("width", [320, 1280])
def test_notes_are_marked_and_the_buttons_stay_where_they_are(page, forfeited, width):
    address, _, at = forfeited
    page.set_viewport_size({"width": width, "height": 640})
    page.goto(address)
    expect(page.locator("#story .mark:visible")).to_have_count(3)
    expect(page.locator("#marks a")).to_have_count(3)
    before = page.locator("#forward").bounding_box()
    page.keyboard.type("nn")
    expect(page.locator("#counter")).to_have_text(f"{at} / 60")
    expect(page.locator("#asides .note")).to_contain_text(NOTE.strip())
    assert page.locator("#forward").bounding_box() == before
    controls, felt = (page.locator(part).bounding_box() for part in (".controls", "#felt"))
    assert controls["y"] + controls["height"] <= felt["y"]
    page.click("#marks .bad")
    expect(page.locator("#counter")).to_have_text("7 / 60")


@pytest.mark.slow
def test_keys_work_after_any_click_and_tab_reaches_the_story(page):
    page.goto(from_disk(stored_run("run", hand_sizes="9,9")))
    counter = page.locator("#counter")
    for clicked in ("#forward", "#story a >> nth=0", "#sheet .scroll", "#scrub"):
        page.click(clicked)
        for key in ("Home", "ArrowRight", "ArrowRight"):
            page.keyboard.press(key)
        expect(counter).to_have_text("2 / 60")
    page.click("#back")
    page.keyboard.press("Space")
    expect(page.get_by_role("button", name="Pause")).to_be_visible()
    page.keyboard.press("Space")
    expect(page.get_by_role("button", name="Play")).to_be_visible()

    page.fill("#scrub", "2")
    page.focus("#sheet .scroll")
    page.keyboard.press("Tab")
    page.keyboard.press("ArrowUp")
    expect(counter).to_have_text("1 / 60")
    expect(page.locator("#story .now a")).to_be_focused()


def long_smartmatch(settings):
    """Nobody plays a last card, so it is cut off after 2,000 moves."""
    state = settings.load_game().deal(3, settings.seed, 1)
    moves, movers = [], []
    while (seat := state.to_move) is not None:
        legal = [move for move in state.legal() if not move.endswith("!") and move != "catch"]
        movers.append(seat)
        moves.append(legal[-1] if len(state.view(seat)["hand"]) == 1 else legal[0])
        state.apply(moves[-1])
    played = {"moves": moves, "movers": movers, "micros": [50] * len(moves)}
    return dataclasses.replace(random_match(settings, 1, (1, 2, 3)), **played)


@pytest.mark.slow
def test_smartmatch_shows_missed_calls_named_colours_and_a_sheet_that_keeps_up(page):
    folder = stored_run("run", "smartmatch", matches=0)
    with StoreWriter(folder) as store:
        store.add(record := long_smartmatch(store.settings))
        store.commit()
    assert len(record.moves) == 2000
    wild = next(at for at, move in enumerate(record.moves) if "bag:" in move)
    page.goto(from_disk(folder) + f"#move={wild + 1}")
    expect(page.locator(".pile .named")).to_have_text(record.moves[wild].partition(":")[2])
    page.fill("#scrub", str(record.moves.index("ignore") + 2))
    expect(page.locator("#caption")).not_to_contain_text("catch or ignore")
    expect(page.locator(".tag", has_text="did not call")).to_have_count(1)
    assert page.evaluate(
        """frames.byMove.every((at) => `${frames.rows(at).at(-1).totals}`
        === `${frames.scene(at, null).seats.map((seat) => seat.hand.length)}`)"""
    )


@pytest.mark.slow
def test_a_note_with_an_illegal_move_is_kept_and_a_traceback_names_the_bots_own_file(page):
    write("cheat.py", bot("play(lambda turn: move(turn, move='99', note='bold'))"))
    write("crash/bot.py", bot("play(lambda turn: 1 / 0)"))
    bots = ("--bots", "cheat.py", "crash", "sample:random")
    referee("run", *bots, "--matches", 3, "--jobs", 1, "--move-time", "30s", "--out", "run")
    assert "cheat on its illegal move: bold" in referee("replay", "run", "--match", 1).stdout
    with serving_folder(Path("run")) as address:
        page.goto(f"{address}matches/1")
        expect(page.locator("#story")).to_contain_text("cheat on its illegal move: “bold”")
        expect(page.locator("#private")).to_contain_text('File "bot.py", line')


def test_a_note_has_the_same_move_number_as_in_the_terminal(page, forfeited):
    address, _, at = forfeited
    page.goto(address)
    note = page.locator("#story .note", has_text="a long note")
    expect(note).to_have_attribute("data-move", str(at))
    expect(note).to_have_attribute("href", f"#move={at}")


def test_a_reviews_finding_is_shown_at_its_move_even_if_the_replay_was_seen_before(page):
    folder = stored_run("run", hand_sizes=3)
    seat = first_match(folder)[0].record.movers[5]
    finding = Finding(1, seat, 5, 1, "<b>2C", "3C", 4.5, 4, 5, ["the seat's hand"])
    review = Review(
        "x", seat + 1, None, "oh-well", None, 1, Patterns(1, [], None, {}), "x", 9, True, [finding]
    )
    with serving_folder(folder) as address:
        page.goto(f"{address}matches/1#move=5&seat={seat}")
        save_review(folder, review)
        wait_until(lambda: "3C is better" in page.request.get(f"{address}matches/1").text())
        page.reload()
        expect(page.locator("#asides .finding")).to_contain_text("chose <b>2C, but 3C is better by 4.50")
        page.select_option("#seat", str((seat + 1) % 3))
        expect(page.locator(".finding")).to_have_count(0)


def test_the_address_keeps_up_with_fast_play(page):
    page.goto(from_disk(stored_run("run")))
    page.select_option("#speed", "10")
    page.click("#play")
    page.wait_for_url(re.compile(r"#move=[1-9]"))
    expect(page.get_by_role("button", name="Pause")).to_be_visible()


def test_on_a_phone_marks_take_no_touch_and_a_tap_in_the_story_shows_the_table(browser, forfeited):
    phone = {"viewport": {"width": 360, "height": 640}, "has_touch": True, "is_mobile": True}
    with browser.new_context(**phone) as context:
        page = context.new_page()
        page.goto(forfeited[0])
        expect(page.locator("#marks a")).to_have_count(3)
        assert not page.evaluate(
            """[...byId("marks").children].map((mark) => mark.getBoundingClientRect())
            .some((box) => document.elementFromPoint(box.x + box.width / 2, box.y + 2).matches("a"))"""
        )
        page.evaluate("scrollTo(0, document.body.scrollHeight)")
        expect(page.locator("#felt")).not_to_be_in_viewport()
        page.tap("#story .bad")
        expect(page.locator("#counter")).to_have_text("7 / 60")
        expect(page.locator("#felt")).to_be_in_viewport(ratio=0.9)


@pytest.mark.slow
@pytest.mark.parametrize(("game", "players"), [("oh-well", 7), ("hearts", 4), ("smartmatch", 5)])
def test_the_table_keeps_its_height_for_the_whole_match(page, game, players):
    rules = {"end": "first"} if game == "smartmatch" else {"target": 25}
    page.goto(from_disk(stored_run("run", game, players, **rules)))
    for width, height in [(360, 640), (800, 1100), (1280, 720), (1920, 1080)]:
        page.set_viewport_size({"width": width, "height": height})
        page.reload()
        heights = page.evaluate("frames.slots.map((_, at) => (show(at), byId('felt').offsetHeight))")
        assert len(set(heights)) == 1, (width, set(heights))


def test_a_custom_deck_has_its_own_colours_and_whole_amounts(page):
    write(
        "deck.toml",
        """colors = ["orange", "turquoise", "mahogany"]
amounts = [5, 1000, 25000, 100000, 250000, 999999]
bags = ["orange-5", "turquoise-25000", "mahogany-999999"]
dragons = ["draw", "extra"]""",
    )
    folder = stored_run("run", "smartmatch", 2, deck="deck.toml")
    page.goto(from_disk(folder))
    for width in (360, 1280):
        page.set_viewport_size({"width": width, "height": 720})
        shown = page.evaluate(
            """frames.slots.flatMap((_, at) => (show(at), [...document.querySelectorAll(".other")]
            .map((one) => {
              const box = one.getBoundingClientRect();
              const next = one.nextSibling?.matches(".card") && one.nextSibling.getBoundingClientRect();
              const edge = next?.top === box.top ? next.left : box.right;
              const words = [...one.querySelectorAll("b, .pip")].filter((word) => word.checkVisibility());
              return {
                color: one.title.split("-")[0] || one.textContent,
                paint: getComputedStyle(one).backgroundColor,
                isBadge: one.matches(".named"),
                isCut: words.map((word) => word.getBoundingClientRect())
                  .some((word) => word.left < box.left || word.right > edge + 0.5),
              };
            })))"""
        )
        assert (
            len({(one["color"], one["paint"]) for one in shown}) == len({one["paint"] for one in shown}) == 3
        )
        assert any(one["isBadge"] for one in shown)
        assert not any(one["isCut"] for one in shown), width


def test_a_note_on_every_move_does_not_bury_a_forfeit(page):
    folder = stored_run("run", matches=0, hand_sizes="9,9")
    with StoreWriter(folder) as store:
        forfeit = Forfeit(random_match(store.settings, 1, (1, 2, 3)).movers[50], "crash", 50, "crashed")
        add_matches(store, 1, notes=dict.fromkeys(range(50), "thinking"), forfeits=[forfeit])
    with serving_folder(folder) as address:
        page.goto(f"{address}matches/1")
        expect(page.locator("#marks a")).to_have_count(51)
        expect(page.locator("#story .ahead .mark:visible")).to_have_text([re.compile("forfeits")])
        page.keyboard.press("f")
        expect(page.locator("#asides .bad")).to_be_visible()
        expect(page.locator("#counter")).to_have_text("50 / 60")
