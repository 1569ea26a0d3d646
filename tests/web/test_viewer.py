"""What a replay shows and hides, and how it is steered, in headless Chromium."""

import dataclasses
from pathlib import Path

import pytest
from playwright.sync_api import expect

from referee.records.match import Forfeit
from referee.records.replay import Replay, final_result
from referee.store.writer import StoreWriter
from tests.league.leagues import bot, write
from tests.support import referee
from tests.web.sites import first_match, from_disk, random_match, serving_folder, stored_run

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
    expect(page.locator("#counter")).to_have_text(f"{at + 1} / 60")
    expect(page.locator("#asides .note")).to_have_text(NOTE)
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
