"""Peak memory of `embed` and `predict` as a folder grows tenfold. Linux and macOS only.

    python benchmarks/encoding_memory.py MODEL

MODEL is any model fitted with the default encoder. The folders hold links to one picture, so the
run is short, and one new picture, so the encoder is loaded.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image

IMAGES_PER_CLASS = 1000


def add_images(folder: Path, count: int) -> None:
    """Grow the folder to `count` files, the first of which the cache has never seen."""
    for number in range(count // IMAGES_PER_CLASS):
        place = folder / f"class{number}"
        if not place.exists():
            place.mkdir(parents=True)
            Image.new("RGB", (64, 64), "teal").save(place / "same.png")
            for copy in range(IMAGES_PER_CLASS - 1):
                (place / f"{copy}.png").hardlink_to(place / "same.png")
    (folder / "class0" / "0.png").unlink()
    Image.frombytes("RGB", (64, 64), os.urandom(64 * 64 * 3)).save(folder / "class0" / "0.png")


def peak_megabytes(*arguments: object) -> float:
    command = [sys.executable, "-m", "whytree", *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"This failed: {' '.join(command)}")
    return usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model", type=Path)
    parser.add_argument("--images", type=int, default=5000, help="in the smaller folder")
    options = parser.parse_args()
    sizes = options.images, 10 * options.images
    with tempfile.TemporaryDirectory() as scratch:
        folder, output = Path(scratch, "images"), Path(scratch, "out.npz")
        commands = {"embed": [folder, "-o", output], "predict": [options.model, folder]}
        add_images(folder, IMAGES_PER_CLASS)
        peak_megabytes("embed", folder / "class0" / "same.png", "-o", output)
        peaks: dict[str, list[float]] = {name: [] for name in commands}
        for size in sizes:
            for name, arguments in commands.items():
                add_images(folder, size)
                peaks[name].append(peak_megabytes(name, *arguments))

    print(
        f"| Command | MB at {sizes[0]:,} images | MB at {sizes[1]:,} | Ratio |\n|---|--:|--:|--:|"
    )
    for name, (small, large) in peaks.items():
        print(f"| `{name}` | {small:.0f} | {large:.0f} | {large / small:.2f} |")


if __name__ == "__main__":
    main()
