"""The first page of each kind of run, its status and its live updates, in headless Chromium."""

import json
import random
import shutil
import threading
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import expect

from referee.records.match import Forfeit
from referee.records.review import Finding, Patterns, Review
from referee.runs.plain import RunPlan
from referee.store.folders import FolderInUse, locked
from referee.store.reviews import save_review
from referee.store.writer import StoreWriter
from referee.system.locks import file_lock
from referee.text import printable
from referee.web.names import short_names
from tests.league.leagues import bot, command, enter, new_league, write
from tests.league.test_grade import BASELINES, GRADE, TablesInThisProcess, bidder, league_of
from tests.support import referee
from tests.web.sites import (
    SECRET_LOG,
    TOO_WIDE,
    add_matches,
    from_disk,
    random_match,
    serving_folder,
    stored_run,
)

CLASS = [f"cs101-2025-section-{section}-team-{team:02}" for section in "abc" for team in range(1, 11)]
SHORT_MATCHES = ("--rule", "hand_sizes=1", "--table-size", 3, "--seed", 1, "--move-time", "30s", "--jobs", 1)
CUT_OFF = """[...document.querySelectorAll(".name, #sheet th")].filter((name) => name.checkVisibility()
  && name.scrollWidth > name.clientWidth + 1).map((name) => name.textContent)"""
LABELS_COLLIDE = """[...document.querySelectorAll("thead text")].map((label) => label.getBoundingClientRect())
  .filter((box) => box.width).some((box, at, boxes) => at && box.left < boxes[at - 1].right + 2)"""


@pytest.fixture
def no_processes(monkeypatch):
    monkeypatch.setattr("referee.runs.driver.LocalExecutor", TablesInThisProcess)
    for style in ("rash", "timid", "sharp", "illegal"):
        write(f"{style}.py", bidder(style))


def fits_a_phone(page):
    page.set_viewport_size({"width": 320, "height": 640})
    return not page.evaluate(TOO_WIDE)


def test_a_comparison_leads_with_its_verdict_and_links_to_its_worst_deals(page, no_processes):
    line = ("compare", "illegal.py", "sharp.py", "--field", "timid.py", *SHORT_MATCHES, "--out", "run")
    data = json.loads(referee(*line, "--format", "json").stdout)
    page.goto(from_disk(Path("run"), "index"))  # with one replay, which is that of the worst deal
    expect(page.locator("section").first).to_contain_text(f"{data['low']:+} to {data['high']:+}")
    expect(page.locator("#verdict h2")).to_have_text("illegal is worse")
    expect(page.locator("#status")).to_have_text("Finished")
    expect(page.locator("#interval polygon")).to_be_visible()
    assert fits_a_phone(page)
    page.click("#worst a")
    worst = data["worst_boards"][0]
    page.wait_for_url(f"**/{worst['new_match']}.html#move={worst['parted']['at']}&seat={worst['seat']}")


def test_a_comparisons_table_leaves_out_matches_that_were_not_judged(page, no_processes):
    bots = ("new=sharp.py", "old=sharp.py", "--field", "timid.py")
    referee("compare", *bots, *SHORT_MATCHES, "--out", "run")
    with StoreWriter(Path("run")) as store:
        for number in range(1001, 1011):
            store.add(random_match(store.settings, number, (0, 2, 3)))
        store.commit()
    page.goto(from_disk(Path("run"), "index"))
    expect(page.locator("#verdict")).to_contain_text("play identically")
    new, old = (page.inner_text(f"[data-name={name}] .rating") for name in ("new", "old"))
    assert new == old


def test_a_gauntlet_leads_with_its_opponents(page, no_processes):
    line = ("run", "--gauntlet", "sharp.py", "--bots", "rash.py", "timid.py", "illegal.py", "--matches", 18)
    data = json.loads(referee(*line, *SHORT_MATCHES, "--out", "run", "--format", "json").stdout)["gauntlet"]
    page.goto(from_disk(Path("run"), "index"))
    expect(page.locator(".verdict h2")).to_have_text(f"sharp won {data['wins']} of 18 matches")
    expect(page.locator(".bot .name")).to_have_text([row["opponent"] for row in data["opponents"]])
    expect(page.locator("[data-label=ahead]")).to_have_text([str(row["ahead"]) for row in data["opponents"]])
    assert fits_a_phone(page)


@pytest.mark.slow
def test_a_grading_leads_with_the_labels_and_keeps_aliases(page, no_processes):
    league_of("--no-sandbox", **{"the-sharp-team": "sharp", "the-cheats": "illegal"})
    command("league invite league the-absent")
    command("league set league --anonymous")
    teams = json.loads(command(f"{GRADE} {BASELINES} --max-matches 60")[0])["teams"]
    with serving_folder(Path("grades")) as address:
        page.goto(address)
        (absent,) = (team for team in teams if team["status"] == "no entry")
        teams.remove(absent)
        expect(page.locator("#not-graded li")).to_have_text(f"No entry: {absent['alias']}")
        assert "the-absent" not in page.content()
        for team in teams:
            expect(page.locator(f"[data-name='{team['alias']}'] .rating")).to_have_text(
                team["reached"] or "none"
            )
        expect(page.locator("#status")).to_have_text("Finished")
        assert page.request.get(f"{address}matches/1").status == 404
        assert "the-cheats" not in page.content() + page.request.get(f"{address}table.json").text()
        assert page.request.get(f"{address}api/matches/1/remarks").json()["seats"] == []
        assert fits_a_phone(page)
        best = next(team for team in teams if team["reached"])
        page.click(f"[data-name='{best['alias']}'] .name")
        expect(page.locator("#grade h2")).to_have_text(f"Reached {best['reached']}")
        assert "Rank" not in page.inner_text("main")


@pytest.mark.slow
def test_a_tuning_run_leads_with_its_values(page):
    choice = "os.environ['BID'] if turn['view']['phase'] == 'bid' else turn['legal'][0]"
    write("mine.py", bot(f"play(lambda turn: move(turn, move={choice}))"))
    line = ("tune", Path("mine.py").absolute(), "--param", "BID=0:1:1", "--max-matches", 800, "--out", "run")
    data = json.loads(referee(*line, *SHORT_MATCHES, "--format", "json").stdout)
    page.goto(from_disk(Path("run"), "index"))
    expect(page.locator("#variables h2")).to_contain_text(f"BID = {data['best']['BID']}")
    expect(page.locator("#variables circle")).to_have_count(8 * data["rounds"])
    expect(page.locator("#verdict")).to_contain_text(f"{data['confirmation']['matches']} matches")
    expect(page.locator(".verdict pre")).to_have_text("BOT,BID=0")
    assert not any(str(Path.cwd()).encode() in file.read_bytes() for file in Path("run-site").rglob("*.*"))
    assert " bots" not in page.inner_text(".heading") and "Head to head" not in page.inner_text("body")
    assert fits_a_phone(page)


def test_a_reviews_findings_link_to_their_moves(page):
    folder = stored_run("run", matches=3, hand_sizes=3)
    finding = Finding(1, 2, 5, 1, "<b>2C", "3C", 4.5, 4, 5, ["the seat's hand"])
    patterns = Patterns(3, [], None, {})
    save_review(folder, Review("bot3", 3, None, "oh-well", None, 3, patterns, "x", 9, True, [finding]))
    page.goto(from_disk(folder, "index"))
    page.click("a[href$='#review']")
    expect(page.locator("#review")).to_contain_text("it chose <b>2C")
    assert "the seat's hand" not in page.content()
    page.click("#review a")
    page.wait_for_url("**/1.html#move=5&seat=2")


@pytest.mark.slow
def test_a_page_follows_a_run_from_live_to_stopped_to_finished(page):
    folder = stored_run("run", matches=0, hand_sizes=1)
    status, latest = page.locator("#status"), page.locator("#latest .number")
    with StoreWriter(folder) as store:
        store.set_plan(RunPlan(matches=120))

        def play(numbers, **changes):
            for number in numbers:
                record = random_match(store.settings, number, (1, 2, 3))
                record.places = changes.get("places", record.places)
                store.add(record)
            store.commit()

        play(range(101, 121), places=[1, 2, 3])
        with serving_folder(folder) as address:
            with locked(folder):
                page.goto(address)
                expect(status).to_have_text("Live")
                page.fill("#search", "BOT3")
                page.focus("tbody .bot a[href='bots/3']")
                play(range(1, 48), places=[3, 2, 1])
                expect(latest.first).to_have_text("Match 47")
                expect(page.locator(".standings tbody tr:visible .rank")).to_have_text(["1"])
                expect(page.locator("tbody .bot a[href='bots/3']")).to_be_focused()
                page.locator("h1").select_text()
            expect(page.locator("#trouble")).to_have_text("Paused while text is selected")
            expect(status).to_be_hidden()
            page.evaluate("getSelection().removeAllRanges()")
            expect(status).to_have_text("Stopped at 67 of 120")
            assert page.request.get(f"{address}matches/").text().count('class="number"') == 50
            play(range(48, 101))
            expect(status).to_have_text("Finished")
    expect(page.locator("#trouble")).to_have_text("No connection")


@pytest.mark.slow
def test_a_league_says_that_it_waits_for_more_bots(page):
    league = new_league("ab")
    with serving_folder(league.folder) as address:
        page.goto(address)
        expect(page.locator("#status")).to_have_text("Waiting for more bots")
        enter(league, "c")
        expect(page.locator("#status")).to_have_text("Live")


def test_a_writer_waits_for_a_readers_look_but_not_for_a_writer():
    got_it = threading.Event()

    def write_the_run():
        with locked(Path()):
            got_it.set()

    with file_lock(Path(), shared=True):
        (writer := threading.Thread(target=write_the_run)).start()
        assert not got_it.wait(0.1)
    writer.join()
    assert got_it.is_set()
    with locked(Path()), pytest.raises(FolderInUse):
        write_the_run()


def test_bots_that_always_forfeit_get_no_medal_and_timeouts_are_not_hidden(page):
    folder = stored_run("run", matches=0, hand_sizes=1)
    with StoreWriter(folder) as store:
        forfeits = [Forfeit(seat, "timeout", 3, "took too long") for seat in range(3)]
        add_matches(store, 3, forfeits=forfeits, places=[3, 3, 3])
    page.goto(from_disk(folder, "index"))
    expect(page.locator("td.rank")).to_have_text(["–"] * 3)
    expect(page.locator(".medal")).to_have_count(0)
    page.click(".bot >> text=bot3")
    expect(page.locator(".tiles")).to_contain_text("Out of time3 matches")
    expect(page.locator(".tiles")).not_to_contain_text("Slowest move")


@pytest.mark.slow
def test_a_class_can_be_told_apart_and_read_at_every_width(page):
    folder, chance = (
        stored_run("run", players=4, matches=0, names=[*CLASS, "slow"], hand_sizes=1),
        random.Random(1),
    )
    with StoreWriter(folder) as store:
        for number in range(1, 151):
            store.add(random_match(store.settings, number, tuple(chance.sample(range(1, 32), 4))))
        store.commit()
    with serving_folder(folder) as address:
        for width in (320, 1060, 1920):
            page.set_viewport_size({"width": width, "height": 640})
            for place, names in [
                ("matches/1", ".plate .name"),
                ("head-to-head", "tbody .name"),
                ("", ".bot .name"),
            ]:
                page.goto(address + place)
                shown = page.locator(names).all_inner_texts()
                assert len(set(shown)) == len(shown) > 3
                assert (page.evaluate(CUT_OFF), page.evaluate(TOO_WIDE)) == ([], False), (width, place)
            assert not page.evaluate(LABELS_COLLIDE), width
            expect(page.locator(".standings tbody tr:first-child > :visible")).to_have_count(10)
            page.locator("tbody .bot").last.scroll_into_view_if_needed()
            expect(page.locator("#search")).to_be_in_viewport()
        page.goto(f"{address}head-to-head")
        cell = page.locator(".heat td[title]").first
        assert cell.inner_text().isdigit()
        assert cell.get_attribute("title").count("-team-") + cell.get_attribute("title").count("slow") == 2


@given(
    st.frozensets(
        st.lists(st.sampled_from(["team-", "a" * 9, "1", "2", "…", ".5", "\n"]), max_size=9).map("".join)
    )
)
def test_short_names_differ_whenever_the_names_do(names):
    assert len(set(short_names(names).values())) == len(set(map(printable, names)))


@pytest.mark.parametrize("system", ["light", "dark"])
def test_one_click_always_changes_the_theme(page, system):
    page.goto(from_disk(stored_run("run", hand_sizes=1), "index"))
    page.emulate_media(color_scheme="dark" if system == "light" else "light")
    page.click("#theme")
    page.emulate_media(color_scheme=system)  # as at dusk or dawn
    background = "getComputedStyle(document.body).backgroundColor"
    before = page.evaluate(background)
    page.click("#theme")
    assert page.evaluate(background) != before


def test_search_ignores_case_and_accents(page):
    page.goto(from_disk(stored_run("run", names=["Zoë", "Bjørn", "zed"], hand_sizes=1), "index"))
    for typed, found in [("zoe", "Zoë"), ("ZOE\u0308", "Zoë"), ("jor", "Bjørn"), ("zéd", "zed")]:
        page.fill("#search", typed)
        expect(page.locator(".standings tbody .name:visible")).to_have_text([found])


@pytest.mark.slow
@pytest.mark.parametrize("place", ["matches", "bots/3"])
def test_lists_of_matches_follow_a_live_run(page, place):
    folder = stored_run("run", hand_sizes=1)
    with serving_folder(folder) as address, StoreWriter(folder) as store:
        page.goto(address + place)
        add_matches(store, 2)
        expect(page.locator(".matches .number")).to_have_count(3)


@pytest.mark.slow
def test_a_folder_that_is_run_again_shows_nothing_of_the_earlier_run(page):
    folder = stored_run("run", matches=5, names=["ann", "bob", "cy"], hand_sizes=1)
    places = ("", "matches/1", "write-a-bot", "bots/1")
    with serving_folder(folder) as address:
        for place in reversed(places):
            page.goto(address + place)
        stored_run("next", "smartmatch", matches=2, version=1, names=["ann", "bob", "cy"], end="first")
        shutil.rmtree(folder)
        Path("next").rename(folder)
        # It is a final, whose logs are not for this machine's readers, even before the server has looked.
        assert SECRET_LOG not in page.request.get(f"{address}api/matches/1/remarks").text()
        expect(page.locator(".brand")).to_contain_text("SmartMatch")
        expect(page.locator("#latest .number")).to_have_text(["Match 2", "Match 1"])
        assert not any("Oh Well" in page.request.get(address + place).text() for place in places)
        assert page.request.get(f"{address}api/matches/1/remarks").json()["seats"] == []
