"""Peak memory of a fit with marks, and of a round of questions after it. Linux and macOS only.

    python benchmarks/teaching_memory.py [--images 50000]

Real encoders would take hours, so random features of the default's shapes stand in for theirs.
As in a real fit, the tokens are read a picture at a time and the colours are held in memory.
"""

import argparse
import csv
import resource
import sys
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from whytree.arrays import Floats, unit_rows
from whytree.data.features import Features
from whytree.data.grids import Grid, TokenGrids
from whytree.data.image_set import ImageSet
from whytree.marks.table import read_marks
from whytree.model.subject import COLOURS, CUBE
from whytree.settings import Settings
from whytree.tasks.ask import ask
from whytree.tasks.fit import fit

TOKENS, SIZE, GRID, DEPTH, WIDTH = "tokens:layer=6:size=224", (224, 224), (16, 16), 384, 768
CLASSES, CONCEPTS, MARKS_A_CONCEPT = ("a", "b", "c", "d"), 24, 80
RANDOM = np.random.default_rng(0)
BACKGROUNDS = RANDOM.normal(size=(97, *GRID, DEPTH)).astype(np.float32)
LOOKS = RANDOM.normal(scale=0.5, size=(CONCEPTS + 1, DEPTH)).astype(np.float32)


def tokens(row: int, shown: Floats) -> Floats:
    """A square of patches is the subject, and has the look of each concept that it shows."""
    grid = BACKGROUNDS[row % len(BACKGROUNDS)].copy()
    grid[row % 11 :][:5, 4:9] += np.append(shown, 4) @ LOOKS
    return grid


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--images", type=int, default=50_000)
    count = parser.parse_args().images
    labels = np.arange(count) % len(CLASSES)
    is_usual = labels[:, None] == np.arange(CONCEPTS) % len(CLASSES)
    shown = (RANDOM.random(is_usual.shape) < np.where(is_usual, 0.8, 0.05)).astype(np.float32)
    vectors = unit_rows(
        RANDOM.normal(size=(count, WIDTH)) + np.eye(len(CLASSES), WIDTH)[labels] * 3
    )
    colours = RANDOM.integers(CUBE, size=(count, *GRID, 16), dtype=np.uint8)
    named = {
        TOKENS: TokenGrids(Grid(SIZE, partial(tokens, *pair)) for pair in enumerate(shown)),
        COLOURS + TOKENS: TokenGrids.of(colours, [SIZE] * count),
    }
    images = ImageSet.of_vectors(vectors, "google/siglip-base-patch16-224")
    images = replace(images, labels=labels, classes=CLASSES, encoded=Features(vectors, named))
    with tempfile.TemporaryDirectory() as folder:
        with open(path := Path(folder, "marks.csv"), "w", newline="") as file:
            rows = ([images.ids[row], *shown[row]] for row in range(MARKS_A_CONCEPT))
            csv.writer(file).writerows([["image", *(f"sign {n}" for n in range(CONCEPTS))], *rows])
        fitted = fit(images, Settings(), marks=read_marks(path)).fitted
        ask(fitted, images, marks=path)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    taught = sum(name.startswith("sign") for name in fitted.model.concepts)
    gigabytes = peak / (1e9 if sys.platform == "darwin" else 1e6)
    print(f"{count:,} pictures: {taught} taught concepts in use, {gigabytes:.2f} GB")


if __name__ == "__main__":
    main()
