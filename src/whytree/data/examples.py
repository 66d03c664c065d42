"""One image as a reader finds it on disk, before it becomes a row of an `ImageSet`."""

import os
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from whytree.data.images import ImageSource
from whytree.files import PathLike
from whytree.names import listed

Taxonomy: TypeAlias = Sequence["str | tuple[str, Taxonomy]"]
"""The branches of a node: each a class's name, or a group's name with its own branches."""

Label: TypeAlias = str | tuple[str, ...] | None
"""An image's class, or all its labels where it may have several or none. None is unknown."""

_INVISIBLE = re.compile("[\u00ad\u200b\u2060]")  # Text that is copied from a web page has these.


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


def composed(spelling: str) -> str:
    """Return a name in one Unicode form, however its accents were stored."""
    return unicodedata.normalize("NFC", printable(spelling))


def tidy(phrase: str) -> str:
    """Return a phrase in one Unicode form, with single spaces between its words."""
    return composed(" ".join(_INVISIBLE.sub("", phrase).split()))


def printable(name: str) -> str:
    """Spell out the bytes of a file name that are not UTF-8, which no stream would accept."""
    try:
        return name.encode("utf-8", "surrogateescape").decode("utf-8", "backslashreplace")
    except UnicodeEncodeError:
        return name.encode("utf-8", "backslashreplace").decode()
