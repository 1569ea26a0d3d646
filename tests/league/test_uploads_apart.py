"""What a team sends is read in a process of its own, which is all that it can cost."""

import random
import tarfile
import tomllib
import zipfile
from pathlib import Path

import pytest

from referee.errors import BadInput
from referee.league import uploads
from referee.league.entries import Refusal
from referee.league.submitting import LocalLeague, pack, send
from referee.system import isolation
from tests.league.leagues import GOOD, new_league
from tests.sources.making import names_in, write, write_tar, write_zip


def unpacked(league, path):
    entry = league.receive("ann", path.name, path.read_bytes(), may_be_new=True)
    return names_in(Path("out/bots", uploads.unpack(league, entry, Path("out"))[0]))


@pytest.mark.parametrize(("name", "archive"), [("a.zip", write_zip), ("a.tar.gz", write_tar)])
def test_the_server_parses_no_archive_and_counts_only_what_is_kept(name, archive, monkeypatch):
    files = {
        "bot.py": GOOD,
        "bot.toml": "exclude = 'big'",
        "big": bytes(20_000),
        "venv/pyvenv.cfg": bytes(20_000),
    }
    path, league = archive(name, files), new_league(unpacked_bytes=8192, files=2)
    for module, reader in ((zipfile, "ZipFile"), (tarfile, "TarFile"), (tomllib, "loads")):
        monkeypatch.delattr(module, reader)
    assert unpacked(league, path) == ["bot.py", "bot.toml"]


def test_a_refusal_for_size_names_the_largest_files():
    path = write_tar("a.tgz", {"bot.py": GOOD, "data/weights": bytes(20_000)})
    with pytest.raises(Refusal, match=r"Largest: data/weights \(20 KiB\), bot.py") as refusal:
        unpacked(new_league(unpacked_bytes=8192), path)
    assert refusal.value.http_status == 413


def test_submit_names_the_largest_files_of_what_is_too_large_to_send():
    league = new_league(upload_bytes=5000)
    upload = pack(str(write("mine", {"bot.py": GOOD, "book": random.Random(1).randbytes(9000)})))
    with pytest.raises(BadInput, match=r"over this league's limit.*Largest: book \(9 KiB\)"):
        send(upload, LocalLeague(league.folder, None, None, print))


def test_a_bot_toml_bomb_fails_its_check():
    path = write_zip("a.zip", {"bot.py": GOOD, "bot.toml": "a." * 20_000 + "a=1"})
    with pytest.raises(BadInput, match=r"a\.zip: bot.toml is not valid TOML: a key has too many dots"):
        unpacked(new_league(), path)


@pytest.mark.parametrize(
    ("function", "argument"),
    [(bytearray, 2 << 30), pytest.param(sum, range(1 << 60), marks=pytest.mark.slow)],
)
def test_a_reader_that_runs_away_is_stopped(function, argument, monkeypatch):
    monkeypatch.setattr(isolation, "CPU_SECONDS", 1)
    with pytest.raises(isolation.TooCostly):
        isolation.call_isolated(function, argument)
