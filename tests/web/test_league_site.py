"""A league's site: its final, aliases, and what a student needs to work at home."""

import json
import re
import subprocess
import sys
import sysconfig
from pathlib import Path
from urllib.parse import urljoin

import pytest

from referee.cli.main import dispatch
from referee.errors import BadInput
from referee.league.client import with_scheme
from referee.league.entries import now
from referee.runs import result
from referee.store.reader import Store
from referee.web import live
from referee.web.pages import Site
from tests.games.test_registry import referee, site  # noqa: F401
from tests.league.leagues import bot, command, final_at_random, new_league, play_at_random, write
from tests.support import wait_until
from tests.web.sites import SECRET_LOG, Page, bearer, serving, serving_here

TEAMS = ["login-one", "login-two", "login-three"]


@pytest.fixture(autouse=True)
def quick_and_direct(monkeypatch):
    monkeypatch.setattr(live, "LOOK_EVERY_SECONDS", 0.02)
    monkeypatch.setenv("no_proxy", "*")


@pytest.fixture
def league():
    league = new_league(TEAMS)
    play_at_random(league, 2)
    return league


def crawl(client):
    """Each page and table of results that links lead to, by its path."""
    pages, waiting = {}, ["/"]
    while waiting:
        path = waiting.pop()
        if path not in pages and not path.startswith(("/static", "/kits", "/docs", "/write-a-bot")):
            pages[path] = client.get(path).raise_for_status().text
            waiting += [urljoin(path, link.partition("#")[0]) for link in Page(pages[path]).addresses]
    return pages


def test_a_published_final_is_the_result_and_each_team_gets_its_own_seat(league):
    token = league.invite(["login-two"])["login-two"]
    final_at_random(league)
    with serving_here(league) as client:
        assert "Practice table" in client.get("").text and "medal" not in client.get("").text
        assert client.get("final").status_code == 404
        command("league publish league final")
        with Store(Path("final")) as store:
            seat, seed = store.match(1).seats.index(2), store.settings.seed
        Path("final").rename("moved")
        wait_until(lambda: "result of the final" in client.get("").text)
        pages = crawl(client)
        assert {"/final/bots/2", "/final/matches/3", "/final/head-to-head", "/final/table.csv"} < pages.keys()
        assert "medal" in pages["/final"] and json.loads(pages["/final/table.json"])["matches"] == 3
        assert not any(seed in page or "private log" in page for page in pages.values())

        assert client.get("final/api/matches/1/remarks").status_code == 401
        league.rename("login-two", "renamed")
        client.headers.update(bearer(token))
        (own,) = client.get("final/api/matches/1/remarks").json()["seats"]
        assert (own["seat"], own["stderr"]) == (seat, SECRET_LOG)
        answers = [client.get(f"final/api/matches/1/seats/{at}/input").status_code for at in range(3)]
        assert answers == [200 if at == seat else 403 for at in range(3)]
        assert client.get("api/team").json()["in_final"] == 2 and "renamed" in client.get("final").text
    assert len(list(Path("league").glob("final-*"))) == 1


def test_only_the_leagues_own_finished_final_is_published(league):
    with pytest.raises(BadInput, match="is not a final"):
        league.publish(league.folder)
    final_at_random(league)
    command("league create other --no-sandbox")
    with pytest.raises(BadInput, match="another league"):
        command("league publish other final")


def test_an_anonymous_league_shows_no_name_anywhere_but_each_team_finds_itself(league):
    token = league.invite(["login-one"])["login-one"]
    final_at_random(league, "earlier")
    league.publish(Path("earlier"))
    with serving_here(league) as client:
        assert "login-one" in crawl(client)["/matches/1"]
        command("league set league --anonymous")
        alias = client.get("api/team", headers=bearer(token)).json()["alias"]
        wait_until(lambda: alias in client.get("").text)
        pages = crawl(client)
        assert alias in pages["/bots/1"] and alias in pages["/final/bots/1"]
        assert [path for path, page in pages.items() if "login-" in page] == []
    final_at_random(league)
    command("report league --out site")
    for path in [*Path("site").rglob("*.*"), Path("final/public/run.sqlite")]:
        assert b"login-" not in path.read_bytes()
    assert "Verified 3 matches" in command("verify final/public")[0]
    assert re.search(f'"login-one".*"{alias}"', Path("final/gradebook.csv").read_text())


def test_a_team_sees_its_own_deadline_and_the_organiser_its_refused_upload(league):
    tokens = league.invite(TEAMS)
    league.close_at(now())
    command("league extend league login-one --until 2999-01-01T00:00Z")
    with serving_here(league) as client:
        for team, closed, status in (("login-one", False, 202), ("login-two", True, 403)):
            client.headers.update(bearer(tokens[team]))
            assert client.get("api/team").json()["closed"] is closed
            assert client.post("api/entries?filename=bot.py", content=b"#").status_code == status
    assert "Upload refused: This league closed" in command("league status league login-two")[0]


@pytest.mark.slow
def test_a_check_at_home_has_the_leagues_present_limits(capsys):
    league = new_league()
    write("slow.py", bot("import time\nplay(lambda turn: time.sleep(0.6) or move(turn))"))
    with serving_here(league) as client:
        assert "30 s" in client.get("write-a-bot").text
        command("league set league --move-time 200ms")
        page = Page(client.get("write-a-bot").text).text
        assert "check mybot --like" in page and "--move-time 200ms" in page and "msgpack" in page
        assert "bot.toml" in client.get("docs/bots").text
        as_typed = f"{client.base_url}write-a-bot".removeprefix("http://")
        assert dispatch(["check", "slow.py", "--like", as_typed]) == 1
    assert "FAIL  legal play at a table of 3" in capsys.readouterr().out


@pytest.mark.slow
def test_a_student_installs_this_referee_and_its_plug_in_game_from_the_site(site, monkeypatch):  # noqa: F811
    with (site / "high_card-1.0.dist-info/METADATA").open("a") as metadata:
        metadata.write("\n# Rules of High Card\n\nThe highest card wins.\n")
    referee("league", "create", "league", "--game", "high-card", "--no-sandbox")
    with serving("league") as client:
        assert "The highest card wins" in client.get("docs/high-card").text
        links = [link for link in Page(client.get("write-a-bot").text).addresses if link.endswith(".whl")]
        monkeypatch.delenv("PYTHONPATH")
        pip = [sys.executable, "-m", "pip", "-q", "install", "--no-deps", "--no-index", "--target", "home"]
        subprocess.run([*pip, *(f"{client.base_url}{link}" for link in links)], check=True)
        # With -S, the checkout's own install is out of sight, and only its dependencies are borrowed.
        monkeypatch.setenv("PYTHONPATH", f"{Path('home').absolute()}:{sysconfig.get_path('purelib')}")
        at_home = [sys.executable, "-S", "home/bin/referee"]
        subprocess.run([*at_home, "new", "mine", "--lang", "python"], check=True)
        check = [*at_home, "check", "sample:random", "--like", str(client.base_url)]
        assert "at High Card" in subprocess.run(check, check=True, text=True, stdout=subprocess.PIPE).stdout
    assert len(links) == 2 and Path("home/referee/_bundled/docs/bots.md").is_file()


def test_a_rename_in_the_middle_of_a_refresh_shows_one_name_or_the_other(league, monkeypatch):
    standings_of = result.standings_of

    def renaming_first(*arguments):
        league.rename("login-two", "renamed")
        return standings_of(*arguments)

    monkeypatch.setattr(result, "standings_of", renaming_first)
    taken = live.LiveStandings(Site(league.folder), league).latest.snapshot
    assert {row.entrant.name for row in taken.standings.rows} == set(TEAMS)


def test_a_bug_in_a_refresh_does_not_stop_the_server(league, monkeypatch, caplog):
    with serving_here(league) as client:
        monkeypatch.setattr(live.LiveStandings, "_refresh", lambda self: 1 / 0)
        wait_until(lambda: "ZeroDivisionError" in caplog.text)
        assert "login-one" in client.get("").text


def test_an_address_needs_no_scheme_and_a_folder_is_never_taken_for_one():
    Path("spring.2031").mkdir()
    for host in ("localhost", "lab-7:8000", "[::1]:8000/", "bots.example/spring/team"):
        assert with_scheme(host) == f"http://{host}"
    for other in ("spring", "spring.2031", "results/1.2", "../spring.old", "https://bots.example"):
        assert with_scheme(other) == other
