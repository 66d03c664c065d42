"""What parts give and cost on a folder with `train` and `test` splits, with default settings.

    python benchmarks/parts.py FOLDER [--encoding]

The pictures are encoded into the cache first. The time of a first fit is that of a fit from the
cache, plus that of encoding, which `--encoding` measures on 20 pictures without the cache.
"""

import argparse
import time

import numpy as np

from whytree.data.features import EMBEDDING
from whytree.data.reading import read_images
from whytree.encode.encoder import Encoder
from whytree.errors import quietly
from whytree.learn.parts.covers import COVERED_PICTURES
from whytree.measure.covering import Placed, covering
from whytree.model.explaining import explain
from whytree.settings import Settings
from whytree.settings.encoder import EncoderSettings
from whytree.settings.parsing import updated
from whytree.tasks.evaluate import evaluate
from whytree.tasks.fit import fit
from whytree.tasks.save import save
from whytree.tasks.steps.training_set import training_set
from whytree.tasks.steps.where import locate

COVERED, TIMED = 50, 20


def timed(work):
    start = time.process_time()
    return work(), time.process_time() - start


def first_reasons(fitted, test):
    """Of pictures drawn at random, those whose first reason is a part, with its boxes."""
    test = fitted.encode(test.take(np.random.default_rng(0).permutation(len(test))[:COVERED]))
    for one in test.batches(1):
        (found,) = explain(fitted.model, one.features, one.ids)
        for reason in found.main_reasons()[:1]:
            if reason.basis == "part":
                boxes = locate(fitted, one, found, parts_only=True).boxes[reason.concept]
                yield Placed(one.sources[0], reason.concept, boxes)


def encoding_seconds(images, name):
    """For one picture, once the network is loaded."""
    encoder = Encoder(EncoderSettings(cache=False))
    encoder.encode(images.sources[-1:], [name])
    return timed(lambda: encoder.encode(images.sources[:TIMED], [name]))[1] / TIMED


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--encoding", action="store_true")
    parser.add_argument("-o", "--output", help="Where to keep the model with parts.")
    arguments = parser.parse_args()
    images = read_images(arguments.folder, training=True)
    train, test = training_set(images, Settings()).with_part_tokens().images, images.split("test")
    seconds = {}
    for title, changes in {
        "probe": {"method": "probe", "holdout.enabled": False},
        "words": {"parts.enabled": False},
        "parts": {},
    }.items():
        result, seconds[title] = timed(lambda c=changes: fit(images, updated(Settings(), c)))
        fitted, figures = result.fitted, evaluate(result.fitted, test)
        print(
            f"{title}: balanced accuracy {figures['balanced_accuracy']:.1%}, right "
            f"{figures['accuracy']:.1%}, and explained {figures['right_and_explained']:.1%}; "
            f"{len(fitted.model.parts)} parts in {len(fitted.model.concepts)} concepts; "
            f"{seconds[title]:.1f} CPU seconds from the cache",
            flush=True,
        )
    if arguments.output:
        save(fitted.model, arguments.output)
    first = list(first_reasons(fitted, test))
    placed = [one for one in first if one.boxes]
    print(f"A part is the first reason for {len(first)} of {min(COVERED, len(test))} pictures.")
    print(covering(fitted.model, fitted.encoder, placed, seed=0), flush=True)
    if arguments.encoding:
        whole, tokens = (encoding_seconds(train, n) for n in (EMBEDDING, *train.features.named))
        words = seconds["words"] + whole * len(train)
        parts = seconds["parts"] + whole * len(train) + tokens * (len(train) + COVERED_PICTURES)
        print(f"A picture takes {whole:.2f} CPU seconds, and its tokens {tokens:.2f}.")
        print(f"A first fit with parts takes {parts / words:.2f} times as long as one without.")


if __name__ == "__main__":
    with quietly():
        main()
