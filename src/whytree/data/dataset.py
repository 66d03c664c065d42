"""Labelled images, however they were laid out on disk."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from whytree.data.embeddings import Embeddings
from whytree.data.images import ImageSource

SplitName: TypeAlias = Literal["train", "val", "test"]

Taxonomy: TypeAlias = Sequence["str | tuple[str, Taxonomy]"]
"""The branches of a node: each a class's name, or a group's name with its own branches."""


@dataclass(frozen=True, eq=False)
class Example:
    """One image, not read yet."""

    id: str
    source: ImageSource
    label: str | None = None


@dataclass(frozen=True, eq=False)
class Dataset:
    """Examples by split. Data without splits of its own has only `train`."""

    splits: Mapping[SplitName, Sequence[Example] | Embeddings]
    taxonomy: Taxonomy | None = None
    """The nesting of the class folders, where they are nested."""
