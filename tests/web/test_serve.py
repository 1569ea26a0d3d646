import json
import signal
import socket
from urllib.parse import urldefrag, urljoin

import pytest
import trio

from referee.records.match import Forfeit
from referee.store.reader import Store
from referee.store.writer import StoreWriter
from referee.text import printable
from referee.tools.debug import seat_bytes
from referee.web.responses import PageCache
from tests.processes import Background
from tests.support import referee, wait_until
from tests.web.sites import HOSTILE, SECRET_LOG, SECRET_NOTE, SEED, Page, add_matches, serving, stored_run


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = stored_run(tmp_path_factory.mktemp("host") / "run", matches=51, hand_sizes=1)
    traceback = f'File "{folder.parent}/bot.py", line 1\n\x1b[31m'
    forfeit = Forfeit(0, "protocol", 0, f'wrote text to stdout ("{folder}/x {HOSTILE}")')
    with StoreWriter(folder) as store:
        add_matches(store, 1, logs=[traceback, "", ""], forfeits=[forfeit])
    return folder


@pytest.fixture(scope="module")
def client(run):
    with serving(run) as client:
        yield client


def test_every_link_leads_somewhere_and_no_page_gives_anything_away(client, run):
    root = str(client.base_url)
    pages, waiting, anchors = {}, [root], set()
    while waiting:
        address = waiting.pop()
        if address in pages:
            continue
        response = client.get(address)
        assert response.status_code == 200, address
        assert "default-src 'none'" in response.headers["content-security-policy"]
        for secret in (SEED, str(run.parent), "private log", "private note"):
            assert secret not in response.text, address
        is_page = response.headers["content-type"].startswith("text/html")
        page = pages[address] = Page(response.text if is_page else "")
        assert not page.attributes & {"onerror", "style"}
        assert "\u202e" not in page.text
        for link in page.addresses:
            target, anchor = urldefrag(urljoin(address, link))
            if target.startswith(root):
                assert not link.startswith("/"), "an absolute link breaks under a proxy's prefix"
                waiting.append(target)
                anchors |= {(target, anchor)} if anchor and "=" not in anchor else set()
    assert [(target, anchor) for target, anchor in anchors if anchor not in pages[target].anchors] == []
    reached = {address.removeprefix(root) for address in pages}
    assert {"matches/1", "bots/1/page/2", "docs/protocol", "docs/oh-well", "kits/go.zip"} <= reached
    assert printable(HOSTILE) in pages[root].text
    assert 'Broken protocol. It wrote text to stdout ("…/x </script>' in pages[f"{root}bots/1"].text


@pytest.mark.parametrize("format", ["json", "csv"])
def test_the_table_as_data_is_what_the_command_prints(client, run, format):
    assert client.get(f"table.{format}").text == referee("table", run, "--format", format).stdout


def test_pages_of_matches_hold_each_match_once(client):
    for place in ("matches", "bots/2"):
        links = [
            link for path in (place, f"{place}/page/2") for link in Page(client.get(path).text).addresses
        ]
        numbers = [link.rpartition("/")[2] for link in links if "matches/" in link and "/page/" not in link]
        assert numbers == [str(number) for number in range(52, 0, -1)]
        assert client.get(f"{place}/page/1", follow_redirects=True).url.path == f"/{place}"


@pytest.mark.parametrize(
    "path",
    [
        *("matches/0", "matches/53", f"matches/{'9' * 5000}", "matches/page/3", "bots/4", "bots/1/page/0"),
        *("static/..%2fpages.py", "docs/..%2fREADME", "kits/cobol.zip", "run.sqlite", "team", "a/b/%00<c>"),
    ],
    ids=lambda path: path[:24],
)
def test_what_is_not_there_is_a_404_that_names_no_path(client, run, path):
    response = client.get(path)
    assert response.status_code == 404
    assert "There is no" in response.text
    assert str(run) not in response.text


def test_a_plain_run_takes_no_entries(client):
    response = client.post("api/entries?filename=bot.py", content=b"x")
    assert (response.status_code, "not a league" in response.json()["error"]) == (404, True)


def test_an_unchanged_page_is_not_sent_again(client):
    assert client.get("", headers={"If-None-Match": client.get("").headers["etag"]}).status_code == 304
    assert "<h1>Table" in client.get("", headers={"Accept-Encoding": "identity"}).text


def test_the_author_at_this_machine_sees_remarks_and_input(client, run):
    with Store(run) as store:
        record, settings = store.match(1), store.settings
    seats = client.get("api/matches/1/remarks").json()["seats"]
    assert [seat["stderr"] for seat in seats] == [SECRET_LOG] * 3
    assert seats[record.movers[0]]["notes"] == [{"at": 0, "note": SECRET_NOTE}]
    assert client.get("api/matches/1/seats/2/input").content == seat_bytes(settings, record, 2)
    assert client.get("api/matches/52/remarks").json()["seats"][0]["stderr"] == (
        'File "…/bot.py", line 1\n\\x1b[31m'
    )


def require_no_remarks(client, **options):
    assert client.get("api/matches/1/remarks", **options).json() == {"schema": 1, "seats": []}
    assert client.get("api/matches/1/seats/0/input", **options).status_code == 403


@pytest.mark.parametrize("headers", [{"Host": "cards.example"}, {"X-Forwarded-For": "192.0.2.1"}])
def test_a_reader_who_came_another_way_sees_no_remarks(client, headers):
    require_no_remarks(client, headers=headers)


def test_public_hides_remarks_and_the_table_follows_the_store():
    folder = stored_run("run", hand_sizes=1)
    with serving(folder, "--public") as client, StoreWriter(folder) as store:
        require_no_remarks(client)
        add_matches(store, 2)
        add_matches(store, 1, moves=["no move"] * 6)
        wait_until(lambda: client.get("table.json").json()["matches"] == 4)
        assert "4 matches" in client.get("").text
        broken = client.get("matches/4")
        assert (broken.status_code, "does not replay" in broken.text) == (409, True)
        assert client.get("matches/3").status_code == 200


def test_a_final_shows_no_remarks_to_anyone():
    with serving(stored_run("final", version=1, hand_sizes=1)) as client:
        require_no_remarks(client)


def test_ctrl_c_stops_it_though_a_reader_has_stalled(run):
    with Background("serve", run, "--port", 0) as server, socket.socket() as reader:
        port = int(server.process.stdout.readline().strip("/\n").rpartition(":")[2])
        reader.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        reader.connect(("127.0.0.1", port))
        reader.sendall(b"GET /docs/protocol HTTP/1.1\r\nHost: localhost\r\n\r\n" * 500)
        assert reader.recv(12) == b"HTTP/1.1 200"
        server.process.send_signal(signal.SIGINT)
        server.finish(status=130, seconds=25)


def test_a_port_in_use_is_named(client, run):
    assert "is in use" in referee("serve", run, "--port", client.base_url.port, status=2).stderr


def test_the_cache_makes_a_page_once_for_a_crowd_and_stays_bounded():
    made = []

    async def read():
        cache = PageCache(most_bytes=2500)

        async def get(key):
            await cache.get(key, lambda: made.append(key) or json.dumps(key) * 1000)

        async with trio.open_nursery() as nursery:
            for _ in range(20):
                nursery.start_soon(get, 1)
        for key in (2, 1, 3, 1, 2):
            await get(key)
        return cache.size

    assert trio.run(read) <= 2500
    assert made == [1, 2, 3, 2]
