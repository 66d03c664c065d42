"""What a layout gives: its pictures, before they become rows of an `ImageSet`, and attributes."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, TypeAlias

from whytree.arrays import Floats
from whytree.data.image_set import Label
from whytree.data.images import ImageSource
from whytree.names import composed, listed, printable

Attributes: TypeAlias = tuple[list[str], list[str], Floats]
"""Classes, phrases, and the share of each class's images that show each phrase."""


class Example(NamedTuple):
    id: str
    source: ImageSource
    label: Label = None
    split: str = ""
    """As its folder or its table calls it."""
    ancestors: tuple[str, ...] = ()
    """The groups that its class is in, the widest first."""
    row: str = ""
    """The table and the line that list it, if any does."""
    annotator: str = ""

    @property
    def file(self) -> str:
        """The absolute path, or nothing for a picture that is no file."""
        return os.path.abspath(self.source) if isinstance(self.source, Path) else ""


def example_at(
    path: Path, label: str | None = None, split: str = "", ancestors: tuple[str, ...] = ()
) -> Example:
    """Return the example for an image file. Its id is its path."""
    return Example(printable(str(path)), path, label and composed(label), split, ancestors)


def counted(examples: Sequence[Example]) -> str:
    """Return how many images there are, with the first ids, for a message."""
    count = "1 image" if len(examples) == 1 else f"{len(examples):,} images"
    return f"{count} ({listed([example.id for example in examples])})"
