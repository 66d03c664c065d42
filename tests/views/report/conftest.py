"""A real browser, and reports to open in it."""

import shutil
from pathlib import Path

import pytest
import toy
from playwright.sync_api import sync_playwright

from .models import saved

OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]


@pytest.fixture(scope="package")  # Playwright runs an event loop, which other tests must not see.
def window():
    """One tab for all the tests, as a new one costs more than most of them."""
    chromium = shutil.which("chromium")
    if chromium is None:
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=OFFLINE)
        yield browser.new_page(has_touch=True, permissions=["clipboard-read", "clipboard-write"])


@pytest.fixture
def visit(window):
    """Open a report. Any console message, script error, dialog or request fails the test."""
    trouble, own = [], ["data:", "about:"]
    listeners = {
        "console": lambda message: trouble.append(message.text),
        "pageerror": lambda error: trouble.append(error.stack),
        "dialog": lambda dialog: (trouble.append(dialog.message), dialog.dismiss()),
        "request": lambda one: one.url.startswith(tuple(own)) or trouble.append(one.url),
    }

    def open_report(path, view="", size=(1280, 720)):
        own.append(path.as_uri())
        window.set_viewport_size({"width": size[0], "height": size[1]})
        window.goto("about:blank")  # The same file may have been written anew.
        window.goto(f"{path.as_uri()}#{view}")
        window.wait_for_selector("body[data-ready]")
        return window

    for event, listener in listeners.items():
        window.on(event, listener)
    yield open_report
    for event, listener in listeners.items():
        window.remove_listener(event, listener)
    window.emulate_media(media="null")
    window.evaluate("localStorage.clear()")
    assert trouble == []


@pytest.fixture
def report_of(cli, tmp_path):
    """Write the report of a model on embeddings, each a file or not, and return its path."""

    def write(model, images, name="toy.whytree"):
        model = model if isinstance(model, Path) else saved(model, tmp_path / name)
        images = images if isinstance(images, Path) else toy.written(tmp_path / "x.npz", images)
        write.warnings = cli("report", model, images, "-o", tmp_path / "report.html").err
        return tmp_path / "report.html"

    return write
