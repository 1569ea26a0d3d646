import contextlib
import errno
import hashlib
import io
import json
import socket
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path
from unittest import mock

import pytest

from referee.league.entries import now
from referee.store.reader import Store
from referee.web import league_api
from tests.league.leagues import GOOD, bot, command, enter, new_league, zipped
from tests.web.sites import Page, bearer, serving_here

LIMIT = 100_000


def as_json(entry):
    return json.loads(json.dumps(asdict(entry.receipt())))


@pytest.fixture
def league():
    return new_league(upload_bytes=LIMIT, files=5, uploads_per_hour=30)


@pytest.fixture
def tokens(league):
    return league.invite(["ann", "bob"])


@pytest.fixture
def client(league, tokens):
    with serving_here(league, tokens["ann"]) as client:
        yield client


def upload(client, content=GOOD, filename="bot.py", **options):
    return client.post("api/entries", params={"filename": filename}, content=content, **options)


def refusal(response):
    assert response.json().keys() == {"schema", "error"}
    return response.status_code, response.json()["error"]


@contextlib.contextmanager
def begun(client, token, framing):
    """An upload's head alone, and the stream of its answer."""
    with socket.create_connection(("127.0.0.1", client.base_url.port), 60) as connection:
        head = f"POST /api/entries?filename=a.py HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {token}\r\n"
        connection.sendall(f"{head}{framing}\r\n\r\n".encode())
        with connection.makefile("rb") as answer:
            yield connection, answer


def test_an_uploader_is_told_of_a_full_disk(client, league, monkeypatch):
    monkeypatch.setattr(
        "referee.system.files.flush", mock.Mock(side_effect=OSError(errno.ENOSPC, "No space"))
    )
    status, words = refusal(upload(client))
    assert status == 507 and "disk may be full" in words and league.entries() == []


def test_a_team_is_sent_its_own_grade_alone(client, league):
    league.publish_grades({"ann": {"status": "late"}, "bob": {"status": "no entry"}}, Path("grades"))
    assert client.get("api/team").json()["grade"] == {"status": "late"}


def test_an_upload_gets_a_receipt_that_its_team_alone_can_follow(client, league, tokens):
    response = upload(client, filename="../my bot.py")
    (entry,) = league.entries_of("ann")
    assert (response.status_code, response.json()) == (202, as_json(entry))
    assert (entry.filename, entry.sha256) == ("my_bot.py", hashlib.sha256(GOOD).hexdigest())
    assert client.get("api/" + response.headers["location"]).json() == as_json(entry)
    assert client.get(f"api/entries/{entry.id}/source").content == GOOD
    listed = as_json(entry) | {"rating": None, "fails_new_limits": False}
    assert client.get("api/team").json()["entries"] == [listed]
    for path in (f"api/entries/{entry.id}", f"api/entries/{entry.id}/source"):
        assert refusal(client.get(path, headers=bearer(tokens["bob"])))[0] == 404
        assert refusal(client.get(f"{path}?token={tokens['ann']}", headers={"Authorization": ""}))[0] == 401
    assert client.get("api/team", headers=bearer(tokens["bob"])).json()["entries"] == []


def test_a_form_takes_a_file_or_a_folder(client):
    assert client.post("api/entries", files={"file": ("bot.py", GOOD)}).json()["size"] == len(GOOD)
    folder = {"mine/bot.py": GOOD, "mine/данные/empty.txt": b""}
    entry = client.post("api/entries", files=[("file", item) for item in folder.items()]).json()
    archive = zipfile.ZipFile(io.BytesIO(client.get(f"api/entries/{entry['id']}/source").content))
    assert entry["filename"] == "mine.zip"
    assert {name: archive.read(name) for name in archive.namelist()} == folder


def test_each_bad_upload_is_refused_in_words_and_leaves_nothing(client, league):
    def form(*names, field="file"):
        return client.post("api/entries", files=[(field, (name, b"x")) for name in names])

    def raw_form(body, boundary="; boundary=b"):
        return upload(client, body, headers={"Content-Type": f"multipart/form-data{boundary}"})

    part = b'--b\r\nContent-Disposition: form-data; name="file"; filename="a.py"\r\n\r\npass'
    for response, status, words in [
        (upload(client, headers=bearer("0" * 32)), 401, "no such token"),
        (upload(client, b"x" * 50 * LIMIT), 413, "limit of 0.1 MiB"),
        (upload(client, iter([b"x" * LIMIT] * 50)), 413, "limit of 0.1 MiB"),
        (upload(client, b""), 400, "is empty"),
        (upload(client, b"PK", "bot.zip"), 400, "not a whole zip"),
        (upload(client, zipped({"../bot.py": "x"}), "bot.zip"), 400, "outside"),
        (client.post("api/entries", content=GOOD), 400, "?filename="),
        (client.post("api/entries", files={"file": ("a.py", b"x" * (LIMIT + 1))}), 413, "limit of"),
        (form(*"abcdef"), 413, "5 files"),
        (form("a.py", "a.py"), 400, "two files"),
        (form("mine/../../a.py"), 400, "outside"),
        (form("a.py", field="other"), 400, "no file"),
        (raw_form(part), 400, "multipart"),
        (raw_form(b"rubbish--"), 400, "multipart"),
        (raw_form(part + b"\r\n--b--\r\n", boundary=""), 400, "multipart"),
    ]:
        assert refusal(response)[0] == status, response.text
        assert words in refusal(response)[1]
    assert list((league.folder / "uploads").iterdir()) == []
    assert upload(client, b"x" * LIMIT).status_code == 202


def test_refusals_come_before_the_body_or_in_the_midst_of_it(client, league, tokens):
    for token, size, status in [("wrong", 10, b"401"), (tokens["ann"], LIMIT + 1, b"413")]:
        with begun(client, token, f"Content-Length: {size}") as (_, answer):
            assert answer.readline().split()[1] == status
    with begun(client, tokens["ann"], "Transfer-Encoding: chunked") as (connection, answer):
        connection.sendall(b"%x\r\n%s\r\n" % (LIMIT + 1, b"x" * (LIMIT + 1)))
        assert answer.readline().split()[1] == b"413"
    league.close_at(now())
    with begun(client, tokens["ann"], "Content-Length: 10") as (_, answer):
        assert answer.readline().split()[1] == b"403"


def test_an_upload_that_stalls_or_breaks_off_is_no_entry(client, league, tokens, monkeypatch):
    with begun(client, tokens["ann"], "Content-Length: 10") as (connection, _):
        connection.sendall(b"half")
    monkeypatch.setattr(league_api, "UPLOAD_SECONDS", 0.2)
    with begun(client, tokens["ann"], "Content-Length: 10") as (connection, answer):
        connection.sendall(b"half")
        assert answer.readline().split()[1] == b"408"
    assert league.entries_of("ann") == []


def test_a_rush_loses_nobody_and_keeps_to_the_rate(client, tokens):
    with ThreadPoolExecutor(16) as pool:
        responses = list(pool.map(lambda _: upload(client), range(32)))
    assert sorted(response.json().get("version", 0) for response in responses) == [0, 0, *range(1, 31)]
    late = upload(client)
    assert (refusal(late)[0], int(late.headers["retry-after"]) > 3000) == (429, True)
    assert upload(client, headers=bearer(tokens["bob"])).status_code == 202


def test_a_team_sees_its_own_seat_alone_and_not_once_removed(client, league, tokens):
    for team in ("ann", "bob", "cat"):
        enter(
            league,
            team,
            bot(f"os.write(2, b'{team} log'); play(lambda turn: move(turn, note='{team} note'))"),
        )
    command("league play league --more 1 --jobs 1")
    with Store(league.folder) as store:
        own = [store.names()[bot] for bot in store.match(1).seats].index("ann")

    (seat,) = client.get("api/matches/1/remarks").json()["seats"]
    assert (seat["seat"], seat["stderr"]) == (own, "ann log")
    assert {note["note"] for note in seat["notes"]} == {"ann note"}
    inputs = [client.get(f"api/matches/1/seats/{seat}/input").status_code for seat in range(4)]
    assert inputs == [200 if seat == own else 403 for seat in range(4)]
    assert client.get("api/matches/1/remarks", headers={"Authorization": ""}).status_code == 401
    replay = client.get("matches/1").text
    assert "ann log" not in replay
    assert "ann note" not in replay
    league.remove("ann")
    assert client.get("api/matches/1/remarks").status_code == 401


def test_an_empty_league_has_pages_that_state_its_limits(client):
    assert "No bots yet" in client.get("").text
    assert "No matches yet" in client.get("matches").text
    assert "No matches yet" in client.get("head-to-head").text
    text = Page(client.get("write-a-bot").text).text
    for words in ("0.1 MiB", "5 files", "30 an hour", "--rule hand_sizes=2", "30 s"):
        assert words in text
