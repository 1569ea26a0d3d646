import contextlib
import gc
import http.server
import io
import json
import os
import select
import socket
import stat
import threading
import zipfile
from pathlib import Path

import pytest
import trio

from referee.cli.main import dispatch
from referee.errors import BadInput, HostFault
from referee.league.checking import check_entry
from referee.league.submitting import pack
from tests.league.leagues import BROKEN, GOOD, command, matches, new_league, table, write, zipped
from tests.processes import Background, stored_matches
from tests.sources.making import need_sandbox
from tests.support import need, wait_until
from tests.web.sites import serving_here


@pytest.fixture(autouse=True)
def past_any_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")


def link_in_a_zip():
    link = zipfile.ZipInfo("bot.py")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    return zipped({link: "../../run.sqlite"})


@pytest.mark.slow
def test_a_folder_is_checked_in_the_sandbox_and_takes_its_teams_place(monkeypatch):
    need_sandbox()
    league = new_league(["ann"], sandbox=True)
    write("mine/bot.py", b"import brain\nbrain.play()")
    write("mine/brain.py", GOOD)
    token = league.invite(["ann"])["ann"]
    monkeypatch.setenv("REFEREE_TOKEN", token)
    printed = command("submit mine --to league")[0]
    assert printed.startswith("Received entry 2: ann, version 2, at ")
    assert "pass  legal play at a table of 3" in printed and "is in play" in printed
    assert table() == {("ann", 2): 0}


def test_a_compilers_error_is_shown_and_the_earlier_entry_stays():
    need("gcc")
    new_league(["ann"])
    write("bot.c", b"int main(void) { return oops; }")
    printed = command("submit bot.c --to league --name ann", status=1)[0]
    assert "FAIL  builds" in printed and "oops" in printed
    assert str(Path.cwd()) not in printed and os.environ["REFEREE_CACHE"] not in printed
    assert table() == {("ann", 1): 0} and not list(Path("league").rglob("bot.c"))


def test_a_team_is_told_how_its_file_names_were_read():
    league = new_league()
    data = zipped({"bot.py": "", "donn_es.txt": ""}).replace(b"donn_es", "données".encode("cp1252"))
    entry = trio.run(check_entry, league, league.receive("ann", "bot.zip", data, may_be_new=True))
    assert "read as données.txt" in entry.steps[0].detail


@pytest.mark.parametrize(
    ("filename", "data", "words"),
    [
        ("bot.zip", link_in_a_zip(), "is a link"),
        ("bot.zip", zipped({"README": "hello"}), "bot.toml"),
        ("bot.zip", zipped({"bot.toml": "run = ["}), "bot.toml"),
        ("notes.txt", b"hello", "cannot tell how to run it"),
    ],
    ids=range(4),
)
def test_an_upload_that_is_no_bot_fails_with_a_reason(filename, data, words):
    league = new_league()
    entry = trio.run(check_entry, league, league.receive("ann", filename, data, may_be_new=True))
    [step] = entry.steps
    assert entry.status == "failed" and words in step.detail and str(Path.cwd()) not in step.detail
    assert not [path for path in Path("league").glob("*/*") if path.is_dir()]


def test_a_folder_is_packed_without_what_is_hidden_or_excluded():
    for name in ("bot.py", "data/book", ".env", ".git/config", "__pycache__/bot.pyc", "games.log"):
        write(f"mine/{name}", GOOD)
    write("mine/bot.toml", b'exclude = ["*.log"]')
    assert zipfile.ZipFile(io.BytesIO(pack("mine").data)).namelist() == ["bot.py", "bot.toml", "data/book"]
    Path("mine/key").symlink_to(Path(write("secret", b"key")).absolute())
    with pytest.raises(BadInput, match="leads out"):
        pack("mine")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["python bot.py", "--to", "league"], "with the command as run"),
        (["bot.py", "--to", "league", "--token", "wrong"], "no such token"),
        (["bot.py", "--to", "league", "--token", ""], "is empty"),
        (["bot.py", "--to", "league", "--name", "a\x1b"], "control character"),
        (["bot.py", "--to", "localhost:1"], "starts with http"),
        (["bot.py", "--to", "http://127.0.0.1:1"], "needs your team's token"),
        (["bot.py", "--to", "http://127.0.0.1:x", "--token", "t"], "not an address"),
    ],
)
def test_bad_input_enters_nothing(arguments, words, monkeypatch):
    monkeypatch.delenv("REFEREE_TOKEN", raising=False)
    league = new_league()
    write("bot.py", GOOD)
    with pytest.raises(BadInput, match=words):
        dispatch(["submit", *arguments])
    assert league.teams() == []


@pytest.mark.parametrize(
    ("status", "body", "kind", "words"),
    [
        (200, b"<html>", BadInput, "not as a league does"),
        (202, b'{"id": "../x"}', BadInput, "not as a league does"),
        (502, 100_000 * b"[", HostFault, "answered 502"),
        (403, b'{"error": "\\u001b[2Jno"}', BadInput, r"\\x1b\[2Jno"),
        (413, b"<h1>413 Request Entity Too Large</h1>", BadInput, "A proxy .* too large"),
        (307, b"", BadInput, "has moved"),
    ],
    ids=range(6),
)
def test_a_server_that_is_no_league_does_no_harm(status, body, kind, words):
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["content-length"]))
            self.send_response(status)
            self.send_header("location", "/elsewhere")
            self.end_headers()
            self.wfile.write(body)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        with pytest.raises(kind, match=words):
            dispatch(["submit", write("bot.py", GOOD), "--to", address, "--token", "t"])


def test_a_server_that_is_down_is_named():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(HostFault, match=f"Cannot reach {address}"):
            dispatch(["submit", write("bot.py", GOOD), "--to", address, "--token", "t"])


@contextlib.contextmanager
def socks_proxy(monkeypatch, port):
    """A SOCKS5 proxy on loopback that takes one connection, and passes it to this port on loopback alone."""

    def relay():
        with listener.accept()[0] as near:
            near.recv(100)
            near.sendall(b"\5\0" if port else b"HTTP/1.1 400 Bad Request\r\n\r\n")
            if not port:
                return
            asked.append(near.recv(300))
            near.sendall(b"\5\0\0\1" + bytes(6))
            with socket.create_connection(("127.0.0.1", port)) as far:
                while data := (ready := select.select([near, far], [], [], 30)[0][0]).recv(65536):
                    (far if ready is near else near).sendall(data)

    asked = []
    with socket.create_server(("127.0.0.1", 0)) as listener:
        use_proxy(monkeypatch, f"socks5://127.0.0.1:{listener.getsockname()[1]}")
        (thread := threading.Thread(target=relay, daemon=True)).start()
        yield asked
        thread.join(30)


def use_proxy(monkeypatch, address):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("ALL_PROXY", address)


def test_an_upload_goes_through_a_socks_proxy(monkeypatch):
    league = new_league()
    token = league.invite(["ann"])["ann"]
    with serving_here(league) as client, socks_proxy(monkeypatch, client.base_url.port) as asked:
        command("submit --no-wait --token", token, "--to", client.base_url, write("bot.py"))
    assert len(asked) == len(league.entries_of("ann")) == 1


@pytest.mark.filterwarnings("ignore::ResourceWarning")  # httpcore leaves a refused proxy's socket open
def test_a_proxy_that_cannot_be_used_is_named_without_its_password(monkeypatch):
    league = new_league()
    with serving_here(league) as client:
        submit = [
            "submit --no-wait --token",
            league.invite(["ann"])["ann"],
            "--to",
            client.base_url,
            write("a.py"),
        ]
        with socks_proxy(monkeypatch, None), pytest.raises(HostFault, match="through the proxy socks5://"):
            command(*submit)
        gc.collect()
        use_proxy(monkeypatch, "socks4://ann:secret@127.0.0.1:1")
        with pytest.raises(BadInput, match=r"the proxy 127.0.0.1:1, .* NO_PROXY"):
            command(*submit)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        assert "Received entry 1" in command(*submit)[0]


@contextlib.contextmanager
def serving():
    with Background("serve", "league", "--port", 0, "--jobs", 1) as server:
        yield server, server.process.stdout.readline().strip()


@pytest.mark.slow
def test_a_killed_server_loses_no_entry_and_no_match(capsys):
    league = new_league("abc", matches_per_bot=1_000_000, upload_bytes=100_000)
    token = league.invite(["d"])["d"]

    def submit(address, content, *flags):
        status = dispatch(["submit", write("bot.py", content), "--to", address, "--token", token, *flags])
        return status, capsys.readouterr().out

    with serving() as (server, address):
        with pytest.raises(BadInput, match="over this league's limit"):
            submit(address, 8_000_000 * b"#")
        wait_until(lambda: stored_matches("league"), 120)
        receipt = json.loads(submit(address, GOOD, "--no-wait", "--format", "json")[1])
        wait_until(lambda: league.entry(receipt["id"]).status != "waiting", 120)
        committed = matches()
        server.process.kill()
        server.require_all_gone(30)
    with serving() as (server, address):
        status, printed = submit(address, BROKEN)
        assert status == 1 and "FAIL  handshake" in printed and "Loading model" in printed
        wait_until(lambda: table().get(("d", 1)), 120)
        server.process.terminate()
        server.process.wait(120)
        server.require_all_gone(30)
    after = matches()
    assert after[: len(committed)] == committed
    assert len({match.board for match in after}) == len(after) == after[-1].number
