"""One image as a reader finds it on disk, before it becomes a row of an `ImageSet`."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from whytree.data.images import ImageSource
from whytree.files import PathLike
from whytree.names import composed as composed
from whytree.names import listed
from whytree.names import printable as printable
from whytree.names import tidy as tidy

Taxonomy: TypeAlias = Sequence["str | tuple[str, Taxonomy]"]
"""The branches of a node: each a class's name, or a group's name with its own branches."""

Label: TypeAlias = str | tuple[str, ...] | None
"""An image's class, or all its labels where it may have several or none. None is unknown."""


@dataclass(frozen=True, eq=False)
class Example:
    """One image, not read yet."""

    id: str
    source: ImageSource
    label: Label = None
    split: str = ""
    """As its folder or its table calls it."""
    row: str = ""
    """The table and the line that list it, for messages."""
    annotator: str = ""


def nest(paths: Iterable[Sequence[str]]) -> Taxonomy:
    """Build a taxonomy from each class's path, such as `("Fruit", "Apple", "Gala")`."""
    branches: dict[tuple[str, bool], list[Sequence[str]]] = {}
    for first, *rest in paths:
        branches.setdefault((first, bool(rest)), []).append(rest)
    return [(name, nest(below)) if group else name for (name, group), below in branches.items()]


def counted(examples: Sequence[Example]) -> str:
    """Return how many images there are, with the first ids, for a message."""
    count = "1 image" if len(examples) == 1 else f"{len(examples):,} images"
    return f"{count} ({listed([example.id for example in examples])})"


def example_at(path: PathLike, label: str | None = None, split: str = "") -> Example:
    """Return the example for an image file. Its id is its path."""
    return Example(printable(os.fspath(path)), path, label and composed(label), split)
