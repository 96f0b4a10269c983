"""A real browser, for the pages that afakit writes."""

import os
import shutil

import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

NAMES = ("chromium", "chromium-browser", "google-chrome")
REFUSED = "status of 422"  # what Chromium logs when the service refuses an answer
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
    """Opens a file, or an address, on a phone. An error, a dialog or a stray request fails."""
    context = browser.new_context(viewport=PHONE, has_touch=True)
    trouble = []

    def open_file(path):
        own = path if isinstance(path, str) else path.as_uri()
        context.set_offline(own.startswith("file:"))
        page = context.new_page()
        page.on("pageerror", trouble.append)
        page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda said: REFUSED in said.text or trouble.append(said.text))
        page.on("request", lambda sent: sent.url.startswith(own) or trouble.append(sent.url))
        page.goto(own)
        return page

    yield open_file
    context.close()
    assert not trouble


def settled(page):
    """Waits until the interview shows its next screen."""
    page.evaluate("""async () => {
        for (let tries = 0; byId("interview").ariaBusy !== "false"; tries++) {
            if (tries > 5000) throw new Error("The page stays busy.");
            await new Promise((go) => setTimeout(go, 4));
        }
    }""")
    return page


def question(page):
    """Its wording, or None at the end."""
    return settled(page).evaluate("byId('question').hidden ? null : byId('name').textContent")


def press(page, selector, text=None):
    """By keyboard alone: Tab to a button, and then Enter."""
    is_there = "([s, t]) => [null, document.querySelector(`${s}:focus`)?.textContent].includes(t)"
    is_there += " && document.activeElement.matches(s)"
    for _ in range(20):
        page.keyboard.press("Tab")
        if page.evaluate(is_there, [selector, text]):
            page.keyboard.press("Enter")
            return settled(page)
    raise AssertionError(f"Tab does not reach {selector} {text}")


def answer(page, value):
    """By keyboard alone, from where the page has put the focus."""
    if pd.isna(value):
        return press(settled(page), "#skip")
    if settled(page).is_visible("#choices"):
        return press(page, "#choices button", str(value))
    page.keyboard.press("Control+A")
    page.keyboard.insert_text(str(value))
    page.keyboard.press("Enter")
    return settled(page)


def go_through(page, row):
    """Answers every question from the row, and returns the prediction as it is shown."""
    while (name := question(page)) is not None:
        answer(page, row[name])
        assert not page.inner_text("#mistake")
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    return page.inner_text(":focus #verdict").removeprefix("Prediction: ")
