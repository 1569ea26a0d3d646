import shutil

import pytest

from tests.support import unavailable


@pytest.fixture(scope="module")
def browser():
    """Not for the whole session: while Playwright is open, it has an asyncio loop in this thread."""
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=90_000)

    program = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if program is None:
        unavailable("needs chromium, which is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu"])


@pytest.fixture
def page(browser):
    """Any script error, dialog, breach of the content policy or outside request fails the test."""
    troubles = []

    def on_request(request):
        if not request.url.startswith(("file://", "http://127.0.0.1:", "blob:")):
            troubles.append(request.url)

    with browser.new_context(reduced_motion="reduce") as context:
        context.set_default_timeout(90_000)
        page = context.new_page()
        page.on("request", on_request)
        page.on("pageerror", lambda error: troubles.append(error))
        page.on("dialog", lambda dialog: (troubles.append(dialog.message), dialog.stop()))
        page.on("console", lambda line: "Security Policy" in line.text and troubles.append(line.text))
        yield page
    assert troubles == []
