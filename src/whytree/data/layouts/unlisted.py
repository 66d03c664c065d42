"""Find the images on disk that a table or a data set's lists leave out."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from whytree.data.examples import Example, Rows, example_at
from whytree.data.finding.walking import image_names, search_images
from whytree.data.layouts.folders import ImageTree
from whytree.errors import WhytreeError


def in_tree(tree: ImageTree, rows: Rows) -> Iterator[Example]:
    """Yield the images anywhere in the tree that are not among the rows."""
    return _others((tree.root.joinpath(*place.parts) for place in tree.places), rows)


def beside(rows: Rows, table: Path | None = None) -> list[Example]:
    """Return the other images in the rows' folders.

    Given their `table`, a whole folder that it omits counts too, if it lies among those it lists.
    """
    folders = {one.source.parent for _, one in rows if isinstance(one.source, Path)}
    if table and len(folders) > 1 and all(f.is_relative_to(table.parent) for f in folders):
        with suppress(ValueError):  # Absolute and relative paths have no common folder.
            common = Path(os.path.commonpath(list(folders)))
            if ".." not in common.parts[len(table.parent.parts) :]:
                folders |= {common / name for name in map(os.path.dirname, search_images(common))}
    return list(_others(sorted(folders), rows))


def _others(folders: Iterable[Path], rows: Rows) -> Iterator[Example]:
    known = {os.path.abspath(one.source) for _, one in rows if isinstance(one.source, Path)}
    for folder in folders:
        absolute, names = os.path.abspath(folder), []
        with suppress(WhytreeError):  # The images of a missing folder are reported one by one.
            names = image_names(folder)
        yield from (example_at(folder / n) for n in names if os.path.join(absolute, n) not in known)
