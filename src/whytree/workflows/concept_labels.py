"""Lining a table of true concepts up with images."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from whytree.arrays import Floats
from whytree.data.concept_labels import read_concept_table
from whytree.data.embeddings import Embeddings
from whytree.errors import WhytreeError
from whytree.files import PathLike
from whytree.names import match_names


def concept_labels_for(path: PathLike, images: Embeddings) -> tuple[tuple[str, ...], Floats]:
    """A table's concepts, and their values for each image: its own row's, else its class's."""
    table = read_concept_table(Path(path))
    rows = np.array(_rows_by_image(table.keys, images.names))
    if rows.max() < 0:
        rows = np.array([*match_names(images.classes, table.keys), -1])[images.labels]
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
