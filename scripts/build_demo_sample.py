"""Rebuild the demo's pictures from Debian's openclipart-png package.

sudo apt-get install openclipart-png
python scripts/build_demo_sample.py
"""

import argparse
import hashlib
import shutil
from collections import defaultdict
from pathlib import Path

from PIL import Image, ImageOps

DRAWINGS = Path(__file__).with_name("demo_drawings.txt")
SAMPLE = Path(__file__).parents[1] / "src" / "whytree" / "sample"
SIDE = 224
MARGIN = 12
TEST_ONE_IN = 4


def listed_drawings() -> dict[str, list[str]]:
    """Each class's files, in a fixed order that owes nothing to their artists or subjects."""
    drawings = defaultdict(list)
    for line in DRAWINGS.read_text(encoding="utf-8").splitlines():
        if not line.startswith("#"):
            label, file = line.split(": ")
            drawings[label].append(file)
    return {
        label: sorted(files, key=lambda file: hashlib.sha256(file.encode()).digest())
        for label, files in drawings.items()
    }


def on_white_square(path: Path) -> Image.Image:
    """The drawing, cut out of its transparent page and centred."""
    with Image.open(path) as page:
        drawing = page.convert("RGBA")
    drawing = drawing.crop(drawing.getbbox())
    drawing = ImageOps.contain(drawing, (SIDE - 2 * MARGIN,) * 2, Image.Resampling.LANCZOS)
    square = Image.new("RGB", (SIDE, SIDE), "white")
    square.paste(drawing, ((SIDE - drawing.width) // 2, (SIDE - drawing.height) // 2), drawing)
    return square


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--source", type=Path, default=Path("/usr/share/openclipart/png"))
    source = parser.parse_args().source
    if not source.is_dir():
        parser.error(f"{source} is not a folder. Install openclipart-png, or give --source.")

    for split in ("train", "test"):
        shutil.rmtree(SAMPLE / split, ignore_errors=True)
    for label, files in listed_drawings().items():
        for number, file in enumerate(files, start=1):
            folder = SAMPLE / ("train" if number % TEST_ONE_IN else "test") / label
            folder.mkdir(parents=True, exist_ok=True)
            on_white_square(source / file).save(folder / f"{number:02}.jpg", quality=85)


if __name__ == "__main__":
    main()
