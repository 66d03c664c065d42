"""CUB-200-2011, with its attributes."""

import re
from pathlib import Path

import numpy as np

from whytree.arrays import Floats
from whytree.data.examples import example_at
from whytree.data.layouts.contents import Contents
from whytree.research.layouts.lists import consistent, damaged, fields, pairs

NAME = "CUB-200-2011"
_SPLITS = {"1": "train", "0": "test"}


def matches(root: Path) -> bool:
    """Say whether the folder holds this data set."""
    return (root / "image_class_labels.txt").is_file() and (root / "images.txt").is_file()


def read(root: Path) -> Contents:
    """Read the images with the official split."""
    with consistent(root):
        labels, splits = _labels_and_splits(root)
        files = pairs(root / "images.txt").items()
        return Contents([example_at(root / "images" / p, labels[i], splits[i]) for i, p in files])


def read_attributes(root: Path) -> tuple[list[str], list[str], Floats]:
    """Return classes, phrases, and the share of each class's training photos with each."""
    with consistent(root):
        labels, splits = _labels_and_splits(root)
        training = {image: labels[image] for image, split in splits.items() if split == "train"}
        rows = {name: row for row, name in enumerate(dict.fromkeys(training.values()))}
        names = pairs(_names_file(root))
        columns = {attribute: column for column, attribute in enumerate(names)}
        seen = np.zeros((len(rows), len(columns)), dtype=np.float32)
        # Some published lines have extra fields after these three.
        for image, attribute, present, _ in fields(
            root / "attributes/image_attribute_labels.txt", 4
        ):
            if present == "1" and image in training:
                seen[rows[training[image]], columns[attribute]] += 1
        photos = np.bincount([rows[name] for name in training.values()]).astype(np.float32)
        return list(rows), [phrase(name) for name in names.values()], seen / photos[:, None]


def phrase(attribute: str) -> str:
    """Turn `has_under_tail_color::yellow` into `yellow under tail`."""
    part, value = attribute.removeprefix("has_").replace("_", " ").split("::")
    value = re.sub(r" *\(.*\)", "", value)
    part = {"primary color": "body", "shape": "shape", "size": "size"}.get(part, part)
    part = re.sub(r" (color|shape|pattern|length)$", "", part)
    if value.endswith("head"):
        return f"{part} {value}"
    return value if part in value else f"{value} {part}"


def _labels_and_splits(root: Path) -> tuple[dict[str, str], dict[str, str]]:
    classes = pairs(root / "classes.txt")
    labels = {image: classes[label] for image, label in fields(root / "image_class_labels.txt", 2)}
    splits = {image: _SPLITS[flag] for image, flag in fields(root / "train_test_split.txt", 2)}
    return labels, splits


def _names_file(root: Path) -> Path:
    # The archive puts it beside the data set's folder, and people move it.
    for folder in (root / "attributes", root, root.resolve().parent):
        if (folder / "attributes.txt").is_file():
            return folder / "attributes.txt"
    raise damaged(root, "attributes.txt is neither in this folder nor beside it")
