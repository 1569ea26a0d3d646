"""What one visitor sends costs that visitor's connection, and nothing else."""

import contextlib
import socket

import h2.config
import h2.connection
import pytest
import trio
from hypothesis import given, seed, settings
from hypothesis import strategies as st
from starlette.requests import Request

from referee.league.entries import LeagueLimits, Refusal
from referee.web import bodies
from referee.web.responses import accepts_gzip
from tests.web.sites import serving, stored_run

UPGRADE = b"GET / HTTP/1.1\r\nHost: x\r\nConnection: Upgrade\r\nUpgrade: h2c\r\nHTTP2-Settings: %s\r\n\r\n"


def http2(path, method=b"GET"):
    connection = h2.connection.H2Connection(h2.config.H2Configuration(validate_outbound_headers=False))
    connection.initiate_connection()
    headers = [(b":method", method), (b":scheme", b"http"), (b":authority", b"x"), (b":path", path)]
    connection.send_headers(1, headers, end_stream=True)
    return connection.data_to_send()


def test_a_connection_that_fails_leaves_the_server_and_other_connections_alone():
    requests = [
        *(UPGRADE % value for value in (b"x", b"\xff", b"AAMAAABkAAQCAAAAAAIAAAAA")),
        *(http2("/bots/zoë".encode()), http2(b"/", "GËT".encode()), http2(b"/")[:30] + b"\xff" * 99),
        b"GET /\xff HTTP/1.1\r\nHost: x\r\n\r\n",
        b"GET / HTTP/1.1\r\nHost: x\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n",
        b"\x16\x03\x01 a TLS hello",
    ]
    with serving(stored_run("run", hand_sizes=1)) as client:  # which must end with no traceback
        for request in requests:
            with socket.create_connection(("127.0.0.1", client.base_url.port), timeout=30) as visitor:
                visitor.sendall(request)
                with contextlib.suppress(ConnectionError):
                    visitor.recv(1000)
            assert client.get("").status_code == 200, request
        assert "content-encoding" not in client.get("", headers={"Accept-Encoding": "gzip;q=0"}).headers


@pytest.mark.parametrize(
    ("expected", "headers"),
    [
        (True, ["gzip", "br, GZip ; q=0.5", "*", "x-gzip", "identity;q=0.1,gzip;q=1.0"]),
        (False, ["", "gzip;q=0", "gzip; Q=0.000, *", "*;q=0", "notgzip", "gzip;q=x", "gzip;q=0.1, identity"]),
    ],
)
def test_gzip_is_sent_only_to_those_who_accept_it(expected, headers):
    assert [header for header in headers if accepts_gzip(header) != expected] == []


LIMITS = LeagueLimits(upload_bytes=2000, files=4)
FORM = "multipart/form-data; boundary=B"
NAMES = st.sampled_from([b"bot.py", b"a/b.py", b"../x", b"/x", b"a\\b", b"a/", b"\xff/\x00", b"", b'";x="'])
HEADERS = st.sampled_from(
    [
        b"",
        b"Content-Type: text/plain; charset=none\r\n",
        *(b"Content-Transfer-Encoding: %s\r\n" % name for name in (b"base64", b"quoted-printable", b"\xff")),
        b"Content-Disposition: form-data\r\n",
        b"Content-Disposition: form-data; name=file; filename*=none''%ff; filename*0=x\r\n",
    ]
)


def form(parts):
    part = b'--B\r\nContent-Disposition: form-data; name="file"; filename="%s"\r\n%s\r\n%s\r\n'
    return b"".join(part % fields for fields in parts) + b"--B--\r\n"


@seed(12)
@settings(max_examples=400, deadline=None, database=None)
@given(
    st.lists(st.tuples(NAMES | st.binary(max_size=9), HEADERS, st.binary(max_size=40)), max_size=6),
    st.lists(st.tuples(st.integers(0, 600), st.integers(0, 9), st.binary(max_size=9)), max_size=2),
    st.just(FORM) | st.text(st.characters(max_codepoint=255), max_size=9).map(FORM[:-1].__add__),
)
def test_a_damaged_form_gives_an_upload_of_bounded_size_or_a_refusal(parts, damage, content_type):
    body = form(parts)
    for at, cut, inserted in damage:
        body = body[:at] + inserted + body[at + cut :]
    try:
        upload = bodies.unwrap_form(content_type, body, LIMITS)
    except Refusal as refusal:
        assert refusal.http_status in (400, 413)
    else:
        assert len(upload.data) <= 2 * len(body) + 200


@seed(12)
@settings(max_examples=100, deadline=None, database=None)
@given(st.lists(st.binary(min_size=1, max_size=9).map(lambda chunk: chunk * 150), max_size=20), st.booleans())
def test_a_body_is_read_whole_or_refused_at_the_first_chunk_over_the_limit(chunks, is_form):
    sent = []

    async def receive():
        sent.append(chunks[len(sent)] if len(sent) < len(chunks) else b"")
        return {"type": "http.request", "body": sent[-1], "more_body": bool(sent[-1])}

    request = Request({"type": "http", "headers": [(b"content-type", FORM.encode())] * is_form}, receive)
    most = LIMITS.upload_bytes + is_form * bodies.PART_OVERHEAD_BYTES * (LIMITS.files + bodies.SPARE_PARTS)
    try:
        assert trio.run(bodies.read_body, request, LIMITS) == b"".join(chunks)
        assert sum(map(len, chunks)) <= most
    except Refusal:
        assert sum(map(len, sent[:-1])) <= most < sum(map(len, sent))
