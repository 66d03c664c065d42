"""CUB-200-2011, with its attributes."""

import re
from pathlib import Path

import numpy as np

from whytree.data.layouts.example import Attributes, Example, example_at
from whytree.research.layouts.lists import fields

_SPLITS = {"1": "train", "0": "test"}


def read(root: Path) -> list[Example]:
    """The images, with the official split."""
    places, files = _labels_and_splits(root), fields(root / "images.txt", 2)
    return [example_at(root / "images" / file, *places[image]) for image, file in files]


def attributes(root: Path) -> Attributes:
    """Counted on the training photos alone."""
    # The archive puts their names beside the data set's folder, and people move them.
    folders = (root / "attributes", root, root.resolve().parent)
    if not (found := [one for one in folders if (one / "attributes.txt").is_file()]):
        raise ValueError("attributes.txt is neither in this folder nor beside it")
    names = dict(fields(found[0] / "attributes.txt", 2))
    places = _labels_and_splits(root).items()
    training = {image: label for image, (label, split) in places if split == "train"}
    rows = {name: row for row, name in enumerate(dict.fromkeys(training.values()))}
    columns = {attribute: column for column, attribute in enumerate(names)}
    seen = np.zeros((len(rows), len(columns)), dtype=np.float32)
    # Some published lines have extra fields after these three.
    for image, attribute, present, _ in fields(root / "attributes/image_attribute_labels.txt", 4):
        if present == "1" and image in training:
            seen[rows[training[image]], columns[attribute]] += 1
    photos = np.bincount([rows[name] for name in training.values()]).astype(np.float32)
    return list(rows), [phrase(name) for name in names.values()], seen / photos[:, None]


def phrase(attribute: str) -> str:
    """Turn `has_under_tail_color::yellow` into `yellow under tail`."""
    part, value = attribute.removeprefix("has_").replace("_", " ").split("::")
    value = re.sub(r" *\(.*\)", "", value)
    part = re.sub(r" (color|shape|pattern|length)$", "", part.replace("primary color", "body"))
    if value.endswith("head"):
        return f"{part} {value}"
    return value if part in value else f"{value} {part}"


def _labels_and_splits(root: Path) -> dict[str, tuple[str, str]]:
    classes, flags = (dict(fields(root / f"{n}.txt", 2)) for n in ("classes", "train_test_split"))
    labels = fields(root / "image_class_labels.txt", 2)
    return {image: (classes[label], _SPLITS[flags[image]]) for image, label in labels}
