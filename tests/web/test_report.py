import os
import zipfile
from pathlib import Path
from urllib.parse import urldefrag

import pytest

from referee.errors import BadInput
from referee.records.match import Forfeit
from referee.store.writer import StoreWriter
from referee.tools.kits import kit_files
from referee.web.report import MANIFEST, write_report
from tests.support import referee
from tests.web.sites import SEED, Page, add_matches, stored_run

SITE = Path("site")


def report(folder, replays=1):
    return write_report(folder, SITE, replays, lambda: None)


def contents():
    return {str(path): path.read_bytes() for path in SITE.rglob("*") if path.is_file()}


def replays():
    return sorted(int(path.stem) for path in SITE.glob("matches/*.html"))


def test_a_capped_report_keeps_forfeits_has_no_dead_link_and_gives_nothing_away():
    folder = stored_run("run", hand_sizes=1)
    with StoreWriter(folder) as store:
        add_matches(store, 1, forfeits=[Forfeit(1, "timeout", 0, "took too long")])
        add_matches(store, 158)
    assert "replays of 3 of 160 matches" in referee("report", folder, "--out", SITE, "--replays", 3).stdout
    assert replays() == [2, 159, 160]
    assert [path.name for path in SITE.glob("matches/page/*")] == ["2.html"]
    assert "lists only the latest" in (SITE / "matches.html").read_text()
    for name, content in contents().items():
        for secret in (SEED, str(folder.parent), "private log", "private note"):
            assert secret.encode() not in content, name
    for path in SITE.rglob("*.html"):
        for link in Page(path.read_text()).addresses:
            target = urldefrag(link).url
            assert not target or target.startswith("https://") or (path.parent / target).is_file(), (
                path,
                link,
            )
    with zipfile.ZipFile(SITE / "kits/rust.zip") as kit:
        files = {os.path.basename(name): kit.read(name) for name in kit.namelist()}
    assert files == kit_files("rust") | {"README.md": files["README.md"]}
    assert b"The game is Oh Well" in files["README.md"]
    assert b"referee check . --game oh-well\nreferee run --game oh-well --bots . s" in files["README.md"]


def test_a_later_report_replaces_the_earlier_one_and_nothing_else():
    folder = stored_run("run", matches=3, hand_sizes=1)
    (SITE / ".git").mkdir(parents=True)
    assert report(folder, None) == 3
    for mine in (SITE / "CNAME", Path("outside")):
        mine.write_text("mine")
    with (SITE / MANIFEST).open("a") as manifest:
        manifest.write(f"../outside\n{Path('outside').absolute()}\n")
    report(folder)
    assert replays() == [3]
    assert (SITE / "CNAME").read_text() == Path("outside").read_text() == "mine"

    (SITE / "matches/2.html").write_text("mine")
    before = contents()
    with pytest.raises(BadInput, match="not from the earlier report"):
        report(folder, 2)
    assert contents() == before


def test_a_folder_that_is_no_report_is_left_alone():
    folder = stored_run("run", hand_sizes=1)
    SITE.mkdir()
    (SITE / "index.html").write_text("mine")
    for out, words in [
        (SITE, "nothing is overwritten"),
        (SITE / "index.html", "is a file"),
        (folder, "neither"),
    ]:
        with pytest.raises(BadInput, match=words):
            write_report(folder, out, 1, lambda: None)
    assert contents() == {"site/index.html": b"mine"}


def test_a_report_that_fails_leaves_the_earlier_one_whole():
    folder = stored_run("run", hand_sizes=1)
    report(folder)
    before = contents()
    with StoreWriter(folder) as store:
        add_matches(store, 1, moves=["no move"] * 6)
    with pytest.raises(BadInput, match="Match 2 does not replay"):
        report(folder)
    assert contents() == before


def test_a_run_with_no_matches_has_a_report():
    assert report(stored_run("run", matches=0)) == 0
    assert "0 matches" in (SITE / "index.html").read_text()
