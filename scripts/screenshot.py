"""Renew the manual's pictures of the report.

whytree demo
whytree report whytree-demo/model.whytree whytree-demo/sample --heat-maps 58 -o demo.html
python scripts/screenshot.py demo.html
"""

import argparse
import io
import shutil
from pathlib import Path

from PIL import Image
from playwright.sync_api import Page, sync_playwright

IMAGES = Path(__file__).parents[1] / "docs" / "images"
WIDTH, MARGIN = 1040, 20
MOST_BYTES = 400_000


def photograph(page: Page, selector: str, name: str, most: int = 700) -> None:
    """The window's width, from the top of an element down to its end or to `most` pixels."""
    page.wait_for_selector(selector)
    page.mouse.move(0, 0)
    page.wait_for_load_state("networkidle")
    box = page.locator(selector).bounding_box()
    assert box is not None
    top, height = max(box["y"] - MARGIN / 2, 0), min(box["height"], most) + MARGIN
    png = page.screenshot(clip={"x": 0, "y": top, "width": WIDTH, "height": height})
    picture, path = Image.open(io.BytesIO(png)).convert("RGB"), IMAGES / name
    picture.save(path, optimize=True)
    if path.stat().st_size > MOST_BYTES:
        picture.quantize(256, Image.Quantize.FASTOCTREE).save(path, optimize=True)
    print(f"Wrote {path} ({path.stat().st_size // 1000} KB).")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("report", type=Path)
    parser.add_argument("--image", default="flower/04", help="part of the file name to show")
    parser.add_argument("--classes", default="house/tree", help="the two to compare")
    arguments = parser.parse_args()
    if not arguments.report.is_file() or not (chromium := shutil.which("chromium")):
        raise SystemExit("This needs chromium on PATH, and a report. See --help.")
    address = arguments.report.resolve().as_uri()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])
        page = browser.new_page(viewport={"width": WIDTH, "height": 1200}, device_scale_factor=1.25)
        page.goto(f"{address}#search/{arguments.image.replace('/', '%2F')}")
        page.locator("section", has_text="Files").locator(".tile").first.click()
        photograph(page, ".answer", "report-answer.png")
        page.goto(f"{address}#compare/{arguments.classes}")
        photograph(page, "body:has(.sides)", "report.png", most=636)


if __name__ == "__main__":
    main()
