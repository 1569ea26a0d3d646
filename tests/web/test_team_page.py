"""My team and signing out, in headless Chromium, and the site behind nginx."""

import contextlib
import datetime
import io
import re
import shutil
import socket
import subprocess
import zipfile
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect

from referee.league.entries import now
from referee.tools.check import Step
from tests.league.leagues import bot, enter, new_league, play_at_random, write
from tests.support import unavailable, wait_until
from tests.web.sites import SECRET_LOG, serving_folder, serving_here

NGINX = """daemon off; master_process off; pid nginx.pid; events {}
http {
    access_log off;
    client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp; uwsgi_temp_path tmp;
    scgi_temp_path tmp;
    server {
        listen 127.0.0.1:%d;
        location /spring/ {
            proxy_pass %s;
            proxy_set_header X-Forwarded-For $remote_addr;
        }
    }
}"""


@pytest.fixture
def league():
    league = new_league("abc")
    play_at_random(league, 1)
    return league


def sign_in(page, address, token, remember=False):
    page.goto(f"{address}team")
    page.set_checked("#remember", remember)
    page.fill("#token", token)
    page.keyboard.press("Enter")
    expect(page.locator("#entries")).to_contain_text("In play")


@pytest.mark.slow
@pytest.mark.parametrize("remember", [False, True])
def test_signing_out_holds_in_every_tab_at_once_and_after_a_reload(page, league, remember):
    token = league.invite(["a"])["a"]
    with serving_folder(league.folder) as address:
        replay, away = page.context.new_page(), page.context.new_page()
        for tab in (replay, away):
            sign_in(tab, address, token)
        sign_in(page, address, token, remember)
        replay.goto(f"{address}matches/1")
        expect(replay.locator("#private")).to_contain_text(SECRET_LOG)
        away.goto("about:blank")  # so it hears nothing of the sign-out

        page.click("#sign-out")
        expect(replay.locator("#signed-out")).to_be_visible()
        assert "private" not in replay.text_content("body")
        away.go_back()
        page.reload()
        for tab in (page, away):
            expect(tab.locator("#sign-in")).to_be_visible()
            assert token not in tab.evaluate("JSON.stringify([sessionStorage, localStorage])")
        sign_in(page, address, token)


@pytest.mark.slow
def test_my_team_keeps_up_with_entries_the_connection_and_the_deadline(page, league):
    page.context.new_cdp_session(page).send("Emulation.setTimezoneOverride", {"timezoneId": "Asia/Tokyo"})
    league.close_at(now() + datetime.timedelta(days=1))
    enter(league, "a", bot("play()  # second"))
    with serving_folder(league.folder) as address:
        sign_in(page, address, league.invite(["a"])["a"])
        deadline = page.inner_text("#closing").removeprefix("Entries close ")
        assert "UTC" not in deadline
        page.goto(f"{address}write-a-bot")
        expect(page.locator("dd", has_text=deadline)).to_be_visible()

        page.goto(f"{address}team")
        page.click("summary >> text=Replaced")
        page.context.set_offline(True)
        page.evaluate("refresh()")
        expect(page.locator("#message")).to_contain_text("cannot be reached")
        league.close_at(now() + datetime.timedelta(seconds=2))
        page.context.set_offline(False)
        expect(page.locator("#message")).to_be_hidden()
        expect(page.locator("#upload")).to_be_hidden()

        league.close_at(None)
        late = enter(league, "a", bot("play()  # third"))
        league.close_at(late.received - datetime.timedelta(milliseconds=1))
        page.evaluate("refresh()")
        expect(page.locator(".status")).to_have_text(["Late", "In play", "Replaced"])
        expect(page.locator(".status.passed")).to_have_count(1)
        expect(page.locator(".entry").last).to_have_attribute("open", "")


@contextlib.contextmanager
def behind_nginx(address):
    program = shutil.which("nginx") or shutil.which("/usr/sbin/nginx")
    if program is None:
        unavailable("needs nginx, which is not on PATH")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    Path("nginx.conf").write_text(NGINX % (port, address))
    with subprocess.Popen([program, "-p", Path.cwd(), "-c", "nginx.conf", "-e", "stderr"]) as nginx:
        try:
            wait_until(Path("nginx.pid").exists)
            yield f"http://127.0.0.1:{port}/spring/"
        finally:
            nginx.terminate()


@pytest.mark.slow
def test_the_site_works_behind_nginx_under_a_prefix(page, league):
    failed = []
    page.on("response", lambda response: response.status >= 400 and failed.append(response.url))
    with serving_folder(league.folder) as direct, behind_nginx(direct) as address:
        sign_in(page, address, league.invite(["a"])["a"])
        page.set_input_files("#file", write("new.py", bot("play()  # new")))
        expect(page.locator("#message")).to_contain_text("Received as version 2")
        page.click("text=Write a bot")
        expect(page.locator(".own-address").first).to_have_text(address)
        page.goto(f"{address}matches/")
        page.click("text='Match 1'")
        expect(page.locator("#private")).to_contain_text(SECRET_LOG)
        page.click("nav >> text=Practice")
        play_at_random(league, 1)
        expect(page.locator("#played")).to_have_text("2 matches")
        assert page.url == address
        assert httpx.get(f"{address}api/matches/1/remarks", trust_env=False).status_code == 401
    assert failed == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (413, "proxy.*too large"),
        (504, "did not answer its proxy.*not confirmed"),
        (None, "no answer.*not confirmed"),
    ],
)
def test_what_a_proxy_does_to_an_upload_is_explained_and_outlives_refreshes(page, league, answer, words):
    with serving_folder(league.folder) as address:
        page.clock.install()
        sign_in(page, address, league.invite(["a"])["a"])
        page.route("**/api/entries", lambda route: answer and route.fulfill(status=answer, body="<h1>nginx"))
        with page.expect_request("**/api/entries"):
            page.set_input_files("#file", write("new.py"))
        if answer is None:
            page.clock.fast_forward("03:00")
        message = page.locator("#message")
        expect(message).to_contain_text(re.compile(words))
        page.context.set_offline(True)
        page.evaluate("refresh()")
        expect(message).to_contain_text("cannot be reached")
        page.context.set_offline(False)
        page.evaluate("refresh()")
        expect(message).not_to_contain_text("cannot be reached")
        expect(message).to_contain_text(re.compile(words))
        page.unroute_all(behavior="ignoreErrors")


def test_a_deadlines_refusal_ends_with_an_extension(page, league):
    with serving_folder(league.folder) as address:
        sign_in(page, address, league.invite(["a"])["a"])
        league.close_at(now())
        page.set_input_files("#file", write("new.py"))
        expect(page.locator("#message")).to_contain_text("closed")
        league.extend("a", now() + datetime.timedelta(days=1))
        page.evaluate("refresh()")
        expect(page.locator("#closing")).to_contain_text("your extension")
        expect(page.locator("#message")).to_be_hidden()


def test_a_tab_with_an_old_token_leaves_a_new_one_alone(page, league):
    with serving_folder(league.folder) as address:
        old = page.context.new_page()
        sign_in(old, address, league.invite(["a"])["a"])
        old.route("**/api/team", lambda route: route.abort())  # asleep meanwhile
        sign_in(page, address, token := league.invite(["a"])["a"], remember=True)
        old.unroute_all()
        old.evaluate("refresh()")
        assert token in page.evaluate("JSON.stringify(localStorage)")
        assert old.evaluate("account.token") == token


def test_signing_in_returns_to_the_replay_and_marks_the_teams_row(page, league):
    with serving_folder(league.folder) as address:
        page.goto(f"{address}matches/1#move=3&seat=0")
        page.click("text='Sign in'")
        page.fill("#token", league.invite(["a"])["a"])
        page.keyboard.press("Enter")
        expect(page.locator("#private")).to_contain_text(SECRET_LOG)
        assert page.url == f"{address}matches/1#move=3&seat=0"

        page.goto(address)
        own = page.locator(".standings tr[aria-current]")
        expect(own).to_have_attribute("data-name", "a")
        play_at_random(league, 1)
        expect(page.locator("#played")).to_have_text("2 matches")
        expect(own).to_have_attribute("data-name", "a")

        page.goto(f"{address}team#back=//elsewhere.invalid/matches/1#move=1")
        expect(page.locator("#entries")).to_contain_text("In play")


def test_an_entry_that_fails_under_new_limits_says_so(page, league):
    (passed,) = league.entries_of("a")
    league.set_status(league.receive("a", "bot.py", bot("play()  # second")), "failed")
    with serving_folder(league.folder) as address:
        sign_in(page, address, league.invite(["a"])["a"])
        league.set_status(passed, "failed", [Step(1, "moves in time", "fail", "It took 300 ms.")])
        page.evaluate("refresh()")
        expect(page.get_by_text("has since changed the limits")).to_be_visible()
        expect(page.get_by_text("It took 300 ms.")).to_be_visible()


def test_a_team_sees_its_rating_by_version(page, league):
    """The table has none of these matches, as each has a replaced version in it."""
    play_at_random(league, 11, places=[3, 2, 1])
    enter(league, "a", bot("play()  # second"))
    assert [entry.team for entry in league.in_play()] == ["b", "c", "a"]
    play_at_random(league, 12, places=[3, 2, 1])
    for team in "bc":
        enter(league, team, bot(f"play()  # second of {team}"))
    with serving_folder(league.folder) as address:
        sign_in(page, address, league.invite(["a"])["a"])
        ratings = page.locator(".entry .rating").all_inner_texts()
        second, first = (int(text.split()[1].replace("−", "-")) for text in ratings)
        assert second > first + 400
        page.click("#progress a")
        shown = [str(rating).replace("-", "−") for rating in (first, second)]
        expect(page.locator("#versions .rating b")).to_have_text(shown)
        expect(page.locator("#versions circle")).to_have_count(2)


def test_a_kit_unpacks_to_the_folder_that_the_commands_name(league):
    with serving_here(league) as client:
        kit = zipfile.ZipFile(io.BytesIO(client.get("kits/python.zip").content))
        (folder,) = {name.partition("/")[0] for name in kit.namelist()}
        assert f"referee submit {folder} " in client.get("write-a-bot").text
