"""Real servers on loopback, with the real encoder, and a real browser to call them."""

import shutil

import pytest
from playwright.sync_api import sync_playwright
from tiny_encoders import tiny_clip
from web_helpers import CONCEPTS, draw_shapes, draw_tiles, teaching

from whytree import ConceptFlowClassifier

ONE_FOLD = {"share": 0.34, "enough": 1}


@pytest.fixture(scope="session")
def shapes(tmp_path_factory):
    """Six classes of drawings with a test split, and `concepts.txt` beside them."""
    folder = tmp_path_factory.mktemp("web")
    (folder / "concepts.txt").write_text("\n".join(CONCEPTS), "utf-8")
    return draw_shapes(folder / "shapes")


@pytest.fixture(scope="session")
def first_model(shapes):
    """Fitted by the app, so that the drawings are encoded once, with their patches."""
    concepts = [str(shapes.parent / "concepts.txt")]
    with teaching(shapes, shapes.parent / "first.whytree", concepts=concepts, holdout=ONE_FOLD):
        pass
    return shapes.parent / "first.whytree"


@pytest.fixture(scope="session")
def tiles(tmp_path_factory):
    """Small defects, and settings whose encoder has no words for them but shows them in patches."""
    folder = tmp_path_factory.mktemp("tiles")
    (folder / "words.txt").write_text("smooth\nrough\n")
    tiny_clip(folder / "encoder")
    settings = {"encoder": {"backbone": str(folder / "encoder")}, "normal": "good"}
    settings["holdout"] = ONE_FOLD
    return draw_tiles(folder / "tiles"), settings | {"concepts": [str(folder / "words.txt")]}


@pytest.fixture(scope="session")
def light_model(shapes, tmp_path_factory):
    """With an encoder that loads at once, for tests that start servers of their own."""
    folder = tmp_path_factory.mktemp("light")
    probe = ConceptFlowClassifier(method="probe", backbone=tiny_clip(folder / "encoder"))
    probe.fit(shapes / "test").save(folder / "<i>m")
    return folder / "<i>m"


@pytest.fixture
def model_file(first_model, tmp_path):
    """A copy for one test to teach."""
    return shutil.copy(first_model, tmp_path / "m.whytree")


@pytest.fixture(scope="module")  # Playwright keeps an event loop running, which others must not see
def browser():
    chromium = shutil.which("chromium")
    if chromium is None:
        pytest.skip("needs chromium on PATH")
    offline = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=offline)


@pytest.fixture
def visit(browser):
    """Open a server's page. A script error, or a request to anywhere else, fails the test."""
    contexts, trouble = [], []

    def note(message):
        # Some tests ask for a refusal, and a page outlives its server.
        if not any(words in message.text for words in ("Failed to load resource", "not answering")):
            trouble.append(message.text)

    def open_page(client, view="", **options):
        contexts.append(browser.new_context(**options))
        page = contexts[-1].new_page()
        page.on("console", note)
        page.on("pageerror", lambda error: trouble.append(error.stack))
        own = (client.base, "data:")
        page.on("request", lambda r: r.url.startswith(own) or trouble.append(r.url))
        page.goto(f"{client.address}#{view}" if view else client.address)
        page.wait_for_selector("body[data-ready]", timeout=120_000)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert trouble == []
