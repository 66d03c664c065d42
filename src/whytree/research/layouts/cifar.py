"""CIFAR-10 and CIFAR-100, in their Python and binary versions."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from whytree.data.layouts.example import Example
from whytree.names import printable
from whytree.research.layouts.lists import as_published, fields
from whytree.research.layouts.pickles import read_plain_pickle

_SHAPE = (3, 32, 32)
_TEN = [*(f"data_batch_{number}" for number in range(1, 6)), "test_batch"]
# Each version's file of class names, its batches, and its levels of labels.
_VERSIONS = (
    ("batches.meta", _TEN, [""]),
    ("batches.meta.txt", [f"{name}.bin" for name in _TEN], [""]),
    ("meta", ["train", "test"], ["coarse_", "fine_"]),
    ("fine_label_names.txt", ["train.bin", "test.bin"], ["coarse_", "fine_"]),
)


def versions_in(root: Path) -> list[tuple[str, list[str], list[str]]]:
    """Those whose class names, and at least one of whose batches, lie in this folder."""
    return [
        (names, batches, levels)
        for names, batches, levels in _VERSIONS
        if (root / names).is_file() and any((root / batch).is_file() for batch in batches)
    ]


def read(root: Path) -> list[Example]:
    """An image's id is `BATCH/CLASS/ROW`, and its source an array."""
    names_file, batches, levels = versions_in(root)[0]
    with as_published(root / names_file):
        names = [dict(enumerate(_names(root / names_file, level))) for level in levels]
    examples = []
    for batch in batches:
        split, prefix = "test" if batch == batches[-1] else "train", printable(str(root / batch))
        with as_published(root / batch):
            pixels, labels = _batch(root / batch, levels)
            images = pixels.reshape(len(pixels), *_SHAPE).transpose(0, 2, 3, 1)
            for row, (image, *numbers) in enumerate(zip(images, *labels, strict=True)):
                path = tuple(own[int(n)] for own, n in zip(names, numbers, strict=True))
                name = f"{prefix}/{path[-1]}/{row:05d}"
                examples.append(Example(name, image, path[-1], split, ancestors=path[:-1]))
    return examples


def _names(path: Path, level: str) -> list[str]:
    if path.suffix == ".txt":
        return [name for (name,) in fields(path.with_name(path.name.replace("fine_", level)), 1)]
    names = read_plain_pickle(path)[f"{level}label_names"]
    return [name.decode() if isinstance(name, bytes) else name.strip() for name in names]


def _batch(path: Path, levels: Sequence[str]) -> tuple[Any, Any]:
    """A row of bytes for each image, and the labels at each level."""
    if path.suffix != ".bin":
        batch = read_plain_pickle(path)
        pixels = batch["data"].astype(np.uint8, casting="no", copy=False)
        return pixels, [batch[f"{level}labels"] for level in levels]
    size = len(levels) + np.prod(_SHAPE)
    records = np.fromfile(path, dtype=np.uint8)
    if records.size % size or not records.size:
        raise ValueError("it is cut short")
    records = records.reshape(-1, size)
    return records[:, len(levels) :], records[:, : len(levels)].T
