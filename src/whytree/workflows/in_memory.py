"""Images, vectors and phrases that a Python program hands over."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from whytree.arrays import Floats, unit_rows
from whytree.concepts.candidates import Candidates
from whytree.concepts.merging import Entry, candidates_from, encoded, labels_of
from whytree.data.dataset import Example
from whytree.data.embeddings import Embeddings
from whytree.encode.encoder import Encoder
from whytree.errors import WhytreeError, warn

Phrases: TypeAlias = Sequence[str] | Mapping[str, Sequence[str]] | Mapping[str, ArrayLike]

NARROWEST_EMBEDDING = 64
"""Fewer columns than this, from no named encoder, are a table of concept scores."""
_LENGTH_TOLERANCE = 0.01
_CHANNELS = (1, 3, 4)


def as_batch(images: Any) -> Any:
    """One picture becomes a list of one, and a generator a list. Anything else stays."""
    is_colour_array = getattr(images, "ndim", 0) == 3 and images.shape[-1] in _CHANNELS
    if isinstance(images, Image.Image) or is_colour_array:
        return [images]
    batch = list(images) if isinstance(images, Iterator) else images
    if isinstance(batch, list | tuple) and not batch:
        raise WhytreeError("X is empty. Give at least one image.")
    return batch


def as_examples(images: Any, labels: Sequence[str] | None = None) -> list[Example] | None:
    """Paths, PIL images or pixel arrays as examples; None for anything else, such as vectors."""
    if not isinstance(images, Sequence) and getattr(images, "ndim", 2) == 2:
        return None
    first = next(iter(images), None) if getattr(images, "ndim", 1) else None
    if not isinstance(first, str | os.PathLike | Image.Image) and getattr(first, "ndim", 0) < 2:
        return None
    _check_lengths(len(images), labels)
    return [
        Example(
            os.fspath(image) if isinstance(image, str | os.PathLike) else str(row),
            image,
            None if labels is None else labels[row],
        )
        for row, image in enumerate(images)
    ]


def as_embeddings(vectors: Floats, backbone: str) -> Embeddings:
    """Unlabelled rows, named by their numbers."""
    names = tuple(map(str, range(len(vectors))))
    return Embeddings(scaled(vectors, backbone), np.full(len(names), -1), (), names, backbone)


def with_labels(images: Embeddings, labels: Sequence[str]) -> Embeddings:
    _check_lengths(len(images), labels)
    classes, indices = np.unique(np.array(labels, dtype=object), return_inverse=True)
    return replace(images, labels=indices, classes=tuple(classes))


def likely_backbone(vectors: Floats, phrases: Phrases | None) -> str:
    """Vectors as wide as the default encoder's are taken to be its own."""
    default = Encoder()
    if vectors.shape[1] != default.width:
        return ""
    if not _are_vectors(phrases):
        warn(
            f"Taking X to be embeddings from {default.name}. If they are another encoder's, the "
            "reasons will be nonsense. Say which with backbone=."
        )
    return default.name


def scaled(vectors: Floats, backbone: str) -> Floats:
    """Unit rows. Vectors that are so already are not copied."""
    if is_table(vectors, backbone):
        return vectors
    squared_lengths = np.einsum("ij,ij->i", vectors, vectors)
    return vectors if np.abs(squared_lengths - 1).max() < _LENGTH_TOLERANCE else unit_rows(vectors)


def is_table(vectors: Floats, backbone: str) -> bool:
    return not backbone and vectors.shape[1] < NARROWEST_EMBEDDING


def column_candidates(names: Iterable[str]) -> Candidates:
    """For a table of scores: each column is two concepts, its being high and its being low."""
    columns = list(names)
    texts = tuple(f"{level} {name}" for level in ("high", "low") for name in columns)
    axes = np.eye(len(columns), dtype=np.float32)
    return Candidates(texts, np.concatenate([axes, -axes]))


def phrase_candidates(phrases: Phrases, classes: Sequence[str], encoder: Encoder) -> Candidates:
    """From a list of phrases, a list for each class, or a vector for each phrase."""
    if isinstance(phrases, str) or not len(phrases):
        raise WhytreeError("`phrases` takes a list of phrases. For a file, use `concepts`.")
    if not isinstance(phrases, Mapping):
        return encoded([Entry(text, None) for text in phrases], encoder)
    lists: dict[str, Any] = {str(key): value for key, value in phrases.items()}
    if not _are_vectors(phrases):
        labels = labels_of(lists, classes, "phrases")
        return encoded(
            [Entry(text, labels[c]) for c in lists if c in labels for text in lists[c]], encoder
        )
    vectors, no_class = unit_rows(list(lists.values())), np.full(len(lists), -1)
    return candidates_from(Embeddings(vectors, no_class, (), tuple(lists), "", "texts"), classes)


def _are_vectors(phrases: Any) -> bool:
    values = phrases.values() if isinstance(phrases, Mapping) else ()
    return any(not isinstance(item, str) for value in values for item in value)


def _check_lengths(n_images: int, labels: Sequence[str] | None) -> None:
    if labels is not None and len(labels) != n_images:
        raise WhytreeError(f"X has {n_images} images and y {len(labels)} labels. Give one each.")
