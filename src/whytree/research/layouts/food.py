"""Food-101, with its official split."""

from pathlib import Path

from whytree.data.documents import read_document
from whytree.data.examples import example_at
from whytree.data.layouts.contents import Contents
from whytree.research.layouts.lists import consistent

NAME = "Food-101"


def matches(root: Path) -> bool:
    """Say whether the folder holds this data set."""
    return (root / "meta" / "train.json").is_file() and (root / "images").is_dir()


def read(root: Path) -> Contents:
    """Read the images that `meta/train.json` and `meta/test.json` list."""
    with consistent(root / "meta"):
        examples = [
            example_at(root / "images" / f"{image}.jpg", label, split)
            for split in ("train", "test")
            for label, images in sorted(read_document(root / "meta" / f"{split}.json").items())
            for image in sorted(images)
        ]
        return Contents(examples)
