"""A made-up world whose true concepts are known, in a space as wide as the default encoder's."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

import whytree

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


def unit_rows(vectors):
    vectors = np.asarray(vectors, dtype=np.float32)
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


_directions = unit_rows(np.random.default_rng(0).normal(size=(len(PHRASES) + 1, WIDTH)))
VECTORS = dict(zip(PHRASES, _directions, strict=False))
_ANY_PHOTO = _directions[-1]
MEANS = np.array([sum(VECTORS[trait] for trait in TRAITS[name]) for name in CLASSES])


@dataclass(frozen=True)
class Images:
    vectors: np.ndarray
    labels: np.ndarray
    classes: tuple
    ids: tuple
    backbone: str

    def __len__(self):
        return len(self.ids)

    def take(self, rows):
        ids = tuple(np.array(self.ids)[rows].tolist())
        return replace(self, vectors=self.vectors[rows], labels=self.labels[rows], ids=ids)


def images(per_class=30, seed=1, noise=0.2):
    """Each image is the sum of its class's traits, plus noise."""
    labels = np.repeat(np.arange(len(CLASSES)), per_class)
    jitter = np.random.default_rng(seed).normal(scale=noise, size=(len(labels), WIDTH))
    ids = tuple(f"{CLASSES[label]}/{seed}-{row}.jpg" for row, label in enumerate(labels))
    vectors = unit_rows(MEANS[labels] + 4 * _ANY_PHOTO + jitter)
    return image_set(vectors, labels, CLASSES, ids)


def image_set(vectors, labels, classes, ids=None, backbone=BACKBONE):
    ids = ids or map(str, range(len(vectors)))
    return Images(vectors, np.asarray(labels), tuple(classes), tuple(ids), backbone)


class Phrases(NamedTuple):
    vectors: np.ndarray
    labels: np.ndarray
    classes: tuple
    names: tuple
    backbone: str


def phrases(texts=PHRASES):
    vectors = np.array([VECTORS[text] for text in texts])
    return Phrases(vectors, np.full(len(texts), -1), (), tuple(texts), BACKBONE)


def written(path, rows):
    """An embedding file of images or phrases, as the manual describes it."""
    arrays = {"texts": rows.names} if isinstance(rows, Phrases) else {"ids": rows.ids}
    if rows.classes:
        arrays |= {"labels": rows.labels, "classes": rows.classes}
    np.savez(path, embeddings=np.float32(rows.vectors), backbone=rows.backbone, **arrays)
    return path


def write_files(folder):
    """Write `train.npz`, `test.npz` and `concepts.npz`."""
    written(folder / "train.npz", images())
    written(folder / "test.npz", images(per_class=10, seed=2))
    written(folder / "concepts.npz", phrases())
    return folder
