"""How the default method scales, on made-up embeddings.

    python benchmarks/scale.py [--images 100000] [--classes 1000] [--candidates 10000]

Fits a tenth of the images and then all of them, and times predictions against a linear probe.
Times are processor time, so that other work on the machine matters little.
"""

import argparse
import resource
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from whytree.arrays import Floats, unit_rows
from whytree.concepts.candidates import Candidates
from whytree.learn.task import Task
from whytree.learn.tree.recipe import fit_tree
from whytree.settings import Settings

WIDTH = 768
TRAITS = 6
GROUP = 10
NOISE = 0.06
TEST_IMAGES = 10_000


def made_up_task(n_images: int, n_classes: int, n_candidates: int) -> Task:
    """Each class is the sum of some phrases of its own and some of its group's, plus noise."""
    random = np.random.default_rng(0)
    strengths = np.arange(10, WIDTH + 10) ** -0.5  # Real embeddings have a few strong directions.
    phrases = unit_rows(random.standard_normal((n_candidates, WIDTH)) * strengths)

    def traits(count: int) -> Floats:
        return phrases[random.integers(n_candidates, size=(count, TRAITS))].sum(axis=1)

    means = unit_rows(traits(n_classes) + traits(n_classes)[np.arange(n_classes) // GROUP])
    labels = np.arange(n_images) % n_classes
    vectors = random.standard_normal((n_images, WIDTH), dtype=np.float32)
    vectors *= (NOISE * strengths / strengths.mean()).astype(np.float32)
    vectors += means[labels]
    candidates = Candidates(tuple(f"phrase{row}" for row in range(n_candidates)), phrases)
    classes = tuple(map(str, range(n_classes)))
    return Task(unit_rows(vectors), labels, classes, candidates, lambda: means)


def timed(work: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    started = time.process_time()
    return work(*arguments), time.process_time() - started


def peak_gigabytes() -> float:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak * (1 if sys.platform == "darwin" else 1024) / 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=100_000)
    parser.add_argument("--classes", type=int, default=1_000)
    parser.add_argument("--candidates", type=int, default=10_000)
    sizes = parser.parse_args()
    task = made_up_task(sizes.images + TEST_IMAGES, sizes.classes, sizes.candidates)
    vectors, labels = task.vectors[sizes.images :], task.labels[sizes.images :]

    seconds = []
    for count in (sizes.images // 10, sizes.images):
        part = replace(task, vectors=task.vectors[:count], labels=task.labels[:count])
        model, taken = timed(fit_tree, part, Settings())
        seconds.append(taken)
        nearest = (vectors @ unit_rows(part.centroids).T).argmax(axis=1)
        print(
            f"{count:,} images: {taken:.0f} s, peak {peak_gigabytes():.2f} GB, NEC {model.nec:.1f},"
            f" accuracy {(model.predict(vectors) == labels).mean():.1%}"
            f" (the nearest class mean: {(nearest == labels).mean():.1%})",
            flush=True,
        )
    print(f"Ten times the images: {seconds[1] / seconds[0]:.1f} times the time")

    # A probe's time does not depend on its weights, so the class means stand in for them.
    weights, bias = task.class_vectors().T.copy(), np.zeros(sizes.classes, dtype=np.float32)
    ours, probe = (
        min(timed(predict, vectors)[1] for _ in range(5))
        for predict in (model.predict, lambda rows: (rows @ weights + bias).argmax(axis=1))
    )
    print(f"Predicting: {ours / probe:.2f} times a linear probe's time")


if __name__ == "__main__":
    main()
