"""LAD, the Large-scale Attribute Dataset. Its own splits divide the classes, so none is used."""

from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from whytree.arrays import Floats
from whytree.data.examples import example_at, nest
from whytree.data.layouts.contents import Contents
from whytree.research.layouts.lists import consistent, fields

NAME = "LAD"
_DOMAINS = {"A": "animals", "E": "electronics", "F": "fruits", "H": "hairstyles", "V": "vehicles"}


def matches(root: Path) -> bool:
    """Say whether the folder holds this data set."""
    return (root / "LAD_annotations" / "label_list.txt").is_file()


def read(root: Path) -> Contents:
    """Read the images, with the five domains as a taxonomy."""
    with consistent(root / "LAD_annotations"):
        classes = _names(root, "label_list.txt")
        examples = [
            # The box between the label and the path has commas of its own.
            example_at(root / "LAD_images" / rest.rsplit(",", 1)[1].strip(), classes[label])
            for _, label, rest in fields(root / "LAD_annotations" / "images.txt", 3, ",")
        ]
        used = {example.label for example in examples}
        paths = [
            (_DOMAINS.get(label.removeprefix("Label_")[:1], "other"), name)
            for label, name in classes.items()
            if name in used
        ]
        return Contents(examples, nest(paths))


def read_attributes(root: Path) -> tuple[list[str], list[str], Floats]:
    """Return classes, phrases, and the share of each class's annotated images with each."""
    with consistent(root / "LAD_annotations"):
        classes = _names(root, "label_list.txt")
        phrases = list(_names(root, "attribute_list.txt").values())
        marks = defaultdict(list)
        for label, rest in fields(root / "LAD_annotations" / "attributes.txt", 2, ","):
            values = [float(value) for value in rest.rsplit("[", 1)[1].rstrip("]").split()]
            if len(values) != len(phrases):
                raise ValueError(f"{len(values)} values for {len(phrases)} attributes")
            marks[classes[label]].append(values)
        rates = np.array([np.mean(rows, axis=0) for rows in marks.values()], dtype=np.float32)
        return list(marks), phrases, rates


def _names(root: Path, file: str) -> dict[str, str]:
    """Map ids to English names, adding the id where domains share a name."""
    rows = fields(root / "LAD_annotations" / file, 2, ",")
    names = {key: rest.split(",")[0].strip() for key, rest in rows}
    uses = Counter(names.values())
    return {key: name if uses[name] == 1 else f"{name} ({key})" for key, name in names.items()}
