"""Food-101, with its official split."""

from pathlib import Path

from whytree.data.documents import read_document
from whytree.data.examples import SplitName, example_at
from whytree.data.image_set import ImageSet
from whytree.research.layouts.lists import consistent

NAME = "Food-101"
_SPLITS: tuple[SplitName, ...] = ("train", "test")


def matches(root: Path) -> bool:
    """Say whether the folder holds this data set."""
    return (root / "meta" / "train.json").is_file() and (root / "images").is_dir()


def read(root: Path) -> ImageSet:
    """Read the images that `meta/train.json` and `meta/test.json` list."""
    with consistent(root / "meta"):
        return ImageSet.of_rows(
            (split, example_at(root / "images" / f"{image}.jpg", label))
            for split in _SPLITS
            for label, images in sorted(read_document(root / "meta" / f"{split}.json").items())
            for image in sorted(images)
        )
