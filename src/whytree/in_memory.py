"""Images, vectors, phrases and marks that a Python program hands over."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image
from scipy.sparse import issparse
from sklearn.utils.multiclass import is_multilabel
from sklearn.utils.validation import column_or_1d

from whytree.arrays import Floats, unit_rows
from whytree.data.image_set import NO_LABEL, ImageSet, Label
from whytree.data.tables import Row, Table, column_key
from whytree.errors import WhytreeError
from whytree.marks.cells import as_cell, text_of
from whytree.marks.table import HASH_COLUMN, KEY_COLUMNS, MarksTable, from_table, read_marks
from whytree.model.sources import Source
from whytree.names import listed
from whytree.settings import Settings

Phrases: TypeAlias = Sequence[str] | Mapping[str, Sequence[str]] | Mapping[str, ArrayLike]

NARROWEST_EMBEDDING = 64
"""Fewer columns than this, from no named encoder, are a table of concept scores."""

_LENGTH_TOLERANCE = 0.01
_CHANNELS = (1, 3, 4)


def is_path(value: Any) -> bool:
    return isinstance(value, str | os.PathLike)


def as_batch(images: Any) -> Any:
    """One picture becomes a list of one, and a generator a list. Anything else stays."""
    is_colour_array = getattr(images, "ndim", 0) == 3 and images.shape[-1] in _CHANNELS
    if isinstance(images, Image.Image) or is_colour_array:
        return [images]
    if getattr(images, "shape", ())[1:] == (1,) and len(images):  # a data frame of paths
        column = np.asarray(images)[:, 0]
        if isinstance(column[0], str | os.PathLike | Image.Image):
            return column.tolist()
    batch = list(images) if isinstance(images, Iterator) else images
    if isinstance(batch, list | tuple) and not batch:
        raise WhytreeError("X is empty. Give at least one image.")
    return batch


def are_pictures(batch: Any) -> bool:
    """Whether these are paths, PIL images or pixel arrays, and not vectors."""
    if not isinstance(batch, Sequence) and getattr(batch, "ndim", 2) == 2:
        return False
    first = next(iter(batch), None) if getattr(batch, "ndim", 1) else None
    return isinstance(first, str | os.PathLike | Image.Image) or getattr(first, "ndim", 0) >= 2


def is_label_matrix(y: Any) -> bool:
    """Whether it is scikit-learn's indicator matrix, with a column for each label."""
    return y is not None and bool(is_multilabel(y))


def with_labels(images: ImageSet, y: Any, columns: Any = None) -> ImageSet:
    """`columns` names those of an indicator matrix, unless a data frame does."""
    if y is None:
        raise WhytreeError("y is missing. Give a label for each image, or a folder's path as X.")
    labels: list[Label]
    if is_label_matrix(y):
        names = [*map(str, getattr(y, "columns", columns))]
        matrix = y.toarray() if issparse(y) else np.asarray(y)
        if matrix.shape[1] != len(names) or not np.isin(matrix, (0, 1)).all():
            raise WhytreeError(f"y needs a column of 0 and 1 for each of {listed(names, 6)}.")
        labels = [tuple(compress(names, row)) for row in matrix]
    else:
        labels = [*map(str, column_or_1d(y))]
    if len(labels) != len(images):
        raise WhytreeError(f"X has {len(images)} images and y {len(labels)} labels. Give one each.")
    return images.labelled(labels)


def classes_of(labels: Iterable[Any], images: ImageSet, settings: Settings) -> list[str]:
    """The model's classes, in the order of the labels that Python gave."""
    names = [*map(str, labels)]
    if images.label_sets is None and not settings.multilabel:
        return names
    normal = settings.normal or NO_LABEL
    return [*(name for name in names if name != normal), normal]


def with_groups(images: ImageSet, groups: Any) -> ImageSet:
    """An image whose group is None or NaN stands alone."""
    if isinstance(groups, str) or len(groups) != len(images):
        raise WhytreeError(f"X has {len(images)} images, and `groups` needs a value for each.")
    return replace(images, groups=tuple(_text(group) or None for group in groups))


def as_marks(marks: Any, ids: Sequence[str] | None) -> MarksTable | None:
    """From a table's path, or from a dictionary or data frame with a column for each concept.

    Unless a column or the index names its rows, it has a row for each of `ids`.
    """
    if marks is None or is_path(marks):
        return marks and read_marks(marks)
    if not hasattr(marks, "items"):
        raise WhytreeError("`marks` takes a table's path, a data frame or a dictionary of columns.")
    columns = [(str(name), [*map(_cell, cells)]) for name, cells in marks.items()]
    names = {*map(column_key, (*KEY_COLUMNS, HASH_COLUMN))}
    is_named = any(column_key(name) in names and _are_names(cells) for name, cells in columns)
    index = list(getattr(marks, "index", ()))
    if not is_named and ids is None and index and isinstance(index[0], str):
        columns, is_named = [("image", index), *columns], True
    if not is_named and ids is None and columns and _are_names(columns[0][1]):
        is_named = True  # As in a file, the first column names the rows whatever it is called.
    if not is_named:
        for name, cells in columns:
            if ids is None or len(cells) != len(ids) or _are_names(cells):
                raise WhytreeError(
                    f"`marks` needs True, False or None under {name!r} for all {len(ids or cells)} "
                    "images that X lists, or else a column `image` with their paths."
                )
        columns.insert(0, ("image", list(ids or ())))
    header = Row(0, tuple(name for name, _ in columns))
    rows = [Row(*numbered) for numbered in enumerate(zip(*(c for _, c in columns), strict=True))]
    table = from_table(Table(Path("marks"), [], header, rows, named=True, unit="row"))
    return replace(table, may_name_classes=is_named)


def scaled(vectors: Floats, backbone: str) -> Floats:
    """Unit rows. Vectors that are so already are not copied."""
    if is_table(vectors, backbone):
        return vectors
    squared_lengths = np.einsum("ij,ij->i", vectors, vectors)
    return vectors if np.abs(squared_lengths - 1).max() < _LENGTH_TOLERANCE else unit_rows(vectors)


def is_table(vectors: Floats, backbone: str) -> bool:
    return not backbone and vectors.shape[1] < NARROWEST_EMBEDDING


def column_source(names: Iterable[str]) -> Source:
    """For a table of scores: each column is two concepts, its being high and its being low."""
    columns = list(names)
    texts = (f"{level} {name}" for level in ("high", "low") for name in columns)
    axes = np.eye(len(columns), dtype=np.float32)
    return Source.of(((text, None) for text in texts), vectors=np.concatenate([axes, -axes]))


def phrase_source(phrases: Phrases) -> Source:
    """From a list of phrases, a list for each class, or a vector for each phrase."""
    if isinstance(phrases, str) or not len(phrases):
        raise WhytreeError("`phrases` takes a list of phrases. For a file, use `concepts`.")
    if not isinstance(phrases, Mapping):
        return Source.of((text, None) for text in phrases)
    lists: dict[str, Any] = {str(key): value for key, value in phrases.items()}
    if not _are_vectors(phrases):
        return Source.of((text, owner) for owner in lists for text in lists[owner])
    return Source.of(((text, None) for text in lists), vectors=unit_rows(list(lists.values())))


def _cell(value: Any) -> str:
    """A point, a box or a list of them is a yes with those places."""
    return text_of(value) if isinstance(value, tuple | list | np.ndarray) else _text(value)


def _are_names(cells: Iterable[str]) -> bool:
    return any(as_cell(cell.partition("@")[0]) is None for cell in cells)


def _text(value: Any) -> str:
    """Empty for None, and for what NumPy and pandas put in an empty cell."""
    return "" if value is None or str(value) in ("nan", "<NA>", "NaT") else str(value)


def _are_vectors(phrases: Any) -> bool:
    values = phrases.values() if isinstance(phrases, Mapping) else ()
    return any(not isinstance(item, str) for value in values for item in value)
