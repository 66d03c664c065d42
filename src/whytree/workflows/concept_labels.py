"""Lining a table of true concepts up with images."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from whytree.arrays import Floats
from whytree.data.concept_labels import read_concept_table
from whytree.data.embeddings import Embeddings
from whytree.errors import WhytreeError, warn
from whytree.files import PathLike
from whytree.names import listed, match_names


def concept_labels_for(path: PathLike, images: Embeddings) -> tuple[tuple[str, ...], Floats]:
    """A table's concepts, and their values for each image: from its own row, or its class's."""
    table = read_concept_table(Path(path))
    by_class = np.array(match_names(images.classes, table.keys))
    rows = np.array(_rows_by_image(table.keys, images.names))
    # Numbered classes look like numbered images, so the reading that uses more rows wins.
    if len(set(by_class) - {-1}) >= len(set(rows) - {-1}):
        rows = by_class[images.labels]
        lacking = [images.classes[label] for label in np.unique(images.labels[rows < 0])]
        if lacking and rows.max() >= 0:
            warn(f"{path}: has no row for {listed(lacking, 6)}.")
    if rows.max() < 0:
        raise WhytreeError(
            f"{path}: its rows (such as {table.keys[0]!r}) name none of these classes or images "
            f"(such as {images.names[0]!r}). Start each row with a class or an image's path."
        )
    values = np.where(rows[:, None] >= 0, table.values[rows], np.nan).astype(np.float32)
    return tuple(table.concepts), values


def _rows_by_image(keys: Sequence[str], ids: Sequence[str]) -> list[int]:
    """A key fits an image whose path ends in it; the longest such key wins."""
    row_of = {key.replace("\\", "/").removeprefix("./"): row for row, key in enumerate(keys)}
    rows = []
    for name in ids:
        parts = name.replace("\\", "/").split("/")
        tails = ("/".join(parts[start:]) for start in range(len(parts)))
        rows.append(next((row_of[tail] for tail in tails if tail in row_of), -1))
    return rows
