"""Real Chromium for tests of pages. Import `browser` and `open_page` into a test module, and mark it `system`.

FLOCKEAR_FIREFOX names a Firefox to use instead. Playwright 1.58 drives Debian's Firefox 153, and 1.66 does not.
"""

import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

DESKTOP, PHONE = {"width": 1200, "height": 900}, {"width": 360, "height": 740}
PROGRAMS = ("chromium", "chromium-browser", "google-chrome")


# Playwright keeps an event loop running, which would break asyncio tests if it outlived the module.
@pytest.fixture(scope="module")
def browser():
    firefox = os.environ.get("FLOCKEAR_FIREFOX")
    program = firefox or next(filter(None, map(shutil.which, PROGRAMS)), None)
    assert program, f"none of {', '.join(PROGRAMS)} is on PATH; install Chromium"
    with sync_playwright() as playwright:
        kind, channel = (playwright.firefox, "moz-firefox") if firefox else (playwright.chromium, None)
        with kind.launch(executable_path=program, channel=channel) as launched:
            yield launched


@pytest.fixture
def open_page(browser):
    """Opens a URL in a fresh profile. The page's `requested` lists what it fetched; a script error fails the test."""
    contexts, errors = [], []

    def open_url(url, viewport=DESKTOP, **context_options):
        contexts.append(browser.new_context(viewport=viewport, **context_options))
        page = contexts[-1].new_page()
        page.requested = []
        page.on("request", lambda request: page.requested.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(url)
        return page

    yield open_url
    for context in contexts:
        context.close()
    assert not errors


def scrolls_sideways(page):
    return page.evaluate("document.documentElement.scrollWidth > document.documentElement.clientWidth")
