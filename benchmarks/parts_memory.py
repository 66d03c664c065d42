"""Peak memory of a fit with parts as a folder grows tenfold. Linux and macOS only.

    python benchmarks/parts_memory.py

Real encoders would take hours, so one of two random layers stands in for them. Its patches and
vectors are as many and as wide as the default's. The pictures are mottled grey, with a spot in
their class's colour.
"""

import argparse
import os
import runpy
import tempfile
from pathlib import Path

import numpy as np
from encoding_memory import peak_megabytes
from PIL import Image, ImageDraw

import whytree

TINY = runpy.run_path(str(Path(__file__).parents[1] / "tests" / "tiny_encoders.py"))
VISION = TINY["VISION"] | {"hidden_size": 384, "patch_size": 14, "image_size": 28}
COLOURS = ("magenta", "yellow", "cyan", "red")


def add_pictures(folder: Path, numbers: range) -> None:
    for number in numbers:
        random, colour = np.random.default_rng(number), COLOURS[number % len(COLOURS)]
        mottle = Image.fromarray(random.integers(60, 200, (9, 9), dtype=np.uint8))
        picture = mottle.resize((112, 112), Image.Resampling.BICUBIC).convert("RGB")
        x, y = random.integers(10, 90, 2).tolist()
        ImageDraw.Draw(picture).rectangle((x, y, x + 10, y + 10), colour)
        (folder / colour).mkdir(parents=True, exist_ok=True)
        picture.save(folder / colour / f"{number}.jpg")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--images", type=int, default=2000, help="in the smaller folder")
    small = parser.parse_args().images
    with tempfile.TemporaryDirectory() as scratch:
        folder, words, model = (Path(scratch, name) for name in ("photos", "words.txt", "model"))
        os.environ["WHYTREE_CACHE"] = str(Path(scratch, "cache"))
        encoder = TINY["tiny_clip"](Path(scratch, "encoder"), width=768, vision=VISION)
        words.write_text("smooth\nrough\n")
        for numbers in range(small), range(small, 10 * small):
            add_pictures(folder, numbers)
            options = "--backbone", encoder, "--concepts", words, "-o", model
            peak = peak_megabytes("fit", folder, *options)
            concepts = whytree.load(model).to_dict()["concepts"].values()
            parts = sum(one["basis"] == "part" for one in concepts)
            print(f"{numbers.stop:,} pictures: {parts} parts, {peak:,.0f} MB", flush=True)


if __name__ == "__main__":
    main()
