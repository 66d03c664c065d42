"""How long a user waits for `--help`, and for one new photo to be explained.

    python benchmarks/startup.py MODEL PHOTO

MODEL is any model fitted with the default encoder. Each figure is the best of a few new processes.
"""

import argparse
import itertools
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from whytree.encode.encoder import Encoder

PLAIN_SCRIPT = """
import sys, torch
from PIL import Image
from transformers import AutoImageProcessor, AutoModel
model = AutoModel.from_pretrained(sys.argv[1])
processor = AutoImageProcessor.from_pretrained(sys.argv[1], backend="pil")
with torch.inference_mode():
    pixels = processor(Image.open(sys.argv[2]).convert("RGB"), return_tensors="pt")
    model.get_image_features(**pixels)
"""


def seconds(arguments: list[object]) -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model", type=Path)
    parser.add_argument("photo", type=Path, help="a JPEG file")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        new = Path(folder, "new.jpg")
        commands = {
            "help": ["-m", "whytree", "--help"],
            "imports": ["-c", "import numpy, typer"],
            "explain": ["-m", "whytree", "explain", options.model, new],
            "plain": ["-c", PLAIN_SCRIPT, Encoder().checkpoint.folder, new],
        }
        best = dict.fromkeys(commands, float("inf"))
        for _, (name, command) in itertools.product(range(options.rounds), commands.items()):
            # Bytes after a JPEG's end change no pixel, but make it new to the cache.
            new.write_bytes(options.photo.read_bytes() + os.urandom(8))
            best[name] = min(best[name], seconds(command))

    print("| Command | Seconds | Compared with | Seconds | Ratio |\n|---|--:|---|--:|--:|")
    for title, ours, other, theirs in (
        ("`whytree --help`", best["help"], "importing NumPy and Typer", best["imports"]),
        ("`whytree explain`, new photo", best["explain"], "a transformers script", best["plain"]),
    ):
        print(f"| {title} | {ours:.2f} | {other} | {theirs:.2f} | {ours / theirs:.2f} |")


if __name__ == "__main__":
    main()
