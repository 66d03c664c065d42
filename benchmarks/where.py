"""Whether the places of reasons in words are right, and what they cost.

    python benchmarks/where.py MODEL DATA

Each photo is explained as it is, and shrunk into one quarter of a grey frame. A main reason is
placed if it has boxes. As a control, the same boxes are then covered where they overlap their own
place least: a reason that has a place should still be seen.
"""

import argparse
import time
from itertools import product
from pathlib import Path

import numpy as np
from PIL import Image, ImageChops

from whytree.data.image_set import ImageSet
from whytree.data.images import prepare_image
from whytree.measure.covering import covered
from whytree.model.explanation import shares_covered
from whytree.settings import Settings
from whytree.settings.encoder import EncoderSettings
from whytree.tasks.explain import explain
from whytree.tasks.fitted import FittedModel

SIDE, CELLS = 224, 16


def framed(photo: Image.Image, quarter: int) -> Image.Image:
    frame = Image.new("RGB", (2 * SIDE, 2 * SIDE), "grey")
    frame.paste(photo.resize((SIDE, SIDE)), (quarter % 2 * SIDE, quarter // 2 * SIDE))
    return frame


def quarter_of(box) -> int:
    left, top, right, bottom = box
    return int(left + right > 2 * SIDE) + 2 * int(top + bottom > 2 * SIDE)


def is_seen_when_covered_elsewhere(fitted: FittedModel, photo: Image.Image, reason) -> bool:
    own = shares_covered(reason.boxes, photo.size, CELLS)
    shifts = product(range(CELLS), repeat=2)
    down, across = min(shifts, key=lambda shift: (own * np.roll(own, shift, (0, 1))).sum())
    x, y = across * photo.width // CELLS, down * photo.height // CELLS
    moved = covered(ImageChops.offset(photo, -x, -y), reason.boxes, photo.size)
    features = fitted.encode(ImageSet.of_pictures([ImageChops.offset(moved, x, y)])).features
    node, row = fitted.model.positions[reason.concept][0]
    return bool(fitted.model.presence(fitted.model.node_scores(features))[node][0, row])


def measure(fitted: FittedModel, name: str, photos: list[Image.Image], in_frames: bool) -> None:
    images, start = ImageSet.of_pictures(photos), time.process_time()
    explanations = list(explain(fitted, [images]))
    seconds, start = time.process_time() - start, time.process_time()
    fitted.encode(images.take(slice(4)))
    cost = seconds / len(photos) / ((time.process_time() - start) / 4)
    main = [(row, r) for row, one in enumerate(explanations) for r in one.main_reasons()]
    words = [(row, reason) for row, reason in main if reason.basis != "part"]
    placed = [(row, reason) for row, reason in words if reason.boxes]
    area = np.median([shares_covered(r.boxes, photos[row].size, 64).mean() for row, r in placed])
    stays = sum(is_seen_when_covered_elsewhere(fitted, photos[row], r) for row, r in placed)
    astray = sum(any(quarter_of(box) != row % 4 for box in r.boxes) for row, r in placed)
    cells = name, len(words), len(placed), f"{area:.0%}", stays, astray if in_frames else ""
    print("|", " | ".join(map(str, cells)), f"| {cost:.1f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("--photos", type=int, default=12)
    options = parser.parse_args()
    fitted = FittedModel.open(options.model, Settings(encoder=EncoderSettings(cache=False)))
    sources = fitted.read_any(options.data).sources
    rows = np.linspace(0, len(sources) - 1, options.photos).astype(int)
    photos = [prepare_image(sources[row], at_least=2 * SIDE) for row in rows]
    # Both networks are loaded before anything is timed.
    fitted.encode(ImageSet.of_pictures(photos[:1]))
    list(explain(fitted, [ImageSet.of_pictures(photos[:1])]))
    print("| Photos | Main reasons | Placed | Median area | Seen when covered elsewhere ", end="")
    print("| With a box on the grey | Time over encoding's |\n|---" + "|--:" * 6 + "|")
    measure(fitted, "As they are", photos, False)
    frames = [framed(photo, row % 4) for row, photo in enumerate(photos)]
    measure(fitted, "In a grey frame", frames, True)


if __name__ == "__main__":
    main()
