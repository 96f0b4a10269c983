"""A real browser, for the pages that afakit writes."""

import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

NAMES = ("chromium", "chromium-browser", "google-chrome")
PHONE = {"width": 320, "height": 640}


@pytest.fixture(scope="module")
def browser():
    found = next(filter(None, map(shutil.which, [os.environ.get("CHROMIUM", ""), *NAMES])), None)
    if found is None:
        # In CI a skip would hide that the pages go untested.
        end = pytest.fail if os.environ.get("CI") else pytest.skip
        end("needs Chromium: put it on the PATH, or name it in CHROMIUM")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=found, args=["--disable-quic"])


@pytest.fixture
def visit(browser):
    """Opens a file on an offline phone. An error, a dialog or a request fails the test."""
    context = browser.new_context(viewport=PHONE, offline=True)
    trouble = []

    def open_file(path):
        page = context.new_page()
        page.on("pageerror", trouble.append)
        page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda message: trouble.append(message.text))
        page.on("request", lambda sent: sent.url == path.as_uri() or trouble.append(sent.url))
        page.goto(path.as_uri())
        return page

    yield open_file
    context.close()
    assert not trouble
