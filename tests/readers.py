"""What the readers find at a path, in forms that are easy to compare."""

import numpy as np

from whytree.data.image_set import ImageSet
from whytree.data.reading import read_images, read_inputs
from whytree.marks.matching import match
from whytree.marks.table import read_marks


def splits_of(path, **options):
    """Each split's images, read as DATA."""
    found = {}
    for example in read_images(path, **options).examples():
        found.setdefault(example.split, []).append(example)
    return found


def marks_of(path, classes):
    """The concepts of a table of marks, and their values for these classes."""
    images = ImageSet.of_vectors(np.eye(len(classes)), "").labelled(classes)
    marks = match(read_marks(path), images)
    assert [key.partition(":")[2] for key in marks.keys] == list(classes)
    return tuple(marks.concepts), marks.values


def inputs_of(paths):
    return [example for images in read_inputs(paths) for example in images.examples()]
