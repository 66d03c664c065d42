"""Tiny ImageNet. Its test images have no labels, so `val` serves as the test split."""

from collections.abc import Iterator
from pathlib import Path

from whytree.data.examples import Example, SplitName, example_at
from whytree.data.finding.walking import image_names
from whytree.data.image_set import ImageSet
from whytree.research.layouts.lists import consistent, fields, pairs

NAME = "Tiny ImageNet"


def matches(root: Path) -> bool:
    """Say whether the folder holds this data set."""
    return (root / "wnids.txt").is_file() and (root / "words.txt").is_file()


def read(root: Path) -> ImageSet:
    """Read the images, naming each class by its first synonym."""
    with consistent(root):
        words = pairs(root / "words.txt", "\t")
        names = {wnid: words[wnid].split(",")[0] for (wnid,) in fields(root / "wnids.txt", 1)}
        if len(set(names.values())) < len(names):
            raise ValueError("two classes share a name")
        return ImageSet.of_rows(_rows(root, names))


def _rows(root: Path, names: dict[str, str]) -> Iterator[tuple[SplitName, Example]]:
    for wnid in sorted(names):
        folder = _images_in(root / "train" / wnid)
        for name in image_names(folder):
            yield "train", example_at(folder / name, names[wnid])
    for name, wnid, _ in fields(root / "val" / "val_annotations.txt", 3, "\t"):
        # Many training scripts sort the validation images into class folders.
        sorted_into = [root / "val" / wnid, root / "val" / "images" / wnid]
        folder = next(filter(Path.is_dir, sorted_into), root / "val")
        yield "test", example_at(_images_in(folder) / name, names[wnid])


def _images_in(folder: Path) -> Path:
    return folder / "images" if (folder / "images").is_dir() else folder
