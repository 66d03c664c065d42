"""CPU time and peak memory for every patch token of ever larger pictures. Linux only.

    python benchmarks/encoding_tokens.py --sides 1000 3000

The encoder's own rate is that of the bare network on one tile, timed before and after each picture.
"""

import argparse
import resource
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from whytree.encode.encoder import Encoder
from whytree.encode.features.names import USUAL_TOKENS
from whytree.encode.networks.images import TILE, tile_graph
from whytree.encode.runtimes.quantisation import dead_leaves
from whytree.settings.encoder import EncoderSettings


def seconds(work: Callable[..., object], *arguments: object) -> float:
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--sides", type=int, nargs="+", default=[1000, 3000])
    parser.add_argument("--layer", type=int, default=6)
    options = parser.parse_args()
    encoder = Encoder(EncoderSettings(cache=False))
    name = str(replace(USUAL_TOKENS, layer=options.layer).at_scale(1))
    runner = encoder.passes([name])[0].runner
    checkpoint, build = runner.checkpoint, partial(tile_graph, depth=options.layer)
    picture = dead_leaves(0).resize((TILE * checkpoint.patch_size,) * 2)
    tile = checkpoint.preprocessing.pixels(picture, picture.size, (0, 0, *picture.size))

    def own_seconds_a_pixel() -> float:
        return (
            min(seconds(next, runner.stream([name], build, [tile])) for _ in range(3))
            / tile[0].size
        )

    def read(source: object) -> object:
        return encoder.encode([source], [name]).named[name][0]

    read(picture)
    print("| Megapixels | CPU seconds for each | Of the encoder's own rate | Peak MB |")
    print("|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        for side in options.sides:
            picture.resize((side, side)).save(path := Path(folder, "large.jpg"))
            before, ours = own_seconds_a_pixel(), seconds(read, path) / side**2
            share = (before + own_seconds_a_pixel()) / 2 / ours
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
            print(f"| {side**2 / 1e6:.1f} | {1e6 * ours:.2f} | {share:.0%} | {peak:.0f} |")


if __name__ == "__main__":
    main()
