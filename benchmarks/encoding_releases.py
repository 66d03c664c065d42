"""Encoding speed and vectors against another version's, in each precision that this CPU runs.

    python benchmarks/encoding_releases.py OTHER/src --data FOLDER

The two take turns, each in its own process, and each keeps its best round in CPU seconds.
"""

import argparse
import json
import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import numpy as np

PRECISIONS = {
    "float32": {"precision": "float32"},
    "bfloat16": {"precision": "bfloat16"},
    "int8": {"precision": "int8"},
    "merged": {"precision": "int8", "merge_tokens": True},
}
WORKER = """
import json, sys, time
from whytree.encode.encoder import Encoder
from whytree.settings.encoder import EncoderSettings
encoder = Encoder(EncoderSettings(cache=False, device="cpu", **json.loads(sys.argv[1])))
for _ in sys.stdin:
    start = time.process_time()
    vectors = encoder.encode_images(sys.argv[2:])
    print(json.dumps([time.process_time() - start, vectors.tolist()]), flush=True)
"""


def one_round(worker: subprocess.Popen[str]) -> list:
    print(file=worker.stdin, flush=True)
    return json.loads(worker.stdout.readline())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("other", type=Path, help="the other version's src folder")
    parser.add_argument("--data", type=Path, required=True, help="a folder of JPEG photos")
    parser.add_argument("--photos", type=int, default=6)
    parser.add_argument("--precisions", nargs="+", choices=PRECISIONS, default=PRECISIONS)
    options = parser.parse_args()
    found = sorted(options.data.rglob("*.jpg"))
    photos = found[:: max(1, len(found) // options.photos)][: options.photos]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    print("| Precision | Images a CPU second | The other's | Ratio | Lowest cosine |")
    print("|---|--:|--:|--:|--:|")
    for name in options.precisions:
        command = [sys.executable, "-c", WORKER, json.dumps(PRECISIONS[name]), *photos]
        with ExitStack() as stack:
            workers = [
                stack.enter_context(
                    subprocess.Popen(command, env=os.environ | {"PYTHONPATH": str(source)}, **pipes)
                )
                for source in (Path(__file__).parents[1] / "src", options.other)
            ]
            rounds = [[one_round(worker) for worker in workers] for _ in range(4)]
        ours, theirs = (len(photos) / min(one[side][0] for one in rounds) for side in (0, 1))
        cosine = np.multiply(*(vectors for _, vectors in rounds[0])).sum(axis=1).min()
        print(
            f"| {name} | {ours:.2f} | {theirs:.2f} | {ours / theirs:.2f} | {cosine:.5f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
