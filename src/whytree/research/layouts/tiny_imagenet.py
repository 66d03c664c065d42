"""Tiny ImageNet. Its test images have no labels, so `val` serves as the test split."""

from collections.abc import Iterator
from pathlib import Path

from whytree.data.examples import Example, example_at
from whytree.data.finding.walking import image_names
from whytree.data.layouts.contents import Contents
from whytree.research.layouts.lists import consistent, fields, pairs

NAME = "Tiny ImageNet"


def matches(root: Path) -> bool:
    """Say whether the folder holds this data set."""
    return (root / "wnids.txt").is_file() and (root / "words.txt").is_file()


def read(root: Path) -> Contents:
    """Read the images, naming each class by its first synonym."""
    with consistent(root):
        words = pairs(root / "words.txt", "\t")
        names = {wnid: words[wnid].split(",")[0] for (wnid,) in fields(root / "wnids.txt", 1)}
        if len(set(names.values())) < len(names):
            raise ValueError("two classes share a name")
        return Contents(list(_examples(root, names)))


def _examples(root: Path, names: dict[str, str]) -> Iterator[Example]:
    for wnid in sorted(names):
        folder = _images_in(root / "train" / wnid)
        for name in image_names(folder):
            yield example_at(folder / name, names[wnid], "train")
    for name, wnid, _ in fields(root / "val" / "val_annotations.txt", 3, "\t"):
        # Many training scripts sort the validation images into class folders.
        sorted_into = [root / "val" / wnid, root / "val" / "images" / wnid]
        folder = next(filter(Path.is_dir, sorted_into), root / "val")
        yield example_at(_images_in(folder) / name, names[wnid], "test")


def _images_in(folder: Path) -> Path:
    return folder / "images" if (folder / "images").is_dir() else folder
