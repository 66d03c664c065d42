"""Try the layout of each known data set on a folder."""

from pathlib import Path

from whytree.arrays import Floats
from whytree.data.finding.walking import candidate_roots
from whytree.data.layouts.contents import Contents
from whytree.errors import WhytreeError, note
from whytree.research.layouts import cifar, coop, cub, flowers, food, lad, tiny_imagenet

# Each has a NAME, `matches(folder)` and `read(folder)`. An official split comes before CoOp's.
_LAYOUTS = (cifar, cub, tiny_imagenet, flowers, food, lad, coop)


def read_known_layout(folder: Path) -> Contents | None:
    """Return the data set with its official splits, or None if the folder is not a known one."""
    for root in candidate_roots(folder):
        for layout in _LAYOUTS:
            if layout.matches(root):
                note(f"{root}: reading it as {layout.NAME}.")
                contents: Contents = layout.read(root)
                if not contents.examples:
                    raise WhytreeError(f"{root}: its lists name no images. Unpack it again.")
                return contents
    return None


def read_attributes(folder: Path) -> tuple[list[str], list[str], Floats]:
    """Return a data set's classes, its attributes, and how often each class has each."""
    for root in candidate_roots(folder):
        for layout in (cub, lad):
            if layout.matches(root):
                found: tuple[list[str], list[str], Floats] = layout.read_attributes(root)
                return found
    raise WhytreeError(f"{folder}: is not the folder of CUB or LAD. Give a CSV file.")
