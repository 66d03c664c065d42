"""CPU time and peak memory for every patch token of ever larger pictures. Linux only.

python benchmarks/encoding_tokens.py --sides 448 1000 10000
"""

import argparse
import resource
import tempfile
import time
from pathlib import Path

from whytree.encode.checkpoint import SMALL_BACKBONE
from whytree.encode.encoder import Encoder
from whytree.encode.quantisation import dead_leaves
from whytree.settings.encoder import EncoderSettings


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--sides", type=int, nargs="+", default=[448, 1000, 10_000])
    parser.add_argument("--layer", type=int, default=6)
    options = parser.parse_args()
    encoder = Encoder(EncoderSettings(cache=False))
    name = encoder.token_name(options.layer, scale=1, backbone=SMALL_BACKBONE)
    encoder.encode([dead_leaves(0)], [name])
    print("| Megapixels | CPU seconds for each | Peak MB |\n|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        for side in options.sides:
            dead_leaves(0).resize((side, side)).save(path := Path(folder, "large.jpg"))
            start, megapixels = time.process_time(), side**2 / 1e6
            encoder.encode([path], [name]).named[name][0]
            seconds = (time.process_time() - start) / megapixels
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
            print(f"| {megapixels:.1f} | {seconds:.2f} | {peak:.0f} |")


if __name__ == "__main__":
    main()
