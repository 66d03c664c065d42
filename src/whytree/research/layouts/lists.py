"""Read the plain lists that come with a data set, and refuse them by name when damaged."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path

from whytree.data.guards import refusing_damage
from whytree.data.text import read_text


def as_published(path: Path) -> AbstractContextManager[None]:
    """Refuse the file or the folder if anything goes wrong within this block."""
    return refusing_damage(path, "as published", "Download and unpack the data set again")


def fields(path: Path, count: int, separator: str | None = None) -> Iterator[list[str]]:
    """Yield each line as `count` fields; the last one keeps the rest of the line."""
    for number, line in enumerate(read_text(path).split("\n"), start=1):
        if line.strip():
            parts = [part.strip() for part in line.split(separator, count - 1)]
            if len(parts) < count:
                raise ValueError(f"line {number} of {path.name} has fewer than {count} fields")
            yield parts
