"""A real browser, and reports to open in it."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

from whytree.data.embeddings import write_embeddings
from whytree.model.file import save_model
from whytree.views.report.page import write_report

OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]


@pytest.fixture(scope="module")  # Playwright keeps an event loop running, which others must not see
def browser():
    chromium = shutil.which("chromium")
    if chromium is None:
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE)


@pytest.fixture
def visit(browser):
    """Open a report. Any console message, script error, dialog or request fails the test."""
    pages, trouble = [], []

    def open_report(path, view="overview", **context):
        page = browser.new_page(**context)
        pages.append(page)
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", lambda error: trouble.append(error.stack))
        page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
        own = (path.as_uri(), "data:")
        page.on("request", lambda r: r.url.startswith(own) or trouble.append(r.url))
        page.goto(f"{path.as_uri()}#{view}")
        page.wait_for_selector("body[data-ready]")
        return page

    yield open_report
    for page in pages:
        page.close()
    assert trouble == []


@pytest.fixture
def report_of(tmp_path):
    """Write the report of a model on embeddings, and return its path."""

    def write(model, images, name="toy.whytree"):
        save_model(model, tmp_path / name)
        write_embeddings(tmp_path / "images.npz", images)
        write_report(tmp_path / name, tmp_path / "images.npz", tmp_path / "report.html")
        return tmp_path / "report.html"

    return write
