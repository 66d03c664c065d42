"""CIFAR-10 and CIFAR-100, in their Python and binary versions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from whytree.data.examples import Example, nest, printable
from whytree.data.layouts.contents import Contents
from whytree.research.layouts.lists import consistent, damaged, fields
from whytree.research.layouts.pickles import read_plain_pickle

NAME = "CIFAR"
_SIDE = 32
_IMAGE_BYTES = 3 * _SIDE * _SIDE
_TEN_TRAIN = tuple(f"data_batch_{number}" for number in range(1, 6))


@dataclass(frozen=True)
class _Version:
    names_file: str
    train: tuple[str, ...]
    test: str
    binary: bool
    grouped: bool
    """Whether each class belongs to a coarse one, as in CIFAR-100."""


_VERSIONS = (
    _Version("batches.meta", _TEN_TRAIN, "test_batch", binary=False, grouped=False),
    _Version("meta", ("train",), "test", binary=False, grouped=True),
    _Version(
        "batches.meta.txt",
        tuple(f"{name}.bin" for name in _TEN_TRAIN),
        "test_batch.bin",
        binary=True,
        grouped=False,
    ),
    _Version("fine_label_names.txt", ("train.bin",), "test.bin", binary=True, grouped=True),
)


def matches(root: Path) -> bool:
    """Say whether the folder holds this data set."""
    return _version(root) is not None


def read(root: Path) -> Contents:
    """Read the batches. An image's id is `BATCH/CLASS/ROW`, and its source an array."""
    version = _version(root)
    assert version is not None
    with consistent(root / version.names_file):
        classes, groups = _names(root, version)
    rows: list[Example] = []
    paths: set[tuple[str, str]] = set()
    for name in (*version.train, version.test):
        with consistent(root / name):
            pixels, labels = (_binary if version.binary else _pickled)(root / name, version.grouped)
            if labels.min() < 0:
                raise damaged(root / name, "it holds a negative label")
            split = "test" if name == version.test else "train"
            fine = [classes[label] for label in labels[:, -1]]
            rows += _examples(root / name, pixels, fine, split)
            if version.grouped:
                paths.update((groups[group], classes[label]) for group, label in labels.tolist())
    return Contents(rows, nest(sorted(paths)) or None)


def _version(root: Path) -> _Version | None:
    for version in _VERSIONS:
        batches = (root / name for name in (*version.train, version.test))
        if (root / version.names_file).is_file() and any(map(Path.is_file, batches)):
            return version
    return None


def _names(root: Path, version: _Version) -> tuple[list[str], list[str]]:
    """Return the names of the classes and of the coarse classes."""
    if version.binary:
        files = [version.names_file, "coarse_label_names.txt"][: 1 + version.grouped]
        lists = [[name for (name,) in fields(root / file, 1)] for file in files]
    else:
        meta = read_plain_pickle(root / version.names_file)
        keys = ["fine_label_names", "coarse_label_names"] if version.grouped else ["label_names"]
        lists = [[_text(name) for name in meta[key]] for key in keys]
    return lists[0], lists[1] if version.grouped else []


def _text(name: str | bytes) -> str:
    return name.decode() if isinstance(name, bytes) else name.strip()


def _binary(path: Path, grouped: bool) -> tuple[NDArray[np.uint8], NDArray[Any]]:
    """Return the pixels and the labels, which have a column of coarse ones first if grouped."""
    label_bytes = 1 + grouped
    if not path.is_file() or path.stat().st_size % (label_bytes + _IMAGE_BYTES):
        raise damaged(path, "it is missing or cut short")
    records = np.fromfile(path, dtype=np.uint8).reshape(-1, label_bytes + _IMAGE_BYTES)
    return records[:, label_bytes:], records[:, :label_bytes]


def _pickled(path: Path, grouped: bool) -> tuple[NDArray[np.uint8], NDArray[Any]]:
    batch = read_plain_pickle(path)
    pixels = batch["data"]
    if pixels.dtype != np.uint8 or pixels.shape[1:] != (_IMAGE_BYTES,):
        raise damaged(path, f"its rows are not {_IMAGE_BYTES} bytes long")
    keys = ["coarse_labels", "fine_labels"] if grouped else ["labels"]
    return pixels, np.array([[int(label) for label in batch[key]] for key in keys]).T


def _examples(
    path: Path, pixels: NDArray[np.uint8], labels: Sequence[str], split: str
) -> Iterator[Example]:
    images = pixels.reshape(-1, 3, _SIDE, _SIDE).transpose(0, 2, 3, 1)
    batch = printable(str(path))
    for row, (image, label) in enumerate(zip(images, labels, strict=True)):
        yield Example(f"{batch}/{label}/{row:05d}", image, label, split)
