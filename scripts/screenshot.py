"""Take the README's picture of the demo's report: `python scripts/screenshot.py [REPORT]`."""

import argparse
import io
import shutil
from pathlib import Path

from PIL import Image
from playwright.sync_api import ViewportSize, sync_playwright

PICTURE = Path(__file__).parents[1] / "docs" / "images" / "report.png"
WINDOW = ViewportSize(width=1180, height=600)
MOST_BYTES = 400_000


def photograph(report: Path, search: str) -> Image.Image:
    """The path of the first image whose file name matches, from the top to its last step."""
    chromium = shutil.which("chromium")
    if chromium is None:
        raise SystemExit("chromium is not on PATH. Install it and try again.")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])
        page = browser.new_page(viewport=WINDOW, device_scale_factor=1.5)
        page.goto(report.resolve().as_uri())
        page.wait_for_selector("body[data-ready]")
        page.get_by_role("searchbox").fill(search)
        page.locator("section", has_text="Files").locator(".tile").first.click()
        page.wait_for_selector(".main-reasons figure")
        page.mouse.move(0, 0)
        box = page.locator(".explanation").bounding_box()
        assert box is not None
        height = round(box["y"] + box["height"])
        page.set_viewport_size({"width": WINDOW["width"], "height": height})
        return Image.open(io.BytesIO(page.screenshot())).convert("RGB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("report", type=Path, nargs="?", default=Path("whytree-demo/report.html"))
    parser.add_argument("--image", default="car/04", help="part of the file name to show")
    arguments = parser.parse_args()
    if not arguments.report.is_file():
        raise SystemExit(f"{arguments.report}: no such file. Run `whytree demo` first.")
    picture = photograph(arguments.report, arguments.image)
    PICTURE.parent.mkdir(parents=True, exist_ok=True)
    picture.save(PICTURE, optimize=True)
    if PICTURE.stat().st_size > MOST_BYTES:
        picture.quantize(256).save(PICTURE, optimize=True)
    print(f"Wrote {PICTURE} ({PICTURE.stat().st_size // 1000} KB).")


if __name__ == "__main__":
    main()
