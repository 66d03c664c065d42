"""Read the plain lists that come with a data set, and refuse them by name when damaged."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

from whytree.arrays import Floats
from whytree.data.text import read_text
from whytree.errors import WhytreeError

Attributes: TypeAlias = tuple[list[str], list[str], Floats]
"""Classes, phrases, and the share of each class's images that show each phrase."""


def damaged(path: Path, problem: str) -> WhytreeError:
    """Return the refusal of one of a data set's own files."""
    return WhytreeError(f"{path}: {problem}. Download and unpack the data set again.")


def fields(path: Path, count: int, separator: str | None = None) -> Iterator[list[str]]:
    """Yield each line as `count` fields; the last one keeps the rest of the line."""
    for number, line in enumerate(read_text(path).split("\n"), start=1):
        if line.strip():
            parts = [part.strip() for part in line.split(separator, count - 1)]
            if len(parts) < count:
                raise damaged(path, f"line {number} has fewer than {count} fields")
            yield parts


@contextmanager
def consistent(path: Path) -> Iterator[None]:
    """Refuse the data set if, within this block, its files turn out not to fit together."""
    try:
        yield
    except WhytreeError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        detail = f"no entry {error}" if isinstance(error, KeyError) else str(error)
        raise damaged(path, f"not as published ({' '.join(detail.split())[:100]})") from None
