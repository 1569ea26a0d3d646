"""What the team's page sends of a folder, in headless Chromium."""

import io
import zipfile

import pytest
from playwright.sync_api import expect

from tests.league.leagues import GOOD, new_league
from tests.sources.making import write
from tests.web.sites import serving


@pytest.mark.slow
def test_the_page_leaves_out_what_the_server_would_and_names_the_largest_files(page):
    league = new_league(upload_bytes=100_000)
    token, big = league.invite(["ann"])["ann"], bytes(200_000)
    kept = {"bot.py": GOOD, "bot.toml": 'exclude = ["*.raw"]', "training/results/weights.json": "1"}
    write("mine", {**kept, "venv/pyvenv.cfg": big, "target/CACHEDIR.TAG": big, "a.raw": big})
    write("large", {"bot.py": GOOD, "data/book": big})
    with serving(league.folder) as client:
        page.goto(f"{client.base_url}team")
        page.fill("#token", token)
        page.keyboard.press("Enter")
        expect(page.locator("#upload")).to_be_visible(timeout=90_000)
        page.set_input_files("#folder", "large")
        expect(page.locator("#message")).to_contain_text("Largest: large/data/book (196 KiB)")
        page.set_input_files("#folder", "mine")
        expect(page.locator("#message")).to_contain_text("Received", timeout=90_000)
    [entry] = league.entries_of("ann")
    sent = zipfile.ZipFile(io.BytesIO(league.upload_path(entry).read_bytes()))
    assert sent.namelist() == [f"mine/{name}" for name in kept]
