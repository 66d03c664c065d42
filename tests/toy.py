"""A made-up world whose true concepts are known, in a space as wide as the default encoder's."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

import whytree
from whytree.arrays import unit_rows
from whytree.concepts.candidates import Candidates
from whytree.data.image_set import ImageSet
from whytree.learn.task import Task

SAMPLE = Path(whytree.__file__).parent / "sample"
"""The drawings that `whytree demo` uses."""

BACKBONE = "google/siglip-base-patch16-224"
WIDTH = 768

TRAITS = {
    "cat": ["fur", "four legs", "whiskers"],
    "dog": ["fur", "four legs", "wet nose"],
    "horse": ["fur", "four legs", "hooves"],
    "sparrow": ["feathers", "beak", "brown streaks"],
    "swan": ["feathers", "beak", "long neck"],
    "car": ["wheels", "metal body", "low roof"],
    "truck": ["wheels", "metal body", "cargo bed"],
    "bus": ["wheels", "metal body", "row of windows"],
}
CLASSES = tuple(TRAITS)
TRUE_PHRASES = sorted({trait for traits in TRAITS.values() for trait in traits})
PHRASES = (*TRUE_PHRASES, *(f"unrelated thing {number}" for number in range(40)))

_directions = unit_rows(np.random.default_rng(0).normal(size=(len(PHRASES) + 1, WIDTH)))
VECTORS = dict(zip(PHRASES, _directions, strict=False))
_ANY_PHOTO = _directions[-1]
_MEANS = np.array([sum(VECTORS[trait] for trait in TRAITS[name]) for name in CLASSES])


def images(per_class=30, seed=1, noise=0.2):
    """Each image is the sum of its class's traits, plus noise."""
    labels = np.repeat(np.arange(len(CLASSES)), per_class)
    jitter = np.random.default_rng(seed).normal(scale=noise, size=(len(labels), WIDTH))
    ids = tuple(f"{CLASSES[label]}/{seed}-{row}.jpg" for row, label in enumerate(labels))
    vectors = unit_rows(_MEANS[labels] + 4 * _ANY_PHOTO + jitter)
    return image_set(vectors, labels, CLASSES, ids)


def image_set(vectors, labels, classes, ids=None, backbone=BACKBONE):
    found = ImageSet.of_vectors(vectors, backbone)
    return replace(found, labels=np.asarray(labels), classes=tuple(classes), ids=ids or found.ids)


class Phrases(NamedTuple):
    vectors: np.ndarray
    labels: np.ndarray
    classes: tuple
    names: tuple
    backbone: str


def phrases(texts=PHRASES):
    vectors = np.array([VECTORS[text] for text in texts])
    return Phrases(vectors, np.full(len(texts), -1), (), tuple(texts), BACKBONE)


def task(per_class=30, seed=1, noise=0.2):
    data = images(per_class, seed, noise)
    candidates = Candidates(PHRASES, phrases().vectors)
    return Task(data.vectors, data.labels, CLASSES, candidates, lambda: unit_rows(_MEANS))


def written(path, rows):
    """An embedding file of images or phrases, as the manual describes it."""
    if hasattr(rows, "names"):
        arrays = {"texts": rows.names}
    else:
        arrays = {"ids": rows.ids, "splits": rows.splits}
        if any(rows.groups):
            arrays["groups"] = [group or "" for group in rows.groups]
    if getattr(rows, "label_sets", None) is not None:
        arrays |= {"label_sets": rows.label_sets[:, :-1].astype(int), "classes": rows.classes[:-1]}
    elif rows.classes:
        arrays |= {"labels": rows.labels, "classes": rows.classes}
    np.savez(path, embeddings=np.float32(rows.vectors), backbone=rows.backbone, **arrays)
    return path


def write_files(folder):
    """Write `train.npz`, `test.npz` and `concepts.npz`."""
    written(folder / "train.npz", images())
    written(folder / "test.npz", images(per_class=10, seed=2))
    written(folder / "concepts.npz", phrases())
    return folder
