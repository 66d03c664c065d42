"""Draw steel strips of 1,600 by 200 pixels, each good or with one small defect.

    python scripts/make_strips.py strips

It writes `train/` and `test/` with a folder for each class. Beside that folder, `strips-boxes.csv`
says where every defect is, and `strips-clicks.csv` marks five of each kind as a person would.
"""

import argparse
import csv
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

WIDTH, HEIGHT = 1600, 200
DEFECTS = ("pit", "scratch", "crack")
COUNTS = {"train": 25, "test": 15}
CLICKS = 5


def noise(random, columns, rows):
    coarse = Image.fromarray(random.normal(size=(rows, columns)).astype(np.float32))
    return np.asarray(coarse.resize((WIDTH, HEIGHT), Image.Resampling.BICUBIC))


def steel(random):
    """Rolling marks, uneven light, grain, and harmless stains and specks."""
    grey = random.uniform(100, 160) + 12 * noise(random, 6, 2) + 7 * noise(random, 12, 120)
    grey += 4 * noise(random, 800, 200) - 25 * (noise(random, 40, 5) - 1.5).clip(0, 1)
    for x, y in random.integers((WIDTH, HEIGHT), size=(12, 2)):
        grey[y : y + 2, x : x + 2] += random.uniform(-45, 45)
    return grey


def defect(random, kind):
    """A mask, from 0 to 255."""
    mask = Image.new("L", (WIDTH, HEIGHT))
    draw, middle = ImageDraw.Draw(mask), random.uniform(30, (WIDTH - 30, HEIGHT - 30))
    angle = random.uniform(0.4, np.pi - 0.4)
    reach = random.uniform(10, 18) * np.array([np.cos(angle), np.sin(angle)])
    if kind == "pit":
        radii = random.uniform(3, 6, 2)
        draw.ellipse([*(middle - radii), *(middle + radii)], 255)
    elif kind == "scratch":
        draw.line([*(middle - reach), *(middle + reach)], 255, 2)
    elif kind == "crack":
        bends = np.linspace(middle - reach, middle + reach, 6) + random.normal(0, 2.5, (6, 2))
        draw.line(bends.ravel().tolist(), 255, 2)
    return mask


def strip(random, kind):
    """The picture, and the box of its defect if it has one."""
    mask = defect(random, kind)
    depth = random.uniform(35, 60) * (1 if kind == "scratch" else -1)
    grey = steel(random) + depth / 255 * np.asarray(mask.filter(ImageFilter.GaussianBlur(0.6)))
    return Image.fromarray(grey.clip(0, 255).astype(np.uint8)), mask.getbbox()


def write(folder: Path) -> None:
    random = np.random.default_rng(0)
    boxes, clicks = [("image", "defect", "left", "top", "right", "bottom")], [("image", *DEFECTS)]
    for split, count in COUNTS.items():
        for kind in ("good", *DEFECTS):
            (folder / split / kind).mkdir(parents=True, exist_ok=True)
            for number in range(count):
                picture, box = strip(random, kind)
                picture.save(folder / (name := f"{split}/{kind}/{number}.png"))
                if box:
                    boxes.append((name, kind, *box))
                if box and split == "train" and number < CLICKS:
                    click = f"yes @ {(box[0] + box[2]) // 2} {(box[1] + box[3]) // 2}"
                    clicks.append((name, *(click * (one == kind) for one in DEFECTS)))
    for ending, rows in ("boxes", boxes), ("clicks", clicks):
        with open(f"{folder}-{ending}.csv", "w", newline="") as file:
            csv.writer(file).writerows(rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    write(parser.parse_args().folder)
