"""Take the manual's picture of the teaching app: `python scripts/app_screenshot.py`.

It points at one sign in two of the bundled drawings. The places are model-labelled, so look at the
picture before committing it.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import Page, ViewportSize, expect, sync_playwright

from whytree.cli.demo import SAMPLE

PICTURE = Path(__file__).parents[1] / "docs" / "images" / "app.png"
WINDOW = ViewportSize(width=1280, height=830)
CLASSES, SIGN = ("bird", "car", "flower", "house"), "a bird's foot"
PLACES = {3: (0.36, 0.72), 4: (0.25, 0.77)}
"""By the drawing's place among the birds, in shares of its width and height."""


def point(page: Page) -> None:
    page.get_by_role("button", name="Teach a sign of it").first.click()
    page.keyboard.type(f"{SIGN}\n")
    for number in range(1, max(PLACES) + 1):
        if number > 1:
            page.keyboard.press("PageDown")
        expect(page.locator(".main-picture .remark")).to_contain_text(f"{number} of")
        if number in PLACES:
            box, (x, y) = page.locator(".surface").bounding_box(), PLACES[number]
            assert box is not None
            page.mouse.click(box["x"] + x * box["width"], box["y"] + y * box["height"])
            expect(page.locator(".spot.pointed")).to_be_visible()
    expect(page.locator("#learning")).to_have_text("Model up to date")
    page.get_by_role("button", name="Look again").click()
    page.get_by_role("heading", name=SIGN).click()
    page.wait_for_timeout(2000)  # For the crops.


def main() -> None:
    chromium = shutil.which("chromium")
    if chromium is None:
        raise SystemExit("chromium is not on PATH. Install it and try again.")
    expect.set_options(timeout=300_000)
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        for name in CLASSES:
            shutil.copytree(SAMPLE / "train" / name, Path(folder, "data", name))
        line = [sys.executable, "-m", "whytree", "teach", "data", "-o", "drawings.whytree"]
        with subprocess.Popen(
            [*line, "--no-browser"], cwd=folder, stdout=subprocess.PIPE, text=True
        ) as app:
            try:
                assert app.stdout is not None
                browser = playwright.chromium.launch(
                    executable_path=chromium, args=["--disable-gpu"]
                )
                page = browser.new_page(viewport=WINDOW, device_scale_factor=1.5)
                page.goto(app.stdout.readline().split()[-1])
                expect(page.locator("body[data-ready]")).to_be_visible()
                point(page)
                page.screenshot(path=PICTURE)
            finally:
                app.terminate()
    Image.open(PICTURE).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=2).save(
        PICTURE, optimize=True
    )
    print(f"Wrote {PICTURE} ({PICTURE.stat().st_size // 1000} KB).")


if __name__ == "__main__":
    main()
