"""What differs between browsers, in Firefox: the back/forward cache, keys on a button, and layout."""

import pytest

from tests.league.leagues import new_league, play_at_random
from tests.support import wait_until
from tests.web.firefox import launched
from tests.web.sites import SECRET_LOG, TOO_WIDE, from_disk, serving_here, stored_run

pytestmark = pytest.mark.slow
ENTER, RIGHT = "\ue007", "\ue014"


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    with launched(tmp_path_factory.mktemp("profile")) as firefox:
        yield firefox


def test_back_shows_nothing_private_after_signing_out(firefox):
    league = new_league("abc")
    play_at_random(league, 1)
    with serving_here(league) as client:
        firefox.goto(f"{client.base_url}team")
        # Not with `click`, which adds an unload listener, and so keeps the page out of the cache.
        firefox.evaluate("document.querySelector('#token').focus()")
        firefox.press(league.invite(["a"])["a"] + ENTER)
        wait_until(lambda: "Download source" in firefox.text())
        firefox.goto(f"{client.base_url}matches/1")
        wait_until(lambda: SECRET_LOG in firefox.text())
        firefox.evaluate("document.body.dataset.kept = 'yes'")
        firefox.goto(f"{client.base_url}team")
        firefox.click("#sign-out")

        firefox.call("Back")
        assert firefox.evaluate("document.body.dataset.kept") == "yes", "the page came from the cache"
        assert "Sign in to see" in firefox.text()
        assert "private" not in firefox.evaluate("document.body.textContent")
        firefox.call("Back")
        assert "Your team's token" in firefox.text()
        assert "Download source" not in firefox.text()


def test_space_after_a_click_plays_and_does_not_press_the_button_again(firefox):
    firefox.goto(from_disk(stored_run("run", hand_sizes="9,9")))
    firefox.click("#last")
    firefox.click("#first")
    firefox.press(RIGHT * 3 + " ")
    assert firefox.evaluate("document.querySelector('#play').ariaLabel") == "Pause (space)"
    firefox.press(" ")
    assert firefox.evaluate("document.querySelector('#play').ariaLabel") == "Play (space)"
    assert int(firefox.text("#counter").split()[0]) >= 3


def test_the_pages_fit_a_narrow_window(firefox):
    root = from_disk(stored_run("run", players=5, hand_sizes=9), "index").removesuffix("index.html")
    firefox.call("SetWindowRect", width=500, height=800)  # Firefox allows no less
    for place in ("index", "head-to-head", "bots/2", "matches/1"):
        firefox.goto(f"{root}{place}.html")
        assert not firefox.evaluate(TOO_WIDE), place
    assert firefox.evaluate("document.querySelectorAll('.hand .card').length") == 45
