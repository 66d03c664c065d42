"""The data sets for which CoOp published a split file, such as UCF-101's middle frames."""

from pathlib import Path

from whytree.data.documents import read_document
from whytree.data.examples import example_at
from whytree.data.finding.walking import subfolders
from whytree.data.layouts.contents import Contents
from whytree.data.splits import SPLITS
from whytree.research.layouts.lists import consistent, damaged

NAME = "a data set with CoOp's split"
SPLIT_FILES = "split_zhou_*.json"
# Its frames are class folders, but related clips would flatter any other split of them.
_UCF_FRAMES = "UCF-101-midframes"


def matches(root: Path) -> bool:
    """Say whether the folder has a split file, or is UCF-101's frames with one beside it."""
    return any(_home(root).glob(SPLIT_FILES))


def read(root: Path) -> Contents:
    """Read the split file. Its paths start in this folder, or in one just inside it."""
    home = _home(root)
    split_file = min(home.glob(SPLIT_FILES))
    with consistent(split_file):
        lists = read_document(split_file)
        rows = [(split, path, name) for split in SPLITS for path, _, name in lists[split]]
        for folder in (home, *subfolders(home)):
            if any((folder / path).is_file() for _, path, _ in rows[:: 1 + len(rows) // 50]):
                return Contents([example_at(folder / p, name, split) for split, p, name in rows])
    raise damaged(split_file, "the images that it lists are not beside it")


def _home(root: Path) -> Path:
    if root.name == _UCF_FRAMES:
        return root.parent
    return root.resolve().parent if root.resolve().name == _UCF_FRAMES else root
